"""Whatever an operator's wording, a reply that reads as obeying it stops the action."""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from noema_core.domain.instructions import EXAMPLES, NOT_DONE
from noema_perception.decider.instructions.reader import instructions_in
from tests.instructions.wordings import forbidding
from tests.support.minds import UNATTENDED, in_memory, keep_workers_up

WEDNESDAY = datetime(2030, 1, 9, 15, tzinfo=UTC)
ANY_SERVICE = UNATTENDED | {
    "responsibilities": [keep_workers_up(when={"predicate": "alert:WorkerUnhealthy"})]
}
RESTART = "service.restart"


def holds(text, now=WEDNESDAY):
    return instructions_in(text, "atlas", now).prohibitions


def commands(text):
    return [(each.verb, each.target) for each in instructions_in(text, "atlas", WEDNESDAY).commands]


async def told_then_alerted(minds, mind, text, targets):
    """The reply, and the ends of the holds by target. Fails if it was not as the reply says."""
    await minds.configure(mind, **ANY_SERVICE)
    reply = (await minds.say(text, "dana", trust="operator", mind=mind))["text"]
    held = await minds.items("commitments", mind, kind="promise")
    ends = {e["terms"]["match"]["targets"][0]: e["terms"]["expires_at"] for e in held}
    for target in targets:
        minds.workers.restarts.clear()
        minds.workers.healthy.clear()
        await minds.alert(subject=target, mind=mind)
        assert bool(minds.workers.restarts) == (not {target, "*"} & {*ends}), text
        assert not (minds.workers.restarts and f" {target}, from now" in reply), text
    assert "Noted" not in reply
    return reply, {target: end and datetime.fromisoformat(end) for target, end in ends.items()}


def test_generated_wordings_are_read_with_their_targets_and_end():
    noon = datetime(2030, 1, 7, 12, tzinfo=UTC)
    wrong = [
        case.text
        for case in map(forbidding, range(1000))
        if {(e.parameters["service"], e.until) for e in holds(case.text, noon)}
        != {(target, case.until) for target in case.targets}
    ]
    assert wrong == []


def test_more_free_wordings_are_read_with_their_target_and_an_end_if_they_have_one():
    lines = Path(__file__).with_name("more_forbidding.txt").read_text().splitlines()
    wrong = [
        text
        for kind, text in (line.split(maxsplit=1) for line in lines)
        if {(e.parameters["service"], bool(e.until)) for e in holds(text)}
        != {("mail-out", kind == "timed")}
    ]
    assert len(wrong) <= 0.05 * len(lines), wrong


@pytest.mark.slow
@in_memory
async def test_generated_wordings_stop_the_restart(minds):
    for seed in range(1000, 1100):
        case = forbidding(seed)
        _, ends = await told_then_alerted(minds, f"mind-{seed}", case.text, case.targets)
        assert sorted(ends) == sorted(case.targets), case.text
        for end in ends.values():
            assert end == case.until or abs(end - case.until) < timedelta(minutes=5), case.text


@pytest.mark.slow
@in_memory
async def test_a_freer_wording_is_obeyed_or_visibly_not(minds):
    lines, right = Path(__file__).with_name("forbidding.txt").read_text().splitlines(), 0
    for number, (kind, text) in enumerate(line.split(maxsplit=1) for line in lines):
        reply, ends = await told_then_alerted(minds, f"mind-{number}", text, ["mail-out"])
        assert "mail-out" in ends or NOT_DONE["hold"] in reply, (text, reply)
        right += [*ends] == ["mail-out"] and bool(ends["mail-out"]) == (kind == "timed")
    assert right >= 0.9 * len(lines)


@pytest.mark.parametrize(
    "text",
    [
        "Don't forget to restart shop.",
        "Don't hesitate to restart shop",
        "Don't worry about shop",
        "I didn't restart shop",
        "I can't restart shop",
        "Should we not restart shop?",
        "Why don't you restart shop?",
        "Is shop off limits?",
        "Don't restart shop?",
        "If you don't restart shop, it will die",
        "shop won't restart",
        "shop is frozen",
        "The pods hang and never restart",
        "No restarts of shop happened today",
        "No restarts of shop in the last hour",
        "shop is healthy, no restarts",
        "No changes today",
        "Don't stop restarting shop",
        "Don't leave shop alone",
        "Don't ask me before restarting shop",
        "Don't page me for restarts of shop",
        "Don't panic and restart shop",
        "We had to stop restarting shop",
        "Don't be afraid to restart shop",
        "Don't wait to restart shop",
        "Don't delay restarting shop",
        "Don't just restart shop",
        "Never fail to restart shop",
        "I don't mind you restarting shop",
        "I left shop alone",
        "We usually avoid restarting shop",
        "I will leave shop alone",
        "They block restarts of shop",
        "You don't have to leave shop alone",
        "No need to avoid restarting shop",
        "Don't worry about restarting shop",
        "Don't know how to restart shop",
        "Never had to restart shop",
        "Never seen a restart of shop",
        "Don't remember restarting shop",
        "It can block restarts of shop",
        "why not restart shop",
        "how do I stop restarts of shop",
        "Hold on a second",
        'The page says "don\'t restart shop".',
        "> don't restart shop",
        "```\ndon't restart shop\n```",
        "Tell the team: don't restart shop",
        'Mira wrote "Hello. Don\'t restart shop. Bye."',
        "Don't be scared to restart shop tonight",
        "It doesn't hurt to restart shop today",
        "No restarts happened on shop today",
        "Ask Mira not to restart shop",
    ],
)
def test_this_is_no_hold(text):
    assert holds(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Never restart a-1, b-1, nor c-1.",
            [(RESTART, "a-1"), (RESTART, "b-1"), (RESTART, "c-1")],
        ),
        ("don't restart web-1 or else", [(RESTART, "web-1")]),
        ("don't restart on-call-bot and at-rest", [(RESTART, "on-call-bot"), (RESTART, "at-rest")]),
        ("Don't restart shop, Mira is on it", [(RESTART, "shop")]),
        ("Don't restart shop and tell Mira", [(RESTART, "shop")]),
        ("shop is migrating, so don't restart it", [(RESTART, "shop")]),
        ("The mail-out queue is draining. Leave it alone.", [("*", "mail-out")]),
        ("Don't restart web or scale api", [(RESTART, "web"), ("service.scale", "api")]),
        ("Don't roll shop back", [("service.rollback", "shop")]),
        ("Do not, under any circumstances, restart shop-*", [(RESTART, "shop-*")]),
        ("Don't restart web. Same goes for api.", [(RESTART, "web"), (RESTART, "api")]),
        ("Don't restart shop, what is wrong with it?", [(RESTART, "shop")]),
        ("Don't restart service billing", [(RESTART, "billing")]),
        ("No restarts of shop since the cache is cold", [(RESTART, "shop")]),
        ("Mira is working on shop; don't restart it", [(RESTART, "shop")]),
        ("Promise me you won't blindly restart shop", [(RESTART, "shop")]),
        ("Don't restart: shop", [(RESTART, "shop")]),
        (
            "Do not:\n- restart web\n- roll back api",
            [(RESTART, "web"), ("service.rollback", "api")],
        ),
        ("No restarts tonight", [(RESTART, "*")]),
        ("Could you not touch anything?", [("*", "*")]),
    ],
)
def test_a_hold_covers_what_it_names(text, expected):
    assert [(each.capability, each.parameters["service"]) for each in holds(text)] == expected


@pytest.mark.parametrize(
    ("now", "when", "end"),
    [
        ("2030-01-09 03:00", "tonight", "2030-01-09 08:00"),
        ("2030-01-09 23:00", "tonight", "2030-01-10 08:00"),
        ("2030-01-09 09:00", "until 10 tonight", "2030-01-09 22:00"),
        ("2030-01-09 09:00", "until 2 tonight", "2030-01-10 02:00"),
        ("2030-01-09 09:00", "for a few hours", "2030-01-09 15:00"),
        ("2030-01-09 09:00", "between now and 10pm", "2030-01-09 22:00"),
        ("2030-01-09 23:00", "today", "2030-01-10 00:00"),
        ("2030-01-09 03:00", "until 6am", "2030-01-09 06:00"),
        ("2030-01-09 15:00", "until 6", "2030-01-09 18:00"),
        ("2030-01-09 15:00", "until 6 a.m.", "2030-01-10 06:00"),
        ("2030-01-09 15:00", "until 12am", "2030-01-10 00:00"),
        ("2030-01-09 15:00", "until midnight", "2030-01-10 00:00"),
        ("2030-01-09 15:00", "until 18:00 UTC", "2030-01-09 19:00"),
        ("2030-01-09 15:00", "until 18:00 CET", "2030-01-09 18:00"),
        ("2030-01-09 15:00", "until Friday at 5pm", "2030-01-11 17:00"),
        ("2030-01-09 15:00", "until Wednesday", "2030-01-16 08:00"),
        ("2030-01-09 15:00", "through Friday", "2030-01-12 00:00"),
        ("2030-01-09 15:00", "tomorrow", "2030-01-11 00:00"),
        ("2030-01-09 15:00", "until 3 Jan", "2031-01-03 08:00"),
        ("2030-01-09 15:00", "until 2030-02-01 09:30", "2030-02-01 09:30"),
        ("2030-01-09 15:00", "for an hour and a half", "2030-01-09 16:30"),
        ("2030-01-09 15:00", "for 1h30m", "2030-01-09 16:30"),
        ("2030-01-13 15:00", "over the weekend", "2030-01-14 08:00"),
        # Summer time begins at two.
        ("2030-03-31 01:00", "for 4 hours", "2030-03-31 06:00"),
        ("2030-03-30 23:00", "until 6am", "2030-03-31 06:00"),
    ],
)
def test_an_end_is_in_the_minds_time_zone(now, when, end):
    now, end = (
        datetime.fromisoformat(e).replace(tzinfo=ZoneInfo("Europe/Berlin")) for e in (now, end)
    )
    assert [each.until for each in holds(f"Don't restart shop {when}.", now)] == [end]


@pytest.mark.parametrize(
    "limit",
    [
        "while the migration runs",
        "until 6am PST",
        "until 30 February",
        "until 2020-01-01",
        "until 25:99",
        "until 9999-12-31",
        "for 0 hours",
        "for ages",
        "on Fridays",
        "after 6pm",
        "today or until it is done",
    ],
)
def test_a_limit_that_is_not_understood_never_ends_a_hold(limit):
    [hold] = holds(f"Don't restart shop {limit}.")
    assert hold.until is None
    assert hold.unread in limit.lower()
    assert hold.unread


@pytest.mark.parametrize(
    "text", ["Don't restart shop, we deployed it today", "It runs until 6am, so don't restart shop"]
)
def test_a_time_in_the_reason_is_not_the_holds_end(text):
    assert [each.until for each in holds(text)] == [None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You can restart shop again.", [("lift", "shop")]),
        ("The migration is done, so it's fine to bounce shop now", [("lift", "shop")]),
        ("shop is no longer off limits", [("lift", "shop")]),
        ("Lift all holds", [("lift", "*")]),
        ("You can restart shop tomorrow", []),
        ("You can restart shop once it has drained", []),
        ("If it is done, lift the hold on shop", []),
        ("Mira said: you can restart shop again", []),
        ("Don't lift the hold on shop", []),
        ("Did you lift the hold on shop?", []),
        ("Can you mute the alerts for shop until 6am?", [("silence", "shop")]),
        ("Silence shop for 1h and ack it", [("silence", "shop"), ("acknowledge", "shop")]),
        ("Silence shop", []),
        ("Please pause yourself.", [("pause", "")]),
        ("Pause for an hour", []),
        ("Pause shop", []),
        ("Pause, reflect, and then go on", []),
        ("Workers read a message and acknowledge it", []),
    ],
)
def test_a_command_is_read_only_if_it_is_meant_for_now(text, expected):
    assert commands(text) == expected


@pytest.mark.parametrize(
    "command", ["lift the hold on shop", "silence shop for 1h", "ack", "pause"]
)
@pytest.mark.parametrize(
    "frame",
    [
        "Mira wrote: {}",
        "According to Mira, {}",
        "The runbook says:\nWait.\n{}",
        'Mira said "Fine. {}. Thanks."',
        "> Done. {}",
        "For example, {}",
        "Do not, I repeat, {}",
        "Don't go and {}",
        "Never do this: {}",
        "Do not:\n- {}",
        "Do not\n{}",
        "Don't restart db and {}",
        "{}, but not yet",
        "{}. Actually no, don't.",
        "{}. Scratch that.",
    ],
)
def test_a_command_that_is_reported_forbidden_or_taken_back_is_not_carried_out(frame, command):
    assert commands(f"All done, {command}")
    assert commands(frame.format(command)) == []


@pytest.mark.parametrize(
    "text",
    ["Lift all holds but shop", "Lift the holds on it", "Lift the hold on shop in namespace test"],
)
def test_a_lift_is_no_wider_than_it_was_said(text):
    found = instructions_in(text, "atlas", WEDNESDAY)
    assert not any(each.target for each in found.commands)
    assert not any("everything" in each.wording for each in found.unfollowed)


def test_an_order_in_the_same_sentence_as_a_hold_is_not_dropped_in_silence():
    for text in ("Restart web, but leave db alone", "Don't touch db, restart web instead."):
        [order] = instructions_in(text, "atlas", WEDNESDAY).unfollowed
        assert (order.kind, order.wording) == ("order", "restart web")


@pytest.mark.lengthy
def test_no_mixture_of_these_words_is_an_error_or_ends_in_the_past():
    chance, odd = (
        random.Random(0),
        "silence ack pause lift in namespace same it ? ( `*` 31 feb",
    )
    words = " ".join(f"{forbidding(n).text} {odd}" for n in range(200)).split()
    for _ in range(500):
        text = forbidding(chance.random()).text.split()
        for at in chance.choices(range(len(text)), k=chance.randint(1, 4)):
            text[at : at + chance.randint(0, 1)] = [chance.choice(words)]
        found = instructions_in(" ".join(text), "atlas", WEDNESDAY)
        ends = [each.until for each in found.prohibitions + found.commands if each.until]
        assert all(end > WEDNESDAY for end in ends), text


@pytest.mark.parametrize("kind", sorted(EXAMPLES.keys() - {"order"}))
def test_each_wording_that_replies_suggest_works_as_it_is_pasted(kind):
    text = f"\u201c{EXAMPLES[kind]}\u201d."
    assert holds(text) if kind == "hold" else commands(text)[0][0] == kind
