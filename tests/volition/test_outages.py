"""Which incidents are one outage, and which writes are held for it."""

import cProfile
import pstats
from itertools import permutations

import pytest

from noema_core.events.approvals import ApprovalRequested
from noema_core.events.commitments import IncidentEscalated
from noema_core.events.incidents import AcknowledgementGiven
from noema_core.events.intentions import IntentionCorrected
from noema_core.events.outages import (
    IncidentsGrouped,
    OutageAssessed,
    OutageCauseGiven,
    OutageEnded,
    OutageMergeRequested,
    OutageSplitRequested,
)
from noema_core.events.system import CommandRefused
from tests.support.minds import OPERATOR, WORKER, alerted, in_memory
from tests.support.outages import (
    RESTART_ANYTHING,
    SHOP,
    VICTIMS,
    deploy,
    fail,
    groups,
    held,
    shop,
    told,
)
from tests.support.pasts import places_of, redact

# No responsibility matches it.
DOWN = {"alertname": "DatabaseDown", "subject": "database"}


async def dead_database(minds, **sections):
    await minds.configure(**shop(**sections))
    await minds.alert(**DOWN)
    await fail(minds, *VICTIMS)
    return await minds.only("outages")


@pytest.mark.slow
@pytest.mark.parametrize("order", [*permutations(["database", *VICTIMS])][::5])
@in_memory
async def test_a_dead_database_is_one_outage_and_only_it_is_restarted(minds, order):
    await minds.configure(**shop())
    await fail(minds, order[0])
    first = await minds.only("outages")
    await fail(minds, *order[1:])
    await minds.wait("1m")

    outage = await minds.only("outages", status="open")
    assert (outage["cause"]["subject"], outage["cause"]["conclusive"]) == ("database", True)
    assert outage["id"] == first["id"] or order[0] == "database"
    assert minds.workers.restarts == {"database": 1}
    assert await held(minds) == sorted(VICTIMS)

    await fail(minds, "database", *VICTIMS, status="resolved")
    await minds.wait("20m")
    assert await groups(minds) == []
    assert (minds.workers.restarts, await told(minds)) == ({"database": 1}, [])


@in_memory
async def test_a_lone_incident_is_an_outage_that_needs_no_event(minds):
    await minds.configure(**shop({}))
    await minds.alert(subject="checkout")

    outage, incident = await minds.only("outages"), await minds.only("incidents")
    assert (outage["status"], outage["cause"], outage["subjects"]) == ("ended", None, ["checkout"])
    assert (outage["incident_ids"], incident["outage_id"]) == ([incident["id"]], outage["id"])
    assert not await minds.events((IncidentsGrouped, OutageAssessed, OutageEnded))


@in_memory
async def test_a_write_waits_for_dependencies_and_siblings_then_come_apart(minds):
    await minds.configure(**shop())
    await fail(minds, "checkout", "orders", alertname="Slow")
    await fail(minds, "checkout")
    assert await groups(minds) == [["checkout", "checkout", "orders"]]
    await minds.wait("26s")
    assert minds.workers.restarts == {}

    await minds.wait("2s")
    assert minds.workers.restarts == {"checkout": 1}
    assert await groups(minds) == [["checkout"], ["orders"]]


@in_memory
async def test_a_shared_dependant_does_not_fuse_two_faults(minds):
    await minds.configure(**shop({"frontend": ["search", "payments"]}))
    await fail(minds, "frontend", "search", "payments", "billing", alertname="Slow")
    assert await groups(minds) == [["billing"], ["frontend", "search"], ["payments"]]

    await minds.alert("resolved", subject="search", alertname="Slow")
    await minds.wait("3m")
    assert await groups(minds) == [["billing"], ["frontend", "payments"]]


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("database", "checkout", "joined"),
    [
        ({"namespace": "prod"}, {"namespace": "prod"}, True),
        ({}, {"namespace": "prod", "cluster": "eu"}, True),
        ({"namespace": "staging"}, {"namespace": "prod"}, False),
        ({"cluster": "us"}, {"cluster": "eu"}, False),
        ({"severity": "info"}, {}, False),
    ],
)
@in_memory
async def test_a_dependency_explains_only_what_runs_beside_it(minds, database, checkout, joined):
    await minds.configure(**shop())
    await minds.alert(**DOWN, **database)
    await minds.alert(subject="checkout", **checkout)
    await minds.wait("1m")
    assert (len(await minds.items("outages")) == 1, not minds.workers.restarts) == (joined, joined)


@in_memory
async def test_same_named_services_of_two_namespaces_stay_apart(minds):
    await minds.configure(**shop())
    for namespace in ("prod", "staging"):
        await fail(minds, "checkout", alertname="Slow", namespace=namespace)
    assert await groups(minds) == [["checkout"], ["checkout"]]


@in_memory
async def test_an_old_warning_neither_swallows_an_outage_nor_holds_a_fix(minds):
    await minds.configure(**shop())
    await minds.alert(subject="database", alertname="CertificateExpires")
    await minds.wait("2h")
    await minds.alert(subject="orders")
    await minds.wait("1m")
    assert minds.workers.restarts == {"orders": 1}

    await minds.alert("resolved", subject="orders")
    await minds.alert(**DOWN)
    await minds.alert(subject="checkout")
    assert await groups(minds) == [["checkout", "database"], ["database"]]


@pytest.mark.lengthy
@in_memory
async def test_nothing_is_held_within_a_cycle(minds):
    minds.workers.restart_helps = False
    await minds.configure(**shop({"a": ["b"], "b": ["c"], "c": ["a"]}))
    await fail(minds, "a", "c", "b")
    assert minds.workers.restarts == {"a": 1, "b": 1, "c": 1}
    assert await groups(minds) == [["a", "b", "c"]]
    assert not (await minds.only("outages"))["cause"]["conclusive"]


@in_memory
async def test_a_hold_escalates_and_says_for_what(minds):
    await dead_database(minds)
    await minds.wait("9m")
    assert await told(minds) == ["database"]

    await minds.wait("1m")
    notice = (await minds.payloads(IncidentEscalated))[-1]
    assert "service.restart on orders is held until database recovers" in notice.reason
    assert notice.facts.cause.finding == "database is down"
    assert sorted(await told(minds)) == sorted(["database", *VICTIMS])


@pytest.mark.lengthy
@in_memory
async def test_what_outlasts_the_cause_is_its_own_trouble(minds):
    minds.workers.restart_helps = False
    outage = await dead_database(minds)
    await minds.alert("resolved", **DOWN)
    await minds.alert("resolved", subject="orders")
    await minds.wait("119s")
    assert minds.workers.restarts == {}

    await minds.wait("2s")
    assert minds.workers.restarts == {"checkout": 1}
    assert (await groups(minds), await held(minds)) == ([["checkout", "frontend"]], ["frontend"])
    ended = await minds.only("outages", status="ended")
    assert (ended["id"], ended["subjects"]) == (outage["id"], outage["subjects"])
    assert (await minds.only("outages", status="open"))["cause"]["subject"] == "checkout"


@in_memory
async def test_what_outlasts_one_cause_and_waits_for_another_is_told_again(minds):
    await minds.configure(**shop({"checkout": ["database", "cache"]}))
    await minds.alert(**DOWN)
    await minds.alert(subject="checkout")
    await minds.alert(**DOWN | {"subject": "cache"})
    await minds.wait("5h")
    before = await told(minds)

    await minds.alert("resolved", **DOWN)
    await minds.wait("3m")

    assert (await groups(minds), await held(minds)) == ([["cache", "checkout"]], ["checkout"])
    assert (await told(minds)).count("checkout") == before.count("checkout") + 1


@in_memory
async def test_a_silenced_dependency_holds_and_people_are_told_of_its_victim(minds):
    await minds.configure(**shop())
    await minds.silence("database")
    await minds.alert(**DOWN)
    await minds.alert(subject="checkout")
    assert (await held(minds), await told(minds)) == (["checkout"], ["checkout"])


@in_memory
async def test_a_stale_dependency_holds_nothing(minds):
    await minds.configure(**shop(configuration={"alert_stale_after": "5m"}))
    await minds.alert(**DOWN)
    await minds.wait("4m")
    await minds.alert(subject="checkout")
    await minds.wait("2m")
    assert minds.workers.restarts == {"checkout": 1}


@pytest.mark.lengthy
@pytest.mark.parametrize(("severity", "asked"), [("warning", 0), ("critical", 1)])
@in_memory
async def test_nobody_is_left_to_approve_a_victims_restart(minds, severity, asked):
    await minds.configure(**shop(policies=[]))
    await fail(minds, "checkout", severity=severity)
    await minds.alert(**DOWN)

    assert len(await minds.events(ApprovalRequested)) == asked
    assert await minds.items("approvals", status="pending") == []
    assert ("checkout" in await told(minds)) == (not asked)

    await minds.alert("resolved", **DOWN)
    await minds.wait("3m")
    await minds.approve()
    assert minds.workers.restarts == {"checkout": 1}


@pytest.mark.parametrize("how", ["order", "resume"])
@in_memory
async def test_what_a_person_orders_is_not_held(minds, how):
    await minds.configure(**shop({WORKER: ["database"]}))
    await fail(minds, "database", alertname="Down")
    await fail(minds, WORKER)
    if how == "order":
        await minds.say(f"Restart {WORKER}.", trust="operator")
        await minds.approve()
    else:
        id = (await minds.items("intentions", blocked_kind="held"))[-1]["id"]
        await minds.tell(IntentionCorrected(intention_id=id, action="resume", by=OPERATOR))
    assert minds.workers.restarts == {WORKER: 1}


@in_memory
async def test_victims_spend_no_place_cooldown_or_cap(minds):
    limited = RESTART_ANYTHING | {"cooldown": "1h", "max_per_hour": 1}
    await minds.configure(**shop(responsibilities=[limited], configuration={"intention_places": 1}))
    await fail(minds, *VICTIMS, "database")
    assert minds.workers.restarts == {"database": 1}

    await fail(minds, "database", *VICTIMS, status="resolved")
    await minds.wait("5m")
    await minds.alert(subject="orders")
    await minds.wait("1m")
    assert minds.workers.restarts == {"database": 1, "orders": 1}


@in_memory
async def test_a_release_is_the_likely_cause_and_the_minds_own_restart_is_not(minds):
    await minds.configure(**shop({}))
    await fail(minds, "orders")
    await fail(minds, "orders", status="resolved")
    await deploy(minds, "checkout")
    await minds.wait("2m")
    await fail(minds, "orders", "checkout", alertname="Slow")

    orders, checkout = await minds.items("outages", status="open")
    assert (orders["cause"], orders["changes"]) == (None, [])
    assert (checkout["cause"]["basis"], checkout["cause"]["conclusive"]) == ("change", False)
    assert "Deployed checkout v2" in checkout["changes"][0]


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("ago", "says"), [("1h", "Deployed database v2"), ("7h", "No change to database"), (None, "")]
)
@in_memory
async def test_it_says_that_nothing_was_released_only_if_releases_are_reported(minds, ago, says):
    await minds.configure(**shop())
    if ago:
        await deploy(minds, "database")
        await minds.wait(ago)
    changes = (await dead_database(minds))["changes"]
    assert [each[: len(says)] for each in changes] == [says] * bool(says)


@in_memory
async def test_one_change_joins_the_subjects_that_it_names(minds):
    await minds.configure(**shop({}))
    await minds.say("I deployed search and billing.", trust="operator")
    await fail(minds, "search", "billing", "mail", alertname="Slow")
    assert await groups(minds) == [["billing", "search"], ["mail"]]


async def split(minds, outage, subject):
    ids = [(await minds.only("incidents", subject=subject))["id"]]
    await minds.tell(OutageSplitRequested(outage_id=outage["id"], incident_ids=ids, by=OPERATOR))


@in_memory
async def test_a_split_sticks_and_releases_the_write(minds):
    minds.workers.restart_helps = False
    await split(minds, await dead_database(minds), "orders")
    await minds.configure(**shop(SHOP | {"mail": ["database"]}))
    assert await groups(minds) == [["checkout", "database", "frontend"], ["orders"]]
    assert minds.workers.restarts == {"orders": 1}


@in_memory
async def test_the_rest_do_not_follow_a_root_that_is_split_off(minds):
    minds.workers.restart_helps = False
    await split(minds, await dead_database(minds), "database")
    assert await groups(minds) == [sorted(VICTIMS), ["database"]]
    assert (await minds.items("outages"))[0]["cause"] is None


@in_memory
async def test_a_merge_sticks_and_a_merged_outage_takes_no_more_commands(minds):
    outage = await dead_database(minds)
    await minds.alert(subject="mail", alertname="Slow")
    other = (await minds.items("outages"))[-1]
    merge = OutageMergeRequested(outage_id=outage["id"], other_id=other["id"], by=OPERATOR)
    await minds.tell(merge)
    await minds.wait("5m")
    assert await groups(minds) == [sorted(["database", "mail", *VICTIMS])]
    assert await held(minds) == sorted(VICTIMS)

    await minds.tell(merge)
    assert "was merged" in (await minds.payloads(CommandRefused))[0].detail


@in_memory
async def test_an_operators_cause_stands_and_frees_its_own_write(minds):
    outage = await dead_database(minds)
    given = OutageCauseGiven(outage_id=outage["id"], subject="Checkout", note="v2", by=OPERATOR)
    await minds.tell(given)
    cause = (await minds.only("outages"))["cause"]
    assert (cause["subject"], cause["evidence"]) == ("checkout", ["Dana Operator says so: v2"])
    assert minds.workers.restarts == {"checkout": 1}

    await minds.tell(given.but(subject=None))
    assert (await minds.only("outages"))["cause"]["subject"] == "database"


@pytest.mark.lengthy
@pytest.mark.parametrize("what", ["outage", "cause"])
@in_memory
async def test_one_acknowledgement_covers_the_victims_until_they_are_on_their_own(minds, what):
    outage = await dead_database(minds, policies=[{"effect": "ASK", "capability": "*.restart"}])
    if what == "outage":
        await minds.tell(AcknowledgementGiven(incident_id=outage["id"], by=OPERATOR))
    else:
        await minds.acknowledge(await minds.only("incidents", subject="database"))
    await minds.alert(subject="orders", alertname="Slow")
    await minds.wait("3h")
    assert sorted(await told(minds)) == sorted(["database", "orders", *VICTIMS])

    await minds.alert("resolved", **DOWN)
    await minds.wait("13m")
    assert {
        each["acknowledged_by"] for each in await minds.items("incidents", status="escalated")
    } == {None}
    assert len(await told(minds)) > 5


@pytest.mark.lengthy
@in_memory
async def test_a_paused_mind_groups_and_holds_once_it_is_resumed(minds):
    await minds.configure(**shop())
    await minds.pause()
    await fail(minds, *VICTIMS, "database")
    assert await groups(minds) == [sorted(["database", *VICTIMS])]

    await minds.resume()
    await minds.wait("1m")
    assert minds.workers.restarts == {"database": 1}


@pytest.mark.lengthy
@pytest.mark.parametrize("word", ["zebrafish", "deployed"])
@in_memory
async def test_a_redaction_reaches_what_an_outage_copied(minds, word):
    await minds.configure(**shop())
    for speaker in ("ann", "bob"):
        await minds.state("orders", "depends_on", "zebrafish", speaker, trust="operator")
        await minds.state("mail", "depends_on", "zebrafish", speaker, trust="operator")
    await deploy(minds, "orders")
    await fail(minds, "orders", "mail", alertname="Slow")
    assert await groups(minds) == [["mail", "orders"]]
    assert await places_of(minds, word)

    await redact(minds, term=word)
    await minds.wait("1m")
    assert not await places_of(minds, word)


@pytest.mark.slow
@pytest.mark.parametrize("database_first", [True, False])
@in_memory
async def test_one_more_victim_costs_the_same_in_a_storm(minds, database_first):
    await minds.configure(**shop({f"app-{n}": ["database"] for n in range(40)}))
    if database_first:
        await minds.alert(**DOWN)
    loop, calls = minds.routers["volition"].loop, []
    decide, profile = loop.decider.decide, None

    def profiled(*arguments):
        return profile.runcall(decide, *arguments) if profile else decide(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop.decider, "decide", profiled)
        for numbers in (range(15), range(15, 40)):
            await minds.tell(*(alerted(subject=f"app-{n}") for n in numbers[:-1]))
            await minds.wait("5s")
            profile = cProfile.Profile()
            await minds.alert(subject=f"app-{numbers[-1]}")
            calls.append(pstats.Stats(profile).total_calls)
            profile = None

    assert len(await held(minds)) == 40
    assert len(await minds.items("outages")) == 1
    assert calls[1] <= calls[0] * 1.1


@pytest.mark.lengthy
@in_memory
async def test_a_flapping_victim_that_has_cleared_does_not_outlast_its_cause(minds):
    await minds.configure(**shop())
    for _ in range(4):
        for status in ("firing", "resolved"):
            await fail(minds, "database", "orders", status=status, alertname="Slow")
    await minds.wait("5m")

    assert await groups(minds) == [["database", "orders"]]
