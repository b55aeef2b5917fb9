"""A replay gives the same answer in a worker as in its service."""

import asyncio
import os
import signal

import orjson
import psutil
import pytest

from noema_cli.replaying import workers
from noema_cli.replaying.workers import ReplaySettings, Workers
from noema_core.errors import Refusal
from noema_core.hosting.replays import Replay
from noema_core.loop.replaying import Worlds
from noema_core.names import WORLD
from tests.support.minds import MIND, UNATTENDED, in_memory
from tests.support.pasts import fork, redact


@pytest.fixture(scope="module")
def recorded():
    """Every service's replay of a redacted mind and of its fork, and the vault."""
    found = []

    @in_memory
    async def live(minds):
        await minds.configure(**UNATTENDED)
        await minds.alert()
        await minds.say("Quokka is down.", "Mira")
        await minds.say("Is Quokka down?", "Bo")
        await fork(minds, "fork")
        await redact(minds, term="quokka")
        worlds = Worlds(await minds.commits(WORLD))
        histories = [await minds.commits(mind) for mind in (MIND, "fork")]
        deciders = [desk.loop.decider for desk in minds.desks.values()]
        found.append([Replay(each, past, worlds, 0) for past in histories for each in deciders])
        found.append(minds.codec.vault)

    live()
    return found


def as_sent(answers):
    return orjson.loads(orjson.dumps(answers, option=orjson.OPT_UTC_Z))


def test_workers_answer_alike_replace_one_that_died_and_end_when_idle(recorded, monkeypatch):
    replays, vault = recorded
    monkeypatch.setattr(workers, "EVENTS_WORTH_A_WORKER", 1)

    async def run():
        pool = Workers(2)
        apart = await asyncio.gather(*(pool.replay(each, vault) for each in replays))
        assert apart == as_sent([await each.run() for each in replays])
        assert {label for each in apart for label in each["steps"]} == {"exact", "redacted"}
        first = pool.pids
        assert len(first) == 2

        for pid in first:
            os.kill(pid, signal.SIGKILL)
        with pytest.raises(Refusal, match="worker ended with status -9"):
            await pool.replay(replays[1], vault)
        again = [pool.replay(each, vault) for each in replays[:3]]
        assert apart[2] in await asyncio.gather(*again, return_exceptions=True)

        monkeypatch.setattr(workers, "IDLE_S", 0.01)
        await asyncio.gather(*(pool.replay(each, vault) for each in replays[:2]))
        started = [*first, *pool.pids]
        async with asyncio.timeout(30):
            while any(map(psutil.pid_exists, started)):  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    asyncio.run(run())


@pytest.mark.parametrize(("most", "worth"), [(2, 5000), (0, 1)])
def test_none_is_started_for_a_short_history_or_if_none_is_allowed(
    recorded, monkeypatch, most, worth
):
    replays, vault = recorded
    monkeypatch.setattr(workers, "EVENTS_WORTH_A_WORKER", worth)

    async def run():
        pool = Workers(most)
        found = await asyncio.gather(*(pool.replay(each, vault) for each in replays))
        assert found == [await each.run() for each in replays]
        assert pool.pids == []

    asyncio.run(run())


@pytest.mark.parametrize(
    ("setting", "cores", "services", "count"),
    [
        (None, 2, 6, 2),
        (None, 64, 6, 4),
        (None, 1, 6, 0),
        (None, 8, 1, 0),
        (3, 1, 1, 3),
        (0, 8, 6, 0),
    ],
)
def test_how_many_there_may_be(monkeypatch, setting, cores, services, count):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    assert ReplaySettings(replay_workers=setting).workers_for(services) == count
