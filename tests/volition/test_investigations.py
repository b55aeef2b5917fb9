"""When volition asks for an investigation, and what it makes of the answer."""

import asyncio
import functools
import inspect
from itertools import pairwise

import pytest

from noema_core.domain.dependencies import Edge
from noema_core.domain.diagnosis import KUBERNETES_INSPECT
from noema_core.events.history import MindForked
from noema_core.events.investigations import InvestigationRequested
from noema_core.events.outages import OutageAssessed
from noema_core.log.bootstrap import beginning
from tests.support.minds import MIND, OPERATOR, Minds, alerted, atlas, running_minds, virtually
from tests.support.outages import (
    METRICS,
    SHOP,
    VICTIMS,
    Investigating,
    answer,
    deploy,
    fail,
    groups,
    held,
    ranking,
    shop,
    told,
)
from tests.support.pasts import places_of, redact


class Investigated(Investigating, Minds):
    """Each investigation finds what the test last set."""

    found, health, takes_s = None, None, 1

    async def investigate(self, job):
        await asyncio.sleep(self.takes_s)
        return answer(job, self.found, **self.health or {})


def investigated(test):
    @virtually
    @functools.wraps(test)
    async def run(**fixtures):
        async with running_minds(kind=Investigated) as minds:
            await minds.configure(**shop())
            await test(minds, **fixtures)

    run.__signature__ = inspect.signature(functools.partial(test, None))
    return run


async def seconds_between(minds):
    times = [each.at for each in await minds.events(InvestigationRequested)]
    return [round((b - a).total_seconds()) for a, b in pairwise(times)]


@investigated
async def test_a_request_names_the_neighbours_nearest_first_and_their_changes(minds):
    await deploy(minds, "database")
    await minds.alert(subject="Frontend", namespace="shop")

    [request] = await minds.payloads(InvestigationRequested)
    assert [each.name for each in request.suspects] == ["Frontend", "checkout", "database"]
    assert {each.namespace for each in request.suspects} == {"shop"}
    assert [(e.subject, e.target) for e in request.edges] == [
        ("Frontend", "checkout"),
        ("checkout", "database"),
    ]
    assert [each.subject for each in request.changes] == ["database"]


@investigated
async def test_healthy_dependencies_end_the_wait_and_keep_siblings_apart(minds):
    minds.health, minds.workers.restart_helps = {"database": "healthy"}, False
    await minds.tell(alerted(subject="checkout"), alerted(subject="orders"))
    await minds.wait("3s")
    assert minds.workers.restarts == {"checkout": 1, "orders": 1}
    assert await groups(minds) == [["checkout"], ["orders"]]


@pytest.mark.parametrize(("cleared_for", "waits"), [("20s", True), ("3m", False)])
@investigated
async def test_a_dependency_that_has_only_just_cleared_is_not_taken_for_healthy(
    minds, cleared_for, waits
):
    await minds.alert(subject="database", alertname="Slow")
    await minds.wait("10s")
    await minds.alert("resolved", subject="database", alertname="Slow")
    await minds.wait(cleared_for)
    minds.health, minds.workers.restart_helps = {"database": "healthy"}, False

    await minds.alert(subject="checkout")
    await minds.alert(subject="frontend")
    await minds.wait("20s")

    assert minds.workers.restarts == ({} if waits else {"checkout": 1})
    causes = filter(None, (each.facts.cause for each in await minds.payloads(OutageAssessed)))
    assert any(each.conclusive for each in causes) is not waits
    await minds.wait("15s")
    assert minds.workers.restarts == {"checkout": 1}


@investigated
async def test_a_victim_whose_alert_arrives_after_its_cause_has_cleared_gets_time_to_recover(minds):
    began = minds.clock()
    await minds.alert(subject="database", alertname="Slow")
    await minds.wait("10s")
    await minds.alert("resolved", subject="database", alertname="Slow")
    await minds.wait("5s")

    await minds.tell(alerted(subject="orders", starts_at=began))
    await minds.wait("100s")
    assert (await held(minds), minds.workers.restarts) == (["orders"], {})

    await minds.wait("20s")
    assert minds.workers.restarts == {"orders": 1}


@pytest.mark.parametrize(("cause", "restarts"), [("database", {}), (None, {"orders": 1})])
@pytest.mark.parametrize("ahead", [0, 4], ids=["running", "queued"])
@investigated
async def test_a_write_waits_for_a_late_first_investigation(minds, ahead, cause, restarts):
    minds.takes_s = 50
    for n in range(ahead):
        await minds.alert(subject=f"app-{n}", alertname="Slow")
    await minds.alert(subject="orders")

    await minds.wait("99s" if ahead else "49s")
    assert (await held(minds), minds.workers.restarts) == (["orders"], {})
    assert "orders" not in await told(minds)

    minds.found = ranking(cause)
    await minds.wait("3s")
    assert minds.workers.restarts == restarts


@pytest.mark.parametrize(("ahead", "waits_s"), [(0, 120), (4, 180)], ids=["running", "queued"])
@investigated
async def test_the_wait_for_an_investigation_is_bounded(minds, ahead, waits_s):
    # The executor gives up on each after two minutes.
    minds.takes_s = 600
    for n in range(ahead):
        await minds.alert(subject=f"app-{n}", alertname="Slow")
    await minds.alert(subject="orders")

    await minds.wait(f"{waits_s - 1}s")
    assert minds.workers.restarts == {}
    await minds.wait("2s")
    assert minds.workers.restarts == {"orders": 1}


@investigated
async def test_a_late_investigation_does_not_put_off_the_page_of_an_approval(minds):
    await minds.configure(**shop(policies=[]))
    minds.takes_s = 50
    await minds.alert(subject="orders", severity="warning")

    await minds.wait("31s")
    assert (await told(minds), await minds.items("approvals")) == (["orders"], [])
    await minds.wait("21s")
    assert (await minds.only("approvals"))["target"] == "orders"


@investigated
async def test_a_cause_with_no_alert_holds_its_dependants_until_it_reads_healthy(minds):
    minds.found, minds.health = ranking("database"), {"database": "unhealthy"}
    await fail(minds, *VICTIMS)
    await minds.wait("5m")
    assert (await minds.only("outages"))["cause"]["evidence"] == ["database stands out."]
    assert (await held(minds), minds.workers.restarts) == (sorted(VICTIMS), {})
    # Nothing mends the database, so people are told well before `escalate_after`.
    assert sorted(await told(minds)) == sorted(VICTIMS)

    minds.found, minds.health = None, {"database": "healthy"}
    await minds.wait("2m")
    assert minds.workers.restarts == {}
    await minds.wait("2m")
    assert minds.workers.restarts == {"checkout": 1, "orders": 1}


@investigated
async def test_nobody_is_woken_for_a_blamed_dependency_whose_runbook_then_runs(minds):
    minds.found = ranking("database")
    await fail(minds, *VICTIMS, "database")
    await minds.wait("1m")
    assert (minds.workers.restarts, await told(minds)) == ({"database": 1}, [])


@investigated
async def test_a_cause_that_rests_on_log_text_is_shown_and_holds_nothing(minds):
    minds.found = ranking("database", trusted=False)
    await minds.alert(subject="orders")
    await minds.wait("31s")
    assert (await minds.only("outages"))["cause"]["subject"] == "database"
    assert minds.workers.restarts == {"orders": 1}


@pytest.mark.parametrize(("kind", "restarted"), [("change", {"orders": 1}), ("errors", {})])
@investigated
async def test_only_a_blamed_release_outweighs_an_alerting_dependency(minds, kind, restarted):
    minds.found = ranking("orders", kind=kind)
    await minds.tell(alerted(subject="database", alertname="Slow"), alerted(subject="orders"))
    await minds.wait("1m")
    assert minds.workers.restarts == restarted


@investigated
async def test_a_cause_whose_alert_has_cleared_is_not_blamed_again_from_old_evidence(minds):
    minds.found = ranking("database")
    await fail(minds, "database", alertname="Down")
    await fail(minds, "orders")
    await minds.alert("resolved", subject="database", alertname="Down")
    await minds.wait("3m")
    assert minds.workers.restarts == {"orders": 1}


@investigated
async def test_an_inconclusive_investigation_is_repeated_a_few_times(minds):
    await minds.alert(subject="mail", alertname="Slow")
    await minds.wait("1h")
    assert await seconds_between(minds) == [10, 20, 40]


@investigated
async def test_a_missing_answer_costs_only_its_findings(minds):
    await minds.crash("policy")
    await minds.alert(subject="mail", alertname="Slow")
    assert await told(minds) == ["mail"]
    await minds.wait("151s")
    assert (await minds.only("outages"))["unread"] == ["The investigation got no answer in time."]
    minds.start("policy")


@pytest.mark.lengthy
@investigated
async def test_a_storm_cannot_flood_the_sources(minds):
    minds.found = ranking("nothing")
    await minds.tell(*(alerted(subject=f"app-{n}", alertname="Slow") for n in range(30)))
    assert len(await minds.events(InvestigationRequested)) == 4
    await minds.wait("59s")
    assert len(await minds.events(InvestigationRequested)) == 20
    await minds.wait("2m")
    assert len({e.outage_id for e in await minds.payloads(InvestigationRequested)}) == 30


@investigated
async def test_a_fork_keeps_the_outage_and_neither_investigates_nor_acts(minds):
    minds.takes_s = 20
    await fail(minds, "database", alertname="Down")
    await fail(minds, "orders")
    forked = MindForked(parent=MIND, through=len(minds.log.messages), root=MIND, by=OPERATOR)
    await minds.tell(*beginning(forked, atlas(**shop()), "copy"), mind="copy")
    await minds.wait("20m")

    assert (await minds.only("outages", "copy"))["cause"]["subject"] == "database"
    own = [
        e
        for e in await minds.events(mind="copy")
        if e.payload.record_kind in ("outage", "investigation")
    ]
    assert [each for each in own if each.mind == "copy" and each.seq // 1000 > forked.through] == []
    assert minds.workers.restarts == {}


@investigated
async def test_a_redaction_reaches_the_changes_that_it_was_given(minds):
    await deploy(minds, "database")
    await fail(minds, "orders", alertname="Slow")
    assert {"investigation_requested", "outage_assessed"} <= await places_of(minds, "deployed")

    await redact(minds, term="deployed")
    await minds.wait("1m")
    assert not await places_of(minds, "deployed")


class OnKubernetes(Investigated):
    """Its investigations find that the database runs on a node, which is not on the map."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._capabilities.append(METRICS.but(name=KUBERNETES_INSPECT))

    async def investigate(self, job):
        edge = Edge(subject="database", target="node-1", kind="runs_on")
        return (await super().investigate(job)).but(edges=(edge,))


@pytest.mark.parametrize("dependencies", [SHOP, {}])
@pytest.mark.parametrize(("node", "restarts"), [("healthy", {"database": 1}), ("unhealthy", {})])
@virtually
async def test_a_workload_is_restarted_only_once_its_node_reads_well(dependencies, node, restarts):
    async with running_minds(kind=OnKubernetes) as minds:
        await minds.configure(**shop(dependencies))
        minds.health = {"node-1": node}
        minds.found = ranking("node-1") if node == "unhealthy" else None

        await minds.alert(subject="database")
        await minds.wait("1m" if minds.found else "3s")

        assert minds.workers.restarts == restarts


@virtually
async def test_a_workload_is_only_the_likely_cause_until_its_node_is_known():
    async with running_minds(kind=OnKubernetes) as minds:
        await minds.configure(**shop())
        minds.found, minds.health = ranking("node-1"), {"node-1": "unhealthy"}

        await minds.tell(alerted(subject="database"), alerted(subject="orders"))
        await minds.wait("5s")

        causes = filter(None, (each.facts.cause for each in await minds.payloads(OutageAssessed)))
        assert {(each.subject, each.conclusive) for each in causes} == {
            ("database", False),
            ("node-1", True),
        }


@investigated
async def test_a_sibling_that_the_cause_cannot_explain_leaves_at_once(minds):
    calls = {"orders": ["cache", "queue"], "search": ["cache", "index"], "frontend": ["search"]}
    await minds.configure(**shop(calls))
    minds.found = ranking("queue")

    for subject in ("orders", "search", "frontend"):
        await minds.tell(alerted(subject=subject))
    await minds.wait("3s")

    assert await groups(minds) == [["frontend", "search"], ["orders"]]
    causes = filter(None, (each.facts.cause for each in await minds.payloads(OutageAssessed)))
    assert "orders" not in {each.subject for each in causes}


@investigated
async def test_all_that_an_outage_rests_on_is_recorded(minds):
    minds.found, minds.takes_s = ranking("database"), 0
    await minds.tell(*(alerted(subject=each) for each in VICTIMS))
    await fail(minds, "database")

    events = await minds.events()
    recorded = {each.record_id for each in events}
    assert {e.payload.event_type for e in events if not recorded.issuperset(e.parents)} == set()


@investigated
async def test_log_text_does_not_blame_the_victim_of_an_alerting_dependency(minds):
    minds.found, minds.workers.restart_helps = ranking("orders", trusted=False), False
    await minds.tell(alerted(subject="database"), alerted(subject="orders"))
    await minds.wait("5s")
    assert (await minds.only("outages"))["cause"]["subject"] == "database"


@investigated
async def test_a_mind_may_ask_for_no_repeats(minds):
    await minds.configure(**shop(configuration={"investigation_retries": 0}))
    await minds.alert(subject="mail", alertname="Slow")
    await minds.wait("1h")
    assert len(await minds.events(InvestigationRequested)) == 1


@investigated
async def test_why_names_an_outages_cause_once_however_many_join(minds):
    minds.found = ranking("database")
    await fail(minds, "database")
    for subject in VICTIMS:
        await minds.alert(subject=subject)
        await minds.wait("5s")
    outage = await minds.only("outages", status="open")

    why = await minds.ask("snapshot", "why", MIND, id=outage["id"])

    [link] = (each for each in why["chain"] if each["kind"] == "outage")
    said = [each["summary"] for each in link["events"] if "cause" in each["summary"]]
    assert "database" in said[-1]
    assert len(said) == len(set(said)) < len(await minds.events(OutageAssessed))
