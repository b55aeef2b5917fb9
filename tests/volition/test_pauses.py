"""A paused mind does nothing, and people still hear of what it knows to be firing."""

import pytest

from noema_core.events.commitments import IncidentEscalated
from tests.support.minds import UNATTENDED, WORKER, in_memory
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
