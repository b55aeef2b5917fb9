"""An investigation's limits, on the virtual clock."""

import asyncio

from noema_core.base.errors import Unavailable
from noema_core.sandbox.virtual_time import START, virtual_clock
from noema_diagnosis.evidence import Condition
from noema_executor.capabilities.throttle import Throttle
from noema_executor.evidence.investigator import Investigator
from tests.evidence.inquiries import job, requested
from tests.support.minds import virtually


async def finds_it_down(inquiry, found):
    found.conditions.append(Condition(subject="database", reason="NotRunning"))


async def hangs(inquiry, found):
    await asyncio.Event().wait()


async def breaks(inquiry, found):
    raise KeyError("a secret")


def investigating(readers, store=None):
    investigator = Investigator(readers, store, virtual_clock, in_thread=False)
    return lambda outage="one": investigator(
        job(requested("web", "database", outage=outage), readers)
    )


def elapsed_s():
    return round((virtual_clock() - START).total_seconds())


@virtually
async def test_a_source_that_hangs_or_breaks_does_not_keep_back_a_cause():
    readers = {"service.status": finds_it_down, "logs.patterns": hangs, "metrics.range": breaks}
    ranking = (await investigating(readers)()).ranking

    assert (ranking.trusted_cause, elapsed_s()) == ("database", 8)
    logs, metrics = ranking.unread
    assert logs == "The logs could not be read: no full answer came in 8 s."
    assert metrics.startswith("The metrics could not be read")
    assert "secret" not in metrics


@virtually
async def test_a_slow_source_is_awaited_while_there_is_no_cause_and_keeps_what_it_found():
    async def slow(inquiry, found):
        await asyncio.sleep(15)
        await finds_it_down(inquiry, found)
        await hangs(inquiry, found)

    event = await investigating({"service.status": slow})()
    assert (event.ranking.trusted_cause, event.health) == ("database", {"database": "unhealthy"})


@virtually
async def test_in_a_storm_few_read_at_once_and_all_end_within_a_minute():
    reading = []

    async def counted(inquiry, found):
        reading.append(elapsed_s())
        await hangs(inquiry, found)

    investigate = investigating({"metrics.range": counted})
    events = await asyncio.gather(*(investigate(str(n)) for n in range(40)))

    assert reading.count(0) == 4
    assert elapsed_s() < 60
    assert "too many investigations" in events[-1].ranking.unread[0]


@virtually
async def test_a_later_investigation_of_an_outage_stops_the_earlier():
    investigate = investigating({"metrics.range": hangs})
    earlier = asyncio.create_task(investigate())
    await asyncio.sleep(1)
    later = asyncio.create_task(investigate())

    assert ((await earlier).evidence_digest, elapsed_s()) == ("", 1)
    assert (await later).evidence_digest


@virtually
async def test_a_database_that_is_down_costs_the_file_and_not_the_ranking():
    class Down:
        async def put(self, *evidence):
            raise Unavailable("PostgreSQL cannot be used")

    event = await investigating({"service.status": finds_it_down}, Down())()
    assert event.ranking.trusted_cause == "database"


@virtually
async def test_a_throttle_bounds_both_the_rate_and_the_requests_at_once():
    for takes_s, all_s in ((0, 5), (1, 25)):
        throttle, began = Throttle(at_once=4, per_second=20), elapsed_s()

        async def request(throttle=throttle, takes_s=takes_s):
            async with throttle.turn():
                await asyncio.sleep(takes_s)

        await asyncio.gather(*(request() for _ in range(100)))
        assert elapsed_s() - began == all_s
