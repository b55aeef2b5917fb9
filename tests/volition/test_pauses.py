"""A paused mind does nothing, and people still hear of what it knows to be firing."""

import pytest

from noema_core.events.commitments import IncidentEscalated
from noema_core.events.execution import ToolOutcomeUnknown
from noema_core.events.intentions import IntentionCorrected
from tests.support.minds import OPERATOR, UNATTENDED, WORKER, in_memory
from tests.volition.test_plans import RESTART, on_call_with, reasons


async def escalated(minds):
    await minds.configure()
    await minds.alert()
    await minds.deny()


@in_memory
async def test_reminders_go_on_until_they_are_acknowledged(minds):
    await escalated(minds)
    await minds.pause()

    await minds.wait("50m")
    assert "reminder 2" in (await minds.items("notices"))[-1]["text"]

    await minds.acknowledge(await minds.only("incidents"))
    await minds.wait("1d")
    assert len(await minds.events(IncidentEscalated)) == 3


@pytest.mark.parametrize("status", ["disabled", "archived"])
@in_memory
async def test_a_mind_that_is_turned_off_sends_none(minds, status):
    await escalated(minds)
    await minds.configure(status=status)
    await minds.wait("1d")

    assert len(await minds.events(IncidentEscalated)) == 1


@in_memory
async def test_an_incident_that_the_pause_holds_up_is_escalated_and_goes_on_afterwards(minds):
    await on_call_with(minds, {"wait": "1m"}, RESTART, sections={})
    await minds.pause()
    await minds.wait("12m")
    assert await reasons(minds) == ["the mind is paused"]

    await minds.resume()
    await minds.wait("20m")
    assert (await reasons(minds))[1:] == ["it has stalled, waiting for an approval"]


@in_memory
async def test_an_alert_whose_silence_ends_in_a_pause_is_told_and_fixed_afterwards(minds):
    await minds.configure(**UNATTENDED)
    await minds.silence()
    await minds.alert()
    await minds.pause()
    await minds.wait("62m")
    assert (await reasons(minds), minds.workers.restarts) == (["the mind is paused"], {})

    await minds.resume()
    assert minds.workers.restarts == {WORKER: 1}


@pytest.mark.parametrize("ending", ["resolved", "silenced"])
@in_memory
async def test_nobody_is_reminded_of_what_ended_while_its_check_waited(minds, ending):
    minds.workers.restart_takes_s = 5
    await minds.configure(**UNATTENDED)
    await minds.alert()
    await minds.pause()
    await minds.wait("10s")

    await (minds.alert("resolved") if ending == "resolved" else minds.silence(lasts="4h"))
    await minds.wait("3h")

    assert (await reasons(minds), minds.workers.restarts) == ([], {WORKER: 1})


@in_memory
async def test_a_write_that_outlives_its_intention_is_told_of_once(minds):
    minds.workers.restart_takes_s = 10_000
    await minds.configure(**UNATTENDED)
    await minds.alert()
    [intention] = await minds.items("intentions")
    await minds.tell(
        IntentionCorrected(intention_id=intention["id"], action="abandon", by=OPERATOR)
    )
    await minds.configure(**UNATTENDED, status="disabled")
    await minds.wait("30m")

    assert len(await minds.events(ToolOutcomeUnknown)) == 2
    assert [each["origin"] for each in await minds.items("incidents")].count("request") == 1
