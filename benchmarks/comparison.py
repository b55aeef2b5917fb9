"""Noema's unattended incident, beside LangGraph and DBOS on the same PostgreSQL: make bench"""

import argparse
import asyncio
import json
import os
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import asyncpg
import uvloop

from benchmarks.costs import events_so_far, processor_ms, stored_bytes
from benchmarks.on_call import install_with_idle_tools, new_minds, senders
from benchmarks.peers.rounds import timed_round

AT_ONCE = 50
# Workers, and the incidents that each has in a round.
CROWD, ALONE = (AT_ONCE, 6), (1, 60)
PEERS = {"LangGraph": "on_langgraph", "DBOS": "on_dbos"}
# Long enough for the last round's batched writes to end.
_REST_S = 1.5


@asynccontextmanager
async def peer(python, module, install):
    url = install.secrets.database_url_of("admin")
    connection = await asyncpg.connect(url)
    await connection.execute(f"CREATE DATABASE {module}")
    await connection.close()
    process = await asyncio.create_subprocess_exec(
        python,
        Path(__file__).parent / "peers" / f"{module}.py",
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env={"PATH": os.defpath, "DATABASE_URL": url.replace("/postgres?", f"/{module}?")},
    )

    async def run_round(at_once, each):
        process.stdin.write(f"{at_once} {each}\n".encode())
        return json.loads(await process.stdout.readline())

    try:
        yield run_round
    finally:
        process.stdin.close()
        await process.wait()


@asynccontextmanager
async def noema(install, costs):
    async def spent():
        computed = {f"processor ms in {name}": ms for name, ms in processor_ms(install).items()}
        return {"events": await events_so_far(install)} | await stored_bytes(install) | computed

    async with senders(install, new_minds(install, AT_ONCE)) as minds:

        async def run_round(at_once, each):
            before = await spent()
            result = await timed_round(lambda worker: minds[worker].incidents(), at_once, each)
            await asyncio.sleep(_REST_S)
            if (at_once, each) == CROWD:
                for name, total in (await spent()).items():
                    costs.setdefault(name, []).append((total - before[name]) / (at_once * each))
            await asyncio.gather(*(mind.clear() for mind in minds))
            return result

        yield run_round


async def interleaved(contestants, rounds):
    """By contestant: its rate in each crowded round, and its median time in each lone one."""
    rates, times = ({name: [] for name in contestants} for _ in range(2))
    for run_round in contestants.values():
        await run_round(AT_ONCE, 2)
    for _ in range(rounds):
        for load, figure, results in ((CROWD, "rate", rates), (ALONE, "median_ms", times)):
            for name, run_round in contestants.items():
                await asyncio.sleep(_REST_S)
                results[name].append((await run_round(*load))[figure])
    return rates, times


def spread(values):
    return f"{median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def rebuild_rate(install):
    """Events a second, with the command's start-up counted."""
    events = uvloop.run(events_so_far(install))
    started = time.perf_counter()
    install.run("rebuild")
    return events, events / (time.perf_counter() - started)


async def compare(single, split, python, rounds):
    costs = {}
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        contestants = {
            "Noema": await enter(noema(single, costs)),
            **{name: await enter(peer(python, module, single)) for name, module in PEERS.items()},
            "Noema, split": await enter(noema(split, {})),
        }
        rates, times = await interleaved(contestants, rounds)
    print(f"{'':14}{f'incidents a second, {AT_ONCE} at once':34}median ms, alone")
    for name in contestants:
        print(f"{name:14}{spread(rates[name]):34}{spread(times[name])}")
    for name, values in costs.items():
        print(f"each incident, {name}: {median(values):,.1f}")
    return {
        "throughput_ratio": median(rates["Noema"]) / max(median(rates[name]) for name in PEERS),
        "latency_ratio": median(times["Noema"]) / min(median(times[name]) for name in PEERS),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="of the environment that has the peers")
    parser.add_argument("--rounds", type=int, default=5)
    asked = parser.parse_args()
    if asked.rounds < 1:
        parser.error("--rounds is at least 1")
    with TemporaryDirectory() as folder, install_with_idle_tools(Path(folder, "single")) as single:
        with install_with_idle_tools(Path(folder, "split"), split=True) as split:
            ratios = uvloop.run(compare(single, split, asked.python, asked.rounds))
        print("rebuild of {:,} events: {:,.0f} a second".format(*rebuild_rate(single)))
    print(json.dumps({name: round(ratio, 3) for name, ratio in ratios.items()}))


if __name__ == "__main__":
    main()
