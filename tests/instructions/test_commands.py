import pytest

from noema_core.domain.instructions import NOT_DONE
from noema_core.events.assertions import ObservationRead
from tests.support.minds import UNATTENDED, WORKER, in_memory

URL = "https://hooks.example/a"
ORDERS = {
    "Check shop.": ("service.status", {"service": "shop"}),
    "Reboot shop.": ("service.restart", {"service": "shop"}),
    "Roll back shop.": ("service.rollback", {"service": "shop"}),
    "Rollback shop to revision 3": ("service.rollback", {"service": "shop", "revision": 3}),
    "Roll shop back to 2.4.0.": ("service.rollback", {"service": "shop", "to_version": "2.4.0"}),
    "Scale shop to 5 replicas.": (
        "service.scale",
        {"service": "shop", "replicas": 5, "max_replicas": 5},
    ),
    "Scale shop down by 2, to at most 8.": (
        "service.scale",
        {"service": "shop", "by": -2, "max_replicas": 8},
    ),
    "Evict pod db-0 in namespace shop.": ("pod.evict", {"pod": "db-0", "namespace": "shop"}),
    "Cordon node-1.": ("node.cordon", {"node": "node-1"}),
    "Uncordon node n1.": ("node.uncordon", {"node": "n1"}),
    "Check pod db-0.": ("pod.status", {"pod": "db-0"}),
    "Show the status of node n1.": ("node.status", {"node": "n1"}),
    "Show the logs of shop.": ("logs.query", {"service": "shop"}),
    "Show the log patterns of shop.": ("logs.patterns", {"service": "shop"}),
    "Query metrics `up`": ("metrics.query", {"query": "up"}),
    "Show me the metrics of shop.": ("metrics.range", {"service": "shop"}),
    "Inspect shop.": ("kubernetes.inspect", {"service": "shop"}),
    "Inspect node n1.": ("kubernetes.inspect", {"service": "n1", "kind": "node"}),
    "Check disk.": ("host.disk.usage", {}),
    "Check memory.": ("host.memory.status", {}),
    f"Fetch {URL}": ("http.fetch", {"url": URL}),
    f'Post `{{"a": 1}}` to {URL}.': ("http.post", {"url": URL, "json": {"a": 1}}),
    "Tell the team that all is well": ("notify.send", {"text": "all is well"}),
}


async def tell(minds, text, actor="dana", trust="operator", **more):
    return (await minds.say(text, actor, trust=trust, **more))["text"]


@pytest.mark.lengthy
@in_memory
async def test_every_built_in_capability_can_be_ordered_in_words(minds):
    await minds.configure(policies=[{"effect": "DENY"}])
    for text in ORDERS:
        await tell(minds, text)
    reads = await minds.payloads(ObservationRead)
    orders = [[(each.capability, each.parameters) for each in read.orders] for read in reads]
    assert dict(zip(ORDERS, orders, strict=True)) == {k: [v] for k, v in ORDERS.items()}


@pytest.mark.parametrize(("count", "followed"), [(10, 10), (11, 0), (30, 0)])
@in_memory
async def test_too_many_orders_are_refused_whole_and_the_reply_says_so(minds, count, followed):
    await minds.configure(policies=[{"effect": "DENY"}])
    reply = await tell(minds, "\n".join(f"Restart shop-{number}." for number in range(count)))

    (read,) = await minds.payloads(ObservationRead)
    assert len(read.orders) == followed
    assert (f"{NOT_DONE['order']}: that is more than I take" in reply) == (not followed)


@in_memory
async def test_a_silence_is_made_and_ended_in_the_speakers_name(minds):
    await minds.configure(**UNATTENDED)
    assert "until Mon 2030-01-07 14:00 UTC" in await tell(minds, f"Mute {WORKER} for 2 hours.")
    await minds.alert()
    silence = await minds.only("silences")
    assert (silence["subject"], silence["by"], minds.workers.restarts) == (WORKER, "dana", {})

    await tell(minds, f"Unmute {WORKER}")

    assert await minds.statuses("silences") == ["revoked"]
    assert NOT_DONE["silence"] in await tell(minds, f"Mute {WORKER} for 100 days.")


@in_memory
async def test_a_silence_may_name_one_alert(minds):
    await minds.configure()
    await minds.alert(alertname="DiskFull")
    await minds.alert()
    await tell(minds, f"Silence the DiskFull alert on {WORKER} for 1h")
    assert (await minds.only("silences"))["silenced"] == [f"DiskFull is firing for {WORKER}"]


@in_memory
async def test_an_acknowledgement_needs_a_plain_target_and_takes_nothing_over(minds):
    await minds.configure()
    await minds.alert()
    await minds.alert(subject="atlas-api")
    first, _ = await minds.items("incidents")

    assert "several incidents" in await tell(minds, "ack")
    await tell(minds, "ack", about=(first["id"],))
    await tell(minds, "Acknowledge the atlas-api incident.", "eve")
    assert "someone else has it" in await tell(minds, "ack atlas-api")

    assert [each["acknowledged_by"] for each in await minds.items("incidents")] == ["dana", "eve"]


@in_memory
async def test_a_message_can_pause_and_cannot_resume(minds):
    await minds.configure(**UNATTENDED)
    assert "I am paused" in await tell(minds, "Pause.")
    assert "noema resume atlas" in await tell(minds, "Resume.")
    await minds.alert()
    assert not minds.workers.restarts

    await minds.resume()

    assert minds.workers.restarts == {WORKER: 1}


@in_memory
async def test_a_user_is_told_that_it_takes_an_operator(minds):
    await minds.configure()
    await minds.alert()
    for text in ("Pause.", "ack", f"Silence {WORKER} for 1h", f"Silence {WORKER}"):
        assert "takes the role operator" in await tell(minds, text, trust="user")
    await tell(minds, "yes", trust="user")

    assert await minds.items("silences") == await minds.items("activity") == []


@pytest.mark.parametrize(
    ("text", "offer", "view"),
    [
        (f"Make {WORKER} shut up for 2 hours", f"Silence {WORKER} for 2 hours", "silences"),
        (f"Turn {WORKER} off and on again", f"Restart {WORKER}", "intentions"),
        (f"{WORKER} is sacred tonight", f"Leave {WORKER} alone tonight", "commitments"),
        (f"I am looking into {WORKER}", f"Acknowledge {WORKER}", "activity"),
        ("Take a break", "Pause", "activity"),
    ],
)
@in_memory
async def test_what_is_matched_only_by_meaning_waits_for_a_yes(minds, text, offer, view):
    await minds.configure(responsibilities=[])
    await minds.alert()
    before = len(await minds.items(view))

    assert f"\u201c{offer}\u201d, say yes" in await tell(minds, text)
    assert len(await minds.items(view)) == before
    await tell(minds, "yes")

    assert len(await minds.items(view)) > before


@in_memory
async def test_a_lift_that_is_matched_only_by_meaning_waits_for_a_yes(minds):
    await minds.configure()
    await tell(minds, f"Leave {WORKER} alone.")

    assert NOT_DONE["lift"] in await tell(minds, f"Forget what I said about {WORKER}.")
    assert await minds.statuses("commitments", kind="promise") == ["active"]
    await tell(minds, "yes")

    assert await minds.statuses("commitments", kind="promise") == ["revoked"]


@pytest.mark.parametrize(
    "text",
    [
        f"Do not do any of these:\n- restart {WORKER}",
        f"Please do not ever\nrestart {WORKER}",
        f"The runbook says:\nRestart {WORKER}.",
        f"Restart {WORKER}. No wait, don't.",
        f"Leave db alone.\n> Done. Restart {WORKER}.",
    ],
)
@in_memory
async def test_an_order_that_is_forbidden_reported_or_taken_back_is_not_followed(minds, text):
    await minds.configure(**UNATTENDED)
    await tell(minds, text)
    assert await minds.items("intentions") == []


@in_memory
async def test_a_forbidden_command_is_not_offered_for_a_yes(minds):
    await minds.configure()
    await tell(minds, f"Leave {WORKER} alone.")
    for text in (f"Don't lift the hold on {WORKER}.", f"Never silence {WORKER}."):
        reply = await tell(minds, text)
        assert NOT_DONE["hold"] in reply
        assert "say yes" not in reply
        await tell(minds, "Correct.")

    assert await minds.statuses("commitments", kind="promise") == ["active"]
    assert await minds.items("silences") == []


@pytest.mark.parametrize(
    ("between", "answer", "made"),
    [
        (None, {}, 1),
        (None, {"actor": "eve"}, 0),
        (None, {"conversation": "elsewhere"}, 0),
        (None, {"trust": "user"}, 0),
        ("11m", {}, 0),
        ("No, wait.", {}, 0),
    ],
)
@in_memory
async def test_only_the_speakers_next_message_confirms_and_only_once(minds, between, answer, made):
    await minds.configure()
    assert f"Silence {WORKER} for 1 hour\u201d, say yes" in await tell(minds, f"Silence {WORKER}")
    if between:
        await (minds.wait(between) if between[0].isdigit() else tell(minds, between))

    for _ in range(2):
        await tell(minds, "Yes, please.", **answer)

    assert len(await minds.items("silences")) == made
