"""Whether Noema slows as its history grows, or as idle minds pile up: make bench-scale"""

import argparse
import asyncio
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx2
import uvloop

from benchmarks.costs import events_so_far, megabytes, processor_ms
from benchmarks.on_call import DEFINITION, install_with_idle_tools, new_minds, senders
from benchmarks.peers.rounds import timed_round

ROUNDS = 7
_ALERTS_A_POST = 20
_FILLED_AT_ONCE = 5
_INCIDENTS_A_ROUND = 10
_MINDS_IN_A_RESTART = 50
_QUIET_S = 20
_WATCHED_S = 60
_REST_S = 1.5


async def fill(install, minds, events):
    """With incidents that have ended and whose alerts have resolved."""
    turns = cycle(minds)

    async def live(mind):
        await mind.incidents(_ALERTS_A_POST)
        await mind.clear()

    while await events_so_far(install) < events:
        await asyncio.gather(*map(live, islice(turns, min(len(minds), _FILLED_AT_ONCE))))


def report(what, sizes, figures):
    small, large = map(median, figures)
    print(
        f"{what}: {small:,.1f} with {sizes[0]:,} events, {large:,.1f} with {sizes[1]:,}: "
        f"{large / small:.2f} times",
        flush=True,
    )


async def history(new_install, share):
    """All of the history is one mind's."""
    installs = new_install(), new_install()
    async with (
        senders(installs[0], new_minds(installs[0], 1)) as young,
        senders(installs[1], new_minds(installs[1], 1)) as old,
    ):
        await fill(installs[0], young, 10_000 * share)
        await fill(installs[1], old, 100_000 * share)
        sizes = [await events_so_far(install) for install in installs]
        times, costs = ([], []), ([], [])
        for _ in range(ROUNDS):
            for index, (mind,) in enumerate((young, old)):
                await asyncio.sleep(_REST_S)
                before = processor_ms(installs[index]).total()
                result = await timed_round(lambda _, m=mind: m.incidents(), 1, _INCIDENTS_A_ROUND)
                await asyncio.sleep(_REST_S)
                used = processor_ms(installs[index]).total() - before
                times[index].append(result["median_ms"])
                costs[index].append(used / _INCIDENTS_A_ROUND)
                await mind.clear()
    report("an incident's ms", sizes, times)
    report("its processor ms, servers included", sizes, costs)


async def restart(new_install, share):
    """The servers start again too."""
    installs, names = (new_install(), new_install()), []
    for install, events in zip(installs, (100_000, 1_000_000), strict=True):
        names.append(new_minds(install, _MINDS_IN_A_RESTART))
        async with senders(install, names[-1]) as minds:
            await fill(install, minds, events * share)
    sizes = [await events_so_far(install) for install in installs]
    for install in installs:
        install.stop()
    ready, first = ([], []), ([], [])
    for number in range(ROUNDS):
        for index, install in enumerate(installs):
            started = time.perf_counter()
            install.start()
            ready[index].append(time.perf_counter() - started)
            async with senders(install, [names[index][number]]) as (mind,):
                result = await timed_round(lambda _, mind=mind: mind.incidents(), 1, 1)
            first[index].append(result["median_ms"])
            install.stop()
    report("seconds from start to ready", sizes, ready)
    report("ms for a mind's first incident after that", sizes, first)


async def idle(new_install, share):
    install, count = new_install(), int(10_000 * share)
    # Going idle is itself an event, which would otherwise come ten minutes later.
    definition = DEFINITION | {"configuration": {"idle_after": "1s"}}
    names = (f"mind-{number}" for number in range(count))

    async def create(http):
        for name in names:
            made = await http.put(name, json=definition | {"mind": name}, params="wait=settled")
            made.raise_for_status()

    async with httpx2.AsyncClient(
        base_url=f"{install.connection.url}/api/v1/minds/",
        headers={"Authorization": f"Bearer {install.connection.token}"},
        timeout=60,
        trust_env=False,
    ) as http:
        await asyncio.gather(*(create(http) for _ in range(20)))
    await watch(install, f"{count:,} minds, just made")
    install.stop()
    install.start()
    await watch(install, "after a restart")


async def watch(install, when):
    await asyncio.sleep(_QUIET_S)
    events, before = await events_so_far(install), processor_ms(install)
    await asyncio.sleep(_WATCHED_S)
    used = processor_ms(install) - before
    print(f"{when}: {await events_so_far(install) - events} events in {_WATCHED_S} s")
    for program, size in megabytes(install).items():
        share = used[program] / 1000 / _WATCHED_S
        print(f"  {program}: {share:.1%} of a core, {size:,.0f} MB", flush=True)


MEASURES = {each.__name__: each for each in (history, idle, restart)}


def measure(name, share):
    with ExitStack() as stack:

        def new_install():
            home = Path(stack.enter_context(TemporaryDirectory()))
            return stack.enter_context(install_with_idle_tools(home))

        uvloop.run(MEASURES[name](new_install, share))


def run_chosen(measure, names, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=names)
    parser.add_argument(
        "--share", type=float, default=1, help="of the full sizes, for a quick look"
    )
    asked = parser.parse_args()
    if not 0 < asked.share <= 1:
        parser.error("--share is above 0 and at most 1")
    for name in [asked.only] if asked.only else names:
        measure(name, asked.share)


if __name__ == "__main__":
    run_chosen(measure, MEASURES, __doc__)
