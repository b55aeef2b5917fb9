"""The latest samples are kept outside the log, which gets only those that something rests on."""

import pytest

from noema_cognition import samples
from noema_core.events.perception import MetricsReceived, Sample
from noema_core.hosting.queries import Page
from noema_core.sandbox.virtual_time import virtual_clock
from tests.knowing.test_foresight import FEW_ERRORS, predict
from tests.support.minds import MIND, MONITOR, OPERATOR, in_memory
from tests.support.pasts import fork


def errors(value, service="checkout", **labels):
    labels |= {"service": service}
    return Sample(metric="errors", labels=labels, value=value, at=virtual_clock())


async def shown(minds, mind=MIND):
    return {e["labels"]["service"]: e["value"] for e in await minds.items("metrics", mind)}


@in_memory
async def test_samples_that_nothing_rests_on_add_no_commit_and_outlive_a_restart(minds):
    await minds.configure()
    before = len(minds.log.messages)
    for value in range(20):
        await minds.export(*(errors(value, f"job-{number}") for number in range(20)))
        await minds.wait("15s")
    await minds.crash("cognition")
    minds.start("cognition")
    assert await shown(minds) == {f"job-{number}": 19 for number in range(20)}
    assert len(minds.log.messages) == before


@pytest.mark.parametrize(
    ("last", "logged", "status"), [(1, [9, 1], "confirmed"), (7, [9], "refuted")]
)
@in_memory
async def test_a_prediction_has_at_most_two_samples_logged(minds, last, logged, status):
    await minds.configure()
    await predict(minds, FEW_ERRORS)
    for value in (9, 8, 7, last, last):
        await minds.export(errors(0, "billing"), errors(9, pod="a"), errors(value, pod="b"))
        await minds.wait("15s")
    minds.schemas["cognition"].latest.lose()
    await minds.wait("5m")
    kept = [each for sent in await minds.payloads(MetricsReceived) for each in sent.samples]
    assert ([each.value for each in kept], await minds.statuses("predictions")) == (
        logged,
        [status],
    )


@in_memory
async def test_a_late_sample_changes_nothing(minds):
    await minds.configure()
    await predict(minds, FEW_ERRORS)
    late = errors(1)
    await minds.wait("15s")
    await minds.export(errors(9))
    await minds.export(late)
    assert (await shown(minds), await minds.statuses("predictions")) == ({"checkout": 9}, ["open"])


@in_memory
async def test_a_full_store_takes_a_new_series_only_in_place_of_an_idle_one(minds, monkeypatch):
    monkeypatch.setattr(samples, "MAX_SERIES", 2)
    await minds.configure()
    await minds.export(errors(1, "a"), errors(1, "b"))
    await predict(minds, FEW_ERRORS)
    kept = await minds.export(errors(2, "a"), errors(2))
    assert (kept.left_out, "a mind holds at most" in kept.cause) == (1, True)
    assert await minds.statuses("predictions") == ["confirmed"]

    await minds.wait("15m")
    assert (await minds.export(errors(3, "a"), errors(3, "c"), errors(3, "d"))).left_out == 1
    assert await shown(minds) == {"a": 3, "c": 3, "checkout": 2}


@pytest.mark.parametrize("order", ["oldest", "newest"])
@in_memory
async def test_logged_and_stored_samples_are_one_list(minds, order):
    await minds.configure()
    await minds.tell(MetricsReceived(by=MONITOR, samples=[errors(1, each) for each in "abc"]))
    await minds.export(*(errors(2, each) for each in "cde"))
    await fork(minds, "twin")

    page, items = Page(view="metrics", limit=2, order=order), []
    for more in (True, True, False):
        answer = await minds.ask("cognition", page.wire_name, MIND, **page.arguments())
        items, page = items + answer["items"], page.but(after=answer["next"])
        assert bool(answer["next"]) == more
    listed = sorted((each["labels"]["service"], each["value"]) for each in items)
    assert listed == [("a", 1), ("b", 1), ("c", 2), ("d", 2), ("e", 2)]
    assert await minds.items("metrics", metric="other") == []
    assert await shown(minds, "twin") == {"a": 1, "b": 1, "c": 1}


@in_memory
async def test_the_redaction_of_an_actor_drops_what_they_sent(minds):
    await minds.configure()
    await minds.export(errors(1, "a"), by=OPERATOR)
    await minds.export(errors(1, "b"))
    aim = {"kind": "actor", "terms": [OPERATOR.name.upper()], "dry_run": False}
    assert await minds.ask("cognition", "erase_samples", MIND, **aim) == 1
    assert await shown(minds) == {"b": 1}
