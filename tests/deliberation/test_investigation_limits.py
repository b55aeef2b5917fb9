"""A model's investigation in a storm, and when its outage changes under it."""

import re
from datetime import timedelta

import pytest

from noema_core.events.deliberation import ModelCalled
from noema_core.events.model_investigations import (
    DiagnosisWanted,
    ModelConcluded,
    ModelInvestigationEnded,
)
from noema_core.events.outages import OutageMergeRequested, OutageSplitRequested
from noema_core.events.perception import ObservationReceived
from noema_core.sandbox.virtual_time import run_virtually, virtual_clock
from tests.deliberation.test_investigating import in_a_shop, items, step
from tests.limits.test_storms import FEW, MANY, Storm, costs
from tests.support.minds import OPERATOR, WORKER, alerted, keep_workers_up
from tests.support.models import Model, minds_with, plan, with_a_model
from tests.support.pasts import fork, places_of, redact
from tests.support.shortcuts import checked_shortcuts

pytestmark = pytest.mark.slow
RESTART = step("service.restart", service="checkout")
AT_ONCE = {"configuration": {"investigation_retries": 0}}
CONSULTING = {"models": {"plan": "small"}, "responsibilities": [keep_workers_up(runbook=[])]}


async def under_way(minds, model, *subjects):
    """The model is about to blame checkout, and to propose its restart."""

    def answer(request):
        cites = re.findall(r"^(\d+)\. .*checkout", request.user, re.MULTILINE)[:1]
        return plan(RESTART, conclusion="A zebrafish did it.", cause="checkout", cites=cites)

    model.takes_s, model.otherwise = 40, answer
    await minds.on_call(**AT_ONCE)
    for subject in subjects or ["checkout"]:
        await minds.alert(subject=subject, severity="critical")
    await minds.wait("35s")
    assert model.requests
    assert await minds.events(ModelCalled) == []


async def clear(minds):
    await minds.alert("resolved", subject="checkout", severity="critical")


async def silence(minds):
    await minds.silence("checkout")


async def erase(minds):
    await redact(minds, target_id=(await minds.events(ObservationReceived))[0].id)


async def pause(minds):
    await minds.pause()


async def nothing(minds):
    pass


@pytest.mark.parametrize("change", [nothing, clear, silence, erase, pause])
@in_a_shop
async def test_an_answer_that_comes_too_late_reaches_nobody(minds, model, change):
    await under_way(minds, model)
    with checked_shortcuts():
        await change(minds)
        await minds.wait("10m")

    heard = len(await minds.events(ModelConcluded)), len(await minds.items("approvals"))
    assert (heard, len(model.requests)) == ((change is nothing,) * 2, 1)
    if change is pause:
        await clear(minds)
        await minds.resume()
        await minds.wait("10m")
        assert (await minds.items("approvals"), len(model.requests)) == ([], 1)


@in_a_shop
async def test_redacting_the_alert_erases_what_the_model_said_of_it(minds, model):
    await under_way(minds, model, "checkout", "frontend")
    await minds.wait("2h")
    assert {"model_concluded", "notice_composed"} <= await places_of(minds, "zebrafish")

    await erase(minds)
    await minds.wait("4h")

    assert (await places_of(minds, "zebrafish"), len(model.requests)) == (set(), 1)


@in_a_shop
async def test_an_answer_about_an_outage_that_has_been_split_is_dropped(minds, model):
    await under_way(minds, model, "checkout", "frontend")
    outage, [checkout, _] = await minds.only("outages"), await minds.items("incidents")
    model.script(plan())
    with checked_shortcuts():
        split = {"outage_id": outage["id"], "incident_ids": [checkout["id"]]}
        await minds.tell(OutageSplitRequested(**split, by=OPERATOR))
        await minds.wait("5m")

    assert (await minds.payloads(ModelInvestigationEnded))[0].reason == "the outage was split"
    assert (await minds.events(ModelConcluded), await minds.items("approvals")) == ([], [])


@in_a_shop
async def test_outages_that_are_merged_meanwhile_get_one_conclusion_and_one_fix(minds, model):
    await under_way(minds, model, "checkout", "mail")
    checkout, mail = await minds.items("outages")
    with checked_shortcuts():
        merge = OutageMergeRequested(outage_id=checkout["id"], other_id=mail["id"], by=OPERATOR)
        await minds.tell(merge)
        await minds.wait("5m")

    assert [e.outage_id for e in await minds.payloads(ModelConcluded)] == [checkout["id"]]
    assert await minds.statuses("approvals") == ["pending"]


@in_a_shop
async def test_a_fork_does_not_make_its_parents_call_again(minds, model):
    await under_way(minds, model)
    await fork(minds, "twin")
    await minds.alert(subject="mail", mind="twin")
    await minds.wait("10m")
    assert len(model.requests) == 1


@in_a_shop
async def test_its_fix_is_asked_in_an_update_of_the_page_and_starts_no_chain_again(minds, model):
    model.script(plan(RESTART))
    chain = [{"route": "default"}, {"route": "payments", "after": "10m"}]
    await minds.on_call(escalation=chain)
    await minds.trouble()
    page, question = items(minds.webhooks)
    assert (question["kind"], question["stage"]) == ("approval", "update")
    assert [question[e] == page[e] for e in ("outage_id", "incident_id")] == [True, True]

    await minds.wait("8m")
    assert [each.webhook for each in minds.webhooks.posts] == ["default", "default", "payments"]


@pytest.mark.parametrize("taken", [0, 1])
@in_a_shop
async def test_nobody_is_asked_about_its_fix_once_any_incident_is_taken(minds, model, taken):
    await under_way(minds, model, "checkout", "frontend")
    await minds.acknowledge((await minds.items("incidents"))[taken])
    before = len(items(minds.webhooks))
    await minds.wait("5m")

    assert await minds.items("approvals") == []
    assert "from a language model" in items(minds.webhooks)[before:][0]["text"]


@with_a_model
async def test_it_is_asked_for_a_fix_as_soon_as_a_freeze_is_lifted(minds, model):
    freeze = {"name": "freeze", "kind": "operator_instruction", "polarity": "refrain"}
    model.otherwise = plan()
    await minds.configure(**CONSULTING, commitments=[])
    await minds.commit(
        **freeze, match={"access": "write"}, expires_at=virtual_clock() + timedelta(minutes=10)
    )
    with checked_shortcuts():
        await minds.alert(subject=WORKER)
        await minds.wait("11m")
    asked = await minds.payloads(DiagnosisWanted)
    assert [bool(each.choices.writes) for each in asked] == [False, True]


@with_a_model
async def test_a_storm_gets_few_calls_and_leaves_some_for_a_critical_alert(minds, model):
    model.otherwise = plan()
    await minds.configure(**CONSULTING)
    await minds.tell(*(alerted(subject=f"atlas-{n}", severity="warning") for n in range(25)))
    await minds.wait("1m")
    assert len(model.requests) == 10

    await minds.alert(subject="atlas-pay", severity="critical")
    assert "atlas-pay" in model.requests[10].user
    await minds.wait("3h")
    assert len(model.requests) == 11


def test_an_alert_costs_no_more_when_more_wait_for_the_model(monkeypatch):
    model = Model()
    model.otherwise = plan()
    monkeypatch.setattr("tests.limits.test_storms.running_minds", lambda: minds_with(model))
    for few, many in zip(*run_virtually(costs(Storm(**CONSULTING))), strict=True):
        assert many["records visited"] - few["records visited"] < 2 * (MANY - FEW)
    assert len(model.requests) == 10
