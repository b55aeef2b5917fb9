"""With no model of any kind, a mind answers the plain wordings from its records."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from noema_cognition.decider.conversation.spans import span_in
from noema_core.events.perception import Happening
from noema_executor.capabilities.tool import ToolError
from tests.support.minds import MIND, UNATTENDED, WORKER, alerted, in_memory, said
from tests.support.outages import VICTIMS, fail, shop
from tests.support.pasts import places_of, redact


async def ask(minds, text, actor="ann", **more):
    return (await minds.say(text, actor, **more))["text"]


async def deploy(minds, subject, version):
    happening = Happening(
        type="service.deployed", subject=subject, data={"version": version}, notable=True
    )
    text = f"{subject} deployed {version}"
    await minds.tell(said(text, "ci", channel="cloudevents", trust="source", happening=happening))


async def disk_fills(minds, summary="The disk is 97 percent full"):
    report = alerted(subject="ledger-db", alertname="DiskFull", severity="warning")
    alert = report.alert.but(annotations={"summary": summary})
    return (await minds.tell(report.but(alert=alert)))[0]


async def two_alerts(minds):
    await minds.configure()
    await deploy(minds, WORKER, "2.4.1")
    await disk_fills(minds)
    await minds.alert(severity="critical")


@pytest.mark.lengthy
@in_memory
async def test_an_outages_members_are_named_however_many_alerts_are_older(minds):
    await minds.configure(**shop())
    await minds.tell(*(alerted(subject=f"disk-{n}", alertname="DiskFull") for n in range(9)))
    await minds.wait("1m")
    await fail(minds, "database", *VICTIMS)

    cause = (await ask(minds, "What is broken?")).splitlines()[1]

    assert "cause of the trouble with" in cause
    assert all(each in cause for each in ("database", *VICTIMS))


@in_memory
async def test_what_is_wrong_now_is_told_most_urgent_first_and_cited(minds):
    await two_alerts(minds)
    approval = await minds.only("approvals")

    status = await minds.say("What is broken right now?")
    count, first, second = status["text"].splitlines()
    assert count == "2 problems, 1 critical:"
    assert first.startswith(f"[critical] {WORKER}: WorkerUnhealthy, firing for")
    assert first.endswith("awaits approval.")
    assert "97 percent" in second
    waiting = await minds.say("anything waiting on me")
    assert f"awaits approval {approval['id']}" in waiting["text"].splitlines()[0]
    for each in (*status["cites"], *waiting["cites"]):
        [found, *_] = (await minds.ask("snapshot", "why", MIND, id=each["id"]))["chain"]
        assert found["kind"] == each["kind"]

    assert "ledger-db" not in await ask(minds, "Is anything critical?")
    assert WORKER not in await ask(minds, "What is wrong with ledger db?")
    assert "2.4.1" in await ask(minds, f"What might have caused the {WORKER} alert?")
    assert "found no cause" in await ask(minds, "Why is ledger-db alerting?")
    assert "Nobody has taken" in await ask(minds, f"Who is handling {WORKER}?")
    await minds.acknowledge(await minds.only("incidents", subject=WORKER))
    assert "Dana Operator has" in await ask(minds, "who has it")
    for unrelated in ("Who won the football match?", "Why is invoicing down?"):
        assert await ask(minds, unrelated) == "I don't know."


@in_memory
async def test_a_word_of_the_question_never_hides_a_problem(minds):
    await two_alerts(minds)

    assert WORKER in await ask(minds, "Is anything broken, or full?")
    assert (await ask(minds, "Any open disk incidents?")).endswith("Open elsewhere: 1 problem.")


@in_memory
async def test_a_quiet_mind_says_that_nothing_is_wrong(minds):
    await minds.configure(commitments=[])
    assert await ask(minds, "Is anything broken?") == "No alert is firing, and no incident is open."
    assert (await ask(minds, "What needs my attention?")).startswith("Nothing is waiting for you")
    assert await ask(minds, "What is silenced?") == "Nothing is silenced."

    await minds.silence()
    await minds.commit(name="freeze", polarity="refrain", subject="shop")
    assert "Dana Operator silenced any alert on atlas-*" in await ask(minds, "what's muted")
    holds = await ask(minds, "What are your commitments?")
    assert holds.startswith("Hold \u201cfreeze\u201d: No changes on shop, with no end.")
    assert (await ask(minds, "Do you have a hold on mail-out?")).startswith("I have no hold")


@in_memory
async def test_a_follow_up_refers_to_the_same_persons_last_exchange_there(minds):
    await two_alerts(minds)
    minds.workers.restart_raises = ToolError("no backend")
    await minds.approve()

    assert "Dana Operator approved it" in await ask(minds, "Who approved the restart?")
    assert "approved it" in await ask(minds, f"Who said you could restart {WORKER}?")
    assert (await ask(minds, "Did it work?")).startswith(f"No: service.restart on {WORKER} failed")
    await ask(minds, "What is wrong with ledger-db?", "bob")
    await ask(minds, "What is wrong with ledger-db?", conversation="elsewhere")
    assert "no backend" in await ask(minds, "Why?")

    assert "no record" in await ask(minds, "Did it work?", "bob")
    assert "2.4.1" in await ask(minds, "What changed in the last hour?", "bob")
    assert (await ask(minds, "And ledger-db?", "bob")).startswith("No change was reported to me")


@in_memory
async def test_the_past_is_read_within_the_span_that_is_asked_about(minds):
    await minds.configure(**UNATTENDED)
    await deploy(minds, "shop", "1.0.7")
    await minds.alert()
    await minds.alert("resolved")
    await minds.wait("3h")
    await deploy(minds, "mail-out", "5.2.0")

    missed = await ask(minds, "What did I miss?")
    assert all(each in missed for each in ("none still open", "service.restart", "1.0.7", "5.2.0"))
    last_hour = await ask(minds, "What happened in the last hour?")
    assert [each in last_hour for each in (WORKER, "1.0.7", "5.2.0")] == [False, False, True]
    assert "5.2.0" not in await ask(minds, "What changed on shop?")
    assert (await ask(minds, "Did the restart help?")).startswith("Yes: service.restart")
    assert "Nobody was asked" in await ask(minds, "Who approved that?")
    assert (await ask(minds, f"Is {WORKER} ok?")).startswith("No alert is firing")


@pytest.mark.lengthy
@in_memory
async def test_an_answer_in_a_storm_is_short_and_leads_with_the_critical_alert(minds):
    await minds.configure(responsibilities=[])
    await minds.tell(*(alerted(subject=f"web-{n}", severity="warning") for n in range(40)))
    await minds.alert(subject="vault-1", severity="critical")

    count, first, *_, last = lines = (await ask(minds, "status")).splitlines()

    assert (count, last, len(lines)) == ("41 problems, 1 critical:", "And 33 more problems.", 10)
    assert first.startswith("[critical] vault-1")


@in_memory
async def test_it_does_not_say_that_all_is_well_when_its_records_cannot_be_read(minds):
    await two_alerts(minds)
    await minds.crash("volition")
    await minds.say("What is broken right now?")
    await minds.wait("1m")
    assert (await minds.only("replies"))["text"].startswith("My volition service did not answer")
    minds.start("volition")
    await minds.advance()


@in_memory
async def test_a_redaction_reaches_the_answers_that_quoted_an_alert(minds):
    await minds.configure()
    id = await disk_fills(minds, "The zebrafish disk is full")
    assert "zebrafish" in await ask(minds, "What is broken right now?")
    await minds.wait("1h")
    assert "zebrafish" in await ask(minds, "What did I miss?")

    await redact(minds, target_id=id)

    assert not await places_of(minds, "zebrafish")


@in_memory
async def test_what_it_was_told_is_found_under_other_words(minds):
    await minds.configure()
    await minds.say("The payments team owns the billing service. Checkout depends on billing.")
    await minds.say("The billing service uses PostgreSQL. The storefront calls checkout.")

    assert "payments team" in await ask(minds, "Who is responsible for billing?")
    assert (await ask(minds, "Is billing on Postgres?")).startswith("I believe \u201cThe billing")
    near, far = (await ask(minds, "What breaks if billing goes down?")).splitlines()
    assert ("Checkout depends" in near, "storefront calls" in far) == (True, True)
    assert await ask(minds, "Who owns search?") == "I don't know."


NOW = datetime(2030, 1, 9, 3, 0, tzinfo=ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize(
    ("words", "hours_ago"),
    [
        ("in the last hour", (1, None)),
        ("past 30 mins", (0.5, None)),
        ("in the last half hour", (0.5, None)),
        ("over the last two days", (48, None)),
        ("today", (3, None)),
        ("overnight", (9, None)),
        ("yesterday", (27, 3)),
        ("since yesterday", (27, None)),
        ("since 11pm", (4, None)),
        ("yesterday around 14:00", (14, 12)),
        ("on Monday", (51, 27)),
        ("2 hours ago", (3, 1)),
        ("on 2030-01-08", (27, 3)),
        ("on 2030-13-45", (None, None)),
        ("after 2.4.1 went out", (None, None)),
    ],
)
def test_a_span_is_read_in_the_minds_zone(words, hours_ago):
    expected = tuple(hours and NOW - timedelta(hours=hours) for hours in hours_ago)
    assert span_in(f"What happened {words}?", NOW) == expected
