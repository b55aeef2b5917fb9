"""From an alert to an outage's cause, through every decider. Each history is then replayed."""

import asyncio

from noema_core.sandbox.virtual_time import virtual_clock
from noema_diagnosis.evidence import Condition
from noema_executor.capabilities.tool import Tool
from noema_executor.evidence.investigator import Investigator
from noema_executor.evidence.tools import RANGE
from noema_executor.performer import Performer
from tests.support.minds import Minds, running_minds, virtually
from tests.support.outages import shop


class Investigating(Minds):
    """Its one source takes 3 s to find the database down."""

    def __init__(self, workers, tools, sender, services):
        super().__init__(workers, tools, sender, services)
        self.read = []
        readers = {RANGE.name: self._read}
        investigator = Investigator(readers, None, virtual_clock, in_thread=False)
        self._performers["executor"] = sender.beside(Performer(tools, virtual_clock, investigator))

    async def _read(self, inquiry, found):
        self.read.append({each.name for each in inquiry.suspects})
        await asyncio.sleep(3)
        if "database" in self.read[-1]:
            found.conditions.append(Condition(subject="database", reason="NotRunning"))


def investigating():
    return running_minds(more_tools=[Tool(RANGE, None)], kind=Investigating)


@virtually
async def test_an_executor_that_crashes_reads_again_and_the_victim_is_not_restarted():
    async with investigating() as minds:
        await minds.configure(**shop())
        await minds.alert(subject="checkout")
        await minds.crash("executor")
        minds.start("executor")
        await minds.wait("5s")

        assert len(minds.read) == 2
        assert await minds.statuses("investigations") == ["completed"]
        [outage] = await minds.items("outages")
        assert outage["cause"]["subject"] == "database"
        await minds.wait("2m")
        assert not minds.workers.restarts


@virtually
async def test_a_subject_that_policy_denies_is_not_read_and_the_ranking_says_so():
    async with investigating() as minds:
        denied = {"effect": "DENY", "capability": "metrics.query", "target": "database"}
        await minds.configure(**shop(policies=[denied]))
        await minds.alert(subject="checkout")
        await minds.wait("5s")

        [ranking] = [each["ranking"] for each in await minds.items("investigations")]
        assert "checkout" in minds.read[0]
        assert "database" not in minds.read[0]
        assert not ranking["conclusive"]
        assert "metrics.range was not read for database: policy denies it" in ranking["unread"][0]
