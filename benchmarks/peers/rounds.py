"""One round of load, timed in the same way for Noema and its peers. It needs no package."""

import asyncio
import json
import statistics
import sys
import time

STEPS = 8
STEP_BYTES = 600


async def timed_round(incident, at_once, each):
    """`at_once` workers each await `incident(worker)`, `each` times in a row."""
    times = []

    async def work(worker):
        for _ in range(each):
            started = time.perf_counter()
            await incident(worker)
            times.append(time.perf_counter() - started)

    started = time.perf_counter()
    await asyncio.gather(*map(work, range(at_once)))
    rate = len(times) / (time.perf_counter() - started)
    return {"rate": rate, "median_ms": 1000 * statistics.median(times)}


async def take_orders(incident):
    """Runs a round for each line of input, which is `at_once` and `each`."""
    while order := await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await timed_round(incident, *map(int, order.split()))), flush=True)
