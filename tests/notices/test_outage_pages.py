"""One page for each outage and route. Volition's events are given, and the executor sends."""

import asyncio
import json
from collections import Counter
from random import Random

import httpx2
import pytest

from noema_core.base.names import derive_id
from noema_core.domain.alerts.facts import AlertFacts, Facts
from noema_core.domain.alerts.outage_facts import OutageFacts, OutageMember
from noema_core.domain.diagnosis import OutageCause
from noema_core.events.approvals import ApprovalGranted, ApprovalWithdrawn
from noema_core.events.commitments import IncidentClosed, IncidentReported
from noema_core.events.incidents import IncidentAcknowledged
from noema_core.events.notices import NoticeComposed
from noema_core.events.outages import (
    IncidentsGrouped,
    OutageAcknowledged,
    OutageAssessed,
    OutageEnded,
)
from noema_core.sandbox.virtual_time import START
from noema_executor.decider import DECIDER
from noema_executor.decider.notices.delivery import MOST_CHARACTERS
from tests.notices.telling import (
    PUBLIC_URL,
    approval_requested,
    escalated,
    executor_alone,
    unavailable,
)
from tests.notices.test_delivery import hanging, restart_executor
from tests.notices.test_formats import MARKUP
from tests.support.deciding import Scene
from tests.support.minds import MIND, OPERATOR

# Each incident has its subject's name as its id.
DEPENDANTS = ("checkout", "orders", "frontend")
FULL_DISK = "Its volume went from 71% to 100% in 20 minutes."
FOUND = OutageCause(
    subject="database",
    kind="down",
    basis="evidence",
    conclusive=True,
    trusted=True,
    evidence=(FULL_DISK,),
)


def outage_of(incident):
    return derive_id("outage", incident)


OUTAGE = outage_of("frontend")


def by_the_map(subject):
    return OutageCause(subject=subject, basis="map", conclusive=True, trusted=True)


def facts(subject, severity="critical", **more):
    name = "DatabaseDown" if subject == "database" else "HighErrors"
    runbook = f"https://runbooks.example/{subject}"
    alert = AlertFacts(name=name, severity=severity, since=START, runbook_url=runbook)
    return Facts(incident_id=subject, subject=subject, severity=severity, alerts=(alert,), **more)


def needs(subject, severity="critical", **more):
    more = {"subject": subject, "reason": "no responsibility matches it"} | more
    return escalated(subject, facts=facts(subject, severity), **more)


def joins(*incidents, outage=OUTAGE, merged=()):
    return IncidentsGrouped(outage_id=outage, incident_ids=incidents, reason="", merged_ids=merged)


def assessed(*subjects, cause=None, held=(), outage=OUTAGE, **more):
    members = [
        OutageMember(
            incident_id=each,
            subject=each,
            alert_names=[facts(each).alert_name],
            severity="critical",
            alert=facts(each).alerts[0],
            depends_on_cause=each in DEPENDANTS,
            held=f"service.restart on {each}" * (each in held),
            held_for="database" * (each in held),
        )
        for each in subjects
    ]
    known = OutageFacts(outage_id=outage, since=START, cause=cause, members=members, **more)
    return OutageAssessed(outage_id=outage, facts=known)


def ends(subject, route=None, tried=(), **more):
    reason = "the alert cleared"
    about = {"incident_id": subject, "reason": reason}
    report = IncidentReported(
        **about, news="ended", route=route, facts=facts(subject, tried=tried), **more
    )
    return report, IncidentClosed(**about, status="resolved")


def all_end(*subjects, outage=OUTAGE):
    return *(each for subject in subjects for each in ends(subject)), OutageEnded(outage_id=outage)


def items(webhooks, webhook="default"):
    return [item for p in webhooks.posts if p.webhook == webhook for item in p.body["items"]]


def timeline(webhooks):
    return [(post.at_s, item["stage"]) for post in webhooks.posts for item in post.body["items"]]


def left_open(received):
    """What a receiver that goes by `incident_id` still has open."""
    opened = set()
    for item in received:
        (opened.discard if item["kind"] == "ended" else opened.add)(item["incident_id"])
    return opened


async def paged_for_two(minds, severity="critical", cause=None):
    await minds.tell(needs("frontend", severity), needs("checkout", severity), joins("checkout"))
    await minds.tell(assessed("checkout", "frontend", cause=cause))
    await minds.wait("2m")


@executor_alone
async def test_four_incidents_are_one_page_that_leads_with_the_cause(minds, webhooks):
    await minds.tell(needs("frontend"), needs("database"), joins("database", "checkout", "orders"))
    unread = ["Loki did not answer in 5s."]
    held = ("checkout", "orders")
    await minds.tell(assessed("database", *DEPENDANTS, cause=FOUND, held=held, unread=unread))
    await minds.wait("10m")
    await minds.tell(*ends("database", tried=["service.restart on database: executed"]))
    await minds.wait("2m")
    await minds.tell(*all_end(*DEPENDANTS))
    await minds.wait("1h")

    assert timeline(webhooks) == [(2, "first"), (725, "all_clear")]
    first, last = items(webhooks)
    assert webhooks.posts[0].body["text"].splitlines() == [
        "atlas: 1 escalation",
        "• [critical] database is down, since 2030-01-07 12:00 UTC. "
        "frontend, checkout and orders depend on it and are failing too.",
        "   database needs a person: no responsibility matches it",
        "   frontend needs a person: no responsibility matches it",
        f"   Evidence: {FULL_DISK}",
        "   Held: service.restart on checkout and orders, waiting for database",
        "   Not read: Loki did not answer in 5s.",
        "   Firing: database (DatabaseDown, critical); frontend (HighErrors, critical); "
        "checkout (HighErrors, critical); orders (HighErrors, critical)",
        "   Alert: DatabaseDown (critical) on service database, firing for 2s, "
        "since 2030-01-07 12:00 UTC",
        "   Runbook: https://runbooks.example/database",
        "   Alert: HighErrors (critical) on service frontend, firing for 2s, "
        "since 2030-01-07 12:00 UTC",
        "   Runbook: https://runbooks.example/frontend",
        f"   Incident: {PUBLIC_URL}/incidents/{MIND}/database",
    ]
    assert last["text"].splitlines() == [
        "The outage has ended, after 12m. Its cause was database.",
        "Ended for: database, checkout, orders and frontend: the alert cleared",
        "Alerts: 3 HighErrors and 1 DatabaseDown",
        "Tried: service.restart on database: executed",
    ]
    assert (first["outage_id"], last["outage_id"], last["kind"]) == (OUTAGE, OUTAGE, "ended")
    assert first["outage"]["cause"]["subject"] == "database"
    assert not left_open([first, last])


@pytest.mark.parametrize(
    ("cause", "says"),
    [
        (FOUND.but(conclusive=False), "[critical] Likely cause: database is down, since"),
        (None, " are in trouble, since 2030-01-07 12:00 UTC. The cause is not known."),
    ],
)
@executor_alone
async def test_a_page_is_no_surer_than_the_diagnosis(minds, webhooks, cause, says):
    await paged_for_two(minds, cause=cause)
    assert says in items(webhooks)[0]["text"].splitlines()[0]


@executor_alone
async def test_each_route_is_paged_once_and_given_the_causes_alert(minds, webhooks):
    await minds.tell(needs("frontend"), needs("orders", "warning", route="payments"))
    await minds.tell(joins("orders", "database"), assessed("database", *DEPENDANTS, cause=FOUND))
    await minds.wait("5m")

    [ours], [theirs] = items(webhooks), items(webhooks, "payments")
    assert [each["severity"] for each in (ours, theirs)] == ["critical", "warning"]
    assert "Runbook: https://runbooks.example/database" in theirs["text"]
    assert f"incident: {PUBLIC_URL}/incidents/{MIND}/database" in webhooks.posts[1].body["text"]


@executor_alone
async def test_an_outage_that_needs_nobody_pages_nobody(minds, webhooks):
    await minds.tell(joins("database"), assessed("database", "frontend", cause=FOUND))
    await minds.wait("1m")
    await minds.tell(*all_end("database", "frontend"))
    await minds.wait("1h")
    assert webhooks.posts == []


@executor_alone
async def test_findings_follow_a_critical_page_without_the_quiet_minute(minds, webhooks):
    await minds.tell(needs("frontend"), assessed("frontend", investigating=True))
    await minds.wait("20s")
    await minds.tell(assessed("frontend", cause=FOUND))
    await minds.wait("5m")

    assert timeline(webhooks) == [(2, "first"), (22, "update")]
    first, update = items(webhooks)
    assert "Cause: not known yet, and is being looked for" in first["text"]
    assert update["text"].startswith("[critical] Update: database is down, since")
    assert (update["outage_id"], update["incident_id"]) == (OUTAGE, "frontend")


@pytest.mark.parametrize(
    ("takes", "sent"),
    [("1s", [(5, "first")]), ("9s", [(9, "first")]), ("40s", [(15, "first"), (42, "update")])],
)
@executor_alone
async def test_a_warning_waits_briefly_for_its_cause(minds, webhooks, takes, sent):
    await minds.tell(needs("frontend", "warning"), assessed("frontend", investigating=True))
    await minds.wait(takes)
    await minds.tell(assessed("frontend", cause=FOUND))
    await minds.wait("5m")

    assert timeline(webhooks) == sent
    assert "database is down" in items(webhooks)[-1]["text"]
    assert f"Evidence: {FULL_DISK}" in items(webhooks)[-1]["text"]


@executor_alone
async def test_a_page_that_promised_findings_is_told_what_could_not_be_read(minds, webhooks):
    await minds.tell(needs("frontend"), assessed("frontend", investigating=True))
    await minds.wait("25s")
    await minds.tell(assessed("frontend", unread=["Prometheus did not answer."]))
    await minds.wait("5m")

    assert timeline(webhooks) == [(2, "first"), (62, "update")]
    assert "Not read: Prometheus did not answer." in items(webhooks)[1]["text"]


@executor_alone
async def test_the_last_update_is_kept_for_the_deepest_cause(minds, webhooks):
    await minds.tell(needs("frontend"))
    firing = ["frontend"]
    for subject in ("checkout", "orders", "database"):
        await minds.wait("12s")
        firing.insert(0, subject)
        await minds.tell(
            needs(subject), joins(subject), assessed(*firing, cause=by_the_map(subject))
        )
    await minds.wait("5m")
    await minds.tell(assessed(*firing, cause=by_the_map("orders")))
    await minds.wait("5m")

    assert timeline(webhooks) == [(2, "first"), (14, "update"), (42, "update")]
    assert "Update: database is in trouble" in items(webhooks)[-1]["text"]
    assert {(e["outage_id"], e["incident_id"]) for e in items(webhooks)} == {(OUTAGE, "frontend")}


@executor_alone
async def test_new_subjects_take_one_update_and_later_ones_are_in_the_all_clear(minds, webhooks):
    await paged_for_two(minds)
    for subject in ("orders", "search", "late"):
        await minds.tell(needs(subject), joins(subject))
        await minds.wait("2s" if subject == "orders" else "2m")
    await minds.tell(assessed("checkout", "frontend", cause=FOUND.but(subject="checkout")))
    await minds.wait("2m")
    await minds.tell(needs("later"), joins("later"))
    await minds.wait("2m")
    await minds.tell(*all_end(*DEPENDANTS, "search", "late", "later"))
    await minds.wait("1h")

    _, subjects, cause, clear = items(webhooks)
    assert all(f"{name} needs a person" in subjects["text"] for name in ("orders", "search"))
    assert "late needs a person" in cause["text"]
    assert "later: the alert cleared" in clear["text"]


async def with_updates_spent(minds, webhooks, severity="warning"):
    await paged_for_two(minds, severity)
    for cause in (by_the_map("checkout"), FOUND):
        await minds.tell(assessed("checkout", "frontend", cause=cause))
        await minds.wait("2m")
    assert [item["stage"] for item in items(webhooks)] == ["first", "update", "update"]
    await minds.tell(needs("database", "warning"), joins("database"))
    await minds.wait("2m")
    assert len(webhooks.posts) == 3


@pytest.mark.parametrize(
    ("event", "says"),
    [
        (needs("checkout", rose_from="warning"), "Severity rose from warning to critical."),
        (needs("database", "warning", tried=["a restart"]), "Tried: a restart"),
        (approval_requested("database").but(facts=facts("database")), "Approve service.restart"),
    ],
)
@executor_alone
async def test_what_gets_through_when_the_updates_are_spent(minds, webhooks, event, says):
    await with_updates_spent(minds, webhooks)
    await minds.tell(event)
    await minds.wait("3s")
    await minds.tell(*all_end("database", "checkout", "frontend"))
    await minds.wait("1h")

    through = items(webhooks)[3]
    assert says in through["text"]
    assert "database is down" in through["text"].splitlines()[0]
    assert [item["stage"] for item in items(webhooks)].count("all_clear") == 1
    assert not left_open(items(webhooks))


async def with_reminders_backed_off(minds, webhooks):
    """The fourth reminder has just gone out, so the fifth is four hours away."""
    await with_updates_spent(minds, webhooks)
    for repeat, wait in enumerate(("15m", "15m", "30m", "1h", "2h"), 1):
        await minds.tell(needs("frontend", "warning", repeat=repeat))
        await minds.wait(wait)
    assert "Reminder 4: " in items(webhooks)[-1]["text"]
    return len(webhooks.posts)


@pytest.mark.parametrize(
    "answers",
    [
        (),
        (OutageAcknowledged(outage_id=OUTAGE, by=OPERATOR),),
        [IncidentAcknowledged(incident_id=e, by=OPERATOR) for e in ("database", *DEPENDANTS)],
    ],
)
@pytest.mark.parametrize("subject", ["search", "checkout"])
@executor_alone
async def test_new_trouble_does_not_wait_for_a_backed_off_reminder(
    minds, webhooks, answers, subject
):
    before = await with_reminders_backed_off(minds, webhooks)
    await minds.tell(*answers, needs(subject, "warning", reason="its fix failed"), joins(subject))
    await minds.wait("15m")

    [page] = items(webhooks)[before:]
    assert webhooks.posts[-1].at_s - webhooks.posts[-2].at_s == 15 * 60
    assert page["text"].startswith("[warning] Update: database is down")
    assert f"{subject} needs a person: its fix failed" in page["text"]
    assert page["stage"] == "reminder"


@executor_alone
async def test_news_that_needs_nobody_waits_for_the_next_reminder(minds, webhooks):
    before = await with_reminders_backed_off(minds, webhooks)
    await minds.tell(needs("search", "info"), joins("search"))
    await minds.tell(needs("frontend", "warning", repeat=6))
    await minds.wait("3h")
    assert len(webhooks.posts) == before
    await minds.wait("1h")
    assert "Reminder 5: " in items(webhooks)[-1]["text"]
    assert "search, for information" in items(webhooks)[-1]["text"]


@executor_alone
async def test_a_page_gives_what_two_incidents_both_found_and_tried_once(minds, webhooks):
    shared = {"found": ["service.status on database: not healthy"], "tried": ["a restart"]}
    await minds.tell(needs("frontend", **shared), needs("checkout", **shared), joins("checkout"))
    await minds.wait("1m")

    [page] = items(webhooks)
    assert [e for e in page["text"].splitlines() if e.startswith(("Tried", "Found"))] == [
        "Tried: a restart",
        "Found: service.status on database: not healthy",
    ]


@executor_alone
async def test_a_warning_gets_through_after_a_quiet_page(minds, webhooks):
    await paged_for_two(minds, "info")
    for subject, severity in (("search", "info"), ("orders", "warning")):
        await minds.tell(needs(subject, severity), joins(subject))
        await minds.wait("2m")
    assert [item["quiet"] for item in items(webhooks)] == [True, True, False]


@executor_alone
async def test_an_approval_is_the_first_page(minds, webhooks):
    await minds.tell(needs("frontend"), joins("database"))
    await minds.tell(assessed("database", "frontend", cause=FOUND))
    [id] = await minds.tell(approval_requested("database").but(facts=facts("database", "warning")))
    await minds.wait("1m")
    await minds.tell(ApprovalGranted(approval_id=id, request_id="request-1", by=OPERATOR))
    await minds.tell(*all_end("database", "frontend"))
    await minds.wait("1h")

    first, last = items(webhooks)
    assert (first["kind"], first["stage"], first["severity"]) == ("approval", "first", "critical")
    assert first["url"] == f"{PUBLIC_URL}/approvals/{MIND}/{id}"
    assert first["text"].splitlines()[1].startswith("Approve service.restart on database?")
    assert "frontend needs a person" in first["text"]
    assert not left_open([first, last])


@pytest.mark.parametrize("whole", [True, False])
@executor_alone
async def test_an_outage_has_one_reminder_until_it_is_acknowledged(minds, webhooks, whole):
    await paged_for_two(minds)
    await minds.wait("13m")
    for subject in ("frontend", "checkout"):
        await minds.tell(needs(subject, repeat=1))
        await minds.wait("3m")
    await minds.wait("30m")
    linked = items(webhooks)[-1]["facts"]["incident_id"]
    [other] = {"frontend", "checkout"} - {linked}
    await minds.tell(needs(other, repeat=2))
    if whole:
        await minds.tell(OutageAcknowledged(outage_id=OUTAGE, by=OPERATOR))
    else:
        await minds.tell(IncidentAcknowledged(incident_id=linked, by=OPERATOR))
    await minds.wait("1d")

    assert timeline(webhooks) == [(2, "first"), (905, "reminder"), (2705, "reminder")]
    assert items(webhooks)[2]["text"].startswith("[critical] Reminder 2: ")


@executor_alone
async def test_an_acknowledgement_does_not_cover_an_alert_that_nobody_heard_of(minds, webhooks):
    await with_updates_spent(minds, webhooks)
    await minds.tell(IncidentAcknowledged(incident_id="frontend", by=OPERATOR))
    await minds.wait("13m")
    await minds.tell(needs("database", "warning", repeat=1))
    await minds.wait("1m")
    assert "database needs a person" in items(webhooks)[3]["text"]


@pytest.mark.parametrize("leaves", ["database", "checkout", "frontend"])
@executor_alone
async def test_an_incident_that_is_split_off_gets_a_first_page(minds, webhooks, leaves):
    await with_updates_spent(minds, webhooks)
    await minds.tell(joins(leaves, outage="split"))
    await minds.wait("2m")
    [own] = [item for item in items(webhooks) if item["outage_id"] == "split"]
    assert (own["stage"], own["incident_id"]) == ("first", leaves)

    await minds.tell(*all_end(leaves, outage="split"))
    await minds.wait("2m")
    assert len(left_open(items(webhooks))) == 1
    await minds.tell(*all_end(*{"database", "checkout", "frontend"} - {leaves}))
    await minds.wait("2m")
    assert not left_open(items(webhooks))


@executor_alone
async def test_the_all_clear_does_not_cover_a_dependant_that_outlasts_its_cause(minds, webhooks):
    await minds.tell(needs("frontend", stalled=True), joins("database"))
    await minds.tell(assessed("database", "frontend", cause=FOUND))
    await minds.wait("2m")
    outlasts = joins("frontend", outage="own").but(outlasted=True)
    await minds.tell(*ends("database"), outlasts, OutageEnded(outage_id=OUTAGE))
    await minds.wait("2m")

    _, clear = items(webhooks)
    assert (clear["stage"], clear["outage_id"]) == ("all_clear", OUTAGE)
    assert "not covered by this: frontend." in clear["text"]
    assert left_open(items(webhooks)) == {"frontend"}
    await minds.tell(*all_end("frontend", outage="own"))
    await minds.wait("2m")
    assert not left_open(items(webhooks))


@executor_alone
async def test_two_paged_outages_merge_without_a_page_and_both_are_closed(minds, webhooks):
    await minds.tell(needs("frontend"), needs("database"))
    await minds.wait("2m")
    await minds.tell(joins("database"), assessed("database", "frontend"))
    await minds.wait("2m")
    await minds.tell(*all_end("database", "frontend"))
    await minds.wait("2m")

    both = sorted([OUTAGE, outage_of("database")])
    for post, stage in zip(webhooks.posts, ("first", "all_clear"), strict=True):
        assert sorted(e["outage_id"] for e in post.body["items"] if e["stage"] == stage) == both
    assert not left_open(items(webhooks))


@executor_alone
async def test_a_route_keeps_the_outage_id_that_it_was_paged_with(minds, webhooks):
    await minds.tell(needs("frontend"))
    await minds.wait("20s")
    await minds.tell(joins("frontend", outage="older"))
    await minds.tell(assessed("database", "frontend", cause=FOUND, outage="older"))
    await minds.wait("2m")
    await minds.tell(*all_end("database", "frontend", outage="older"))
    await minds.wait("2m")

    assert [(e["stage"], e["outage_id"]) for e in items(webhooks)] == [
        (stage, OUTAGE) for stage in ("first", "update", "all_clear")
    ]
    assert items(webhooks)[1]["outage"]["outage_id"] == "older"


@pytest.mark.parametrize("trouble", [unavailable, hanging])
@executor_alone
async def test_a_first_page_survives_a_failure_and_a_restart(minds, webhooks, trouble):
    webhooks.trouble["default"] = trouble
    await minds.tell(needs("frontend"), needs("checkout"), joins("checkout"))
    await minds.wait("3s")
    webhooks.trouble.clear()
    await restart_executor(minds)
    await minds.wait("10m")

    assert [(e["stage"], e["incident_id"]) for e in items(webhooks)] == [("first", "frontend")] * 2


@executor_alone
async def test_a_page_that_is_split_on_its_way_stays_the_old_outages(minds, webhooks):
    async def slow(request):
        await asyncio.sleep(2)
        return httpx2.Response(200)

    webhooks.trouble["default"] = slow
    await minds.tell(needs("frontend"), needs("checkout"), joins("checkout"))
    await minds.wait("1s")
    await minds.tell(joins("frontend", outage="split"))
    await minds.wait("5m")
    await minds.tell(*all_end("frontend", outage="split"))
    await minds.wait("5m")

    sent = [(each["outage_id"], each["stage"]) for each in items(webhooks)]
    assert [stage for id, stage in sent if id == "split"] == ["first", "all_clear"]
    assert (OUTAGE, "all_clear") not in sent

    await minds.tell(*all_end("checkout"))
    await minds.wait("5m")
    assert items(webhooks)[-1]["outage_id"] == OUTAGE
    assert not left_open(items(webhooks))


@executor_alone
async def test_an_approval_that_is_withdrawn_unsent_leaves_the_escalation(minds, webhooks):
    asking = approval_requested("database").but(facts=facts("database", "warning"))
    _, id = await minds.tell(needs("database", "warning"), asking)
    await minds.tell(ApprovalWithdrawn(approval_id=id, request_id="request-1", reason="forbidden"))
    await minds.wait("1m")

    assert [(each["kind"], each["incident_id"]) for each in items(webhooks)] == [
        ("escalation", "database")
    ]


@executor_alone
async def test_in_slack_evidence_stays_text_and_is_masked(minds, webhooks):
    words = f"{MARKUP} password=hunter2hunter2"
    await minds.tell(needs("frontend", route="chat"), needs("checkout"), joins("checkout"))
    known = {"cause": FOUND.but(evidence=(words,)), "unread": [words], "changes": [words]}
    [assessment] = await minds.tell(assessed("checkout", "frontend", **known))
    await minds.wait("5s")

    [text] = [post.body["text"] for post in webhooks.posts if post.webhook == "chat"]
    assert (text.count("&lt;!channel&gt;"), "<!" in text, "\n• Approve" in text) == (
        3,
        False,
        False,
    )
    assert "hunter2" not in json.dumps([post.body for post in webhooks.posts])
    assert all(assessment in each.derived_from for each in await minds.events(NoticeComposed))


@pytest.mark.lengthy
def test_a_thousand_incidents_are_one_item_that_counts_them():
    scene, names = Scene(DECIDER).given(needs("frontend")), [f"web-{n}" for n in range(999)]
    for name in names:
        scene.given(needs(name), joins(name))

    [composed] = scene.after("2s").decides(NoticeComposed)

    [item] = composed.items
    assert "Firing: 1000 incidents (1000 HighErrors), among them frontend" in item.text
    assert (composed.more, len(item.text) < MOST_CHARACTERS) == ({}, True)


@pytest.mark.lengthy
@pytest.mark.parametrize("seed", range(6))
@executor_alone
async def test_no_history_hides_an_incident_or_leaves_one_open(minds, webhooks, seed):
    random, outages, routes, waited = Random(seed), {}, {}, set()

    async def slow(request):
        await asyncio.sleep(3)
        return httpx2.Response(200)

    def members(outage):
        return [name for name, its in outages.items() if its == outage]

    async def end(name):
        outage = outages.pop(name)
        last = [] if members(outage) else [OutageEnded(outage_id=outage)]
        await minds.tell(*ends(name, routes[name]), *last)

    webhooks.trouble["default"] = slow
    for step in range(30):
        action = random.choice(["open", "open", "merge", "merge", "split", "assess", "end"])
        name, other = (random.choice([*outages] or [None]) for _ in range(2))
        if action == "open" or name is None:
            name = f"service-{step}-"
            outages[name], routes[name] = outage_of(name), random.choice([None, "payments"])
            await minds.tell(
                needs(name, random.choice(["critical", "warning"]), route=routes[name])
            )
        elif action == "merge" and outages[name] != outages[other]:
            moved = members(outages[name])
            await minds.tell(joins(*moved, outage=outages[other], merged=[outages[name]]))
            outages |= dict.fromkeys(moved, outages[other])
        elif action == "split" and len(members(outages[name])) > 1:
            outages[name] = f"split-{step}"
            await minds.tell(joins(name, outage=outages[name]))
        elif action == "assess":
            known = {"cause": FOUND.but(subject=name), "outage": outages[name]}
            await minds.tell(assessed(*members(outages[name]), **known))
        elif action == "end":
            await end(name)
        wait = random.choice(["1s", "1s", "3s", "20s", "3m"])
        await minds.wait(wait)
        waited |= set(outages) if wait == "3m" else set()
    for name in [*outages]:
        await end(name)
    await minds.wait("1h")

    for webhook, route in (("default", None), ("payments", "payments")):
        received = items(webhooks, webhook)
        text = " ".join(item["text"] for item in received)
        assert not left_open(received)
        assert all(name in text for name in waited if routes[name] == route)
        firsts = Counter(item["outage_id"] for item in received if item["stage"] == "first")
        assert set(firsts.values()) <= {1}
