import pytest

from noema_core.events.execution import OutcomeReported, ToolExecuted
from noema_core.events.system import CommandRefused
from noema_executor.decider import DECIDER
from tests.support.authority import invoked
from tests.support.deciding import Scene, contents
from tests.support.minds import OPERATOR, UNATTENDED, WORKER, in_memory


async def slow_restart(minds):
    minds.workers.restart_takes_s = 60
    await minds.configure(**UNATTENDED)
    await minds.tell(invoked())
    id = (await minds.only("executions"))["id"]
    return OutcomeReported(execution_id=id, outcome="failed", note="I looked.", by=OPERATOR)


@pytest.mark.parametrize("outcome", ["executed", "failed"])
@in_memory
async def test_an_operators_word_settles_an_unknown_outcome_and_stands(minds, outcome):
    report = (await slow_restart(minds)).but(outcome=outcome)
    await minds.wait("31s")
    assert await minds.statuses("executions") == ["outcome_unknown"]

    await minds.tell(report, report)
    await minds.wait("5m")

    execution = await minds.only("executions")
    assert (execution["status"], execution["settled_by"]) == (outcome, OPERATOR.name)
    assert [each.status for each in await minds.payloads(CommandRefused)] == [409]
    assert minds.workers.restarts == {WORKER: 1}
    why = await minds.ask("snapshot", "why", "atlas", id=execution["id"])
    assert f"says {OPERATOR.name}: I looked." in why["chain"][0]["summary"]


@in_memory
async def test_an_action_that_is_still_running_cannot_be_settled(minds):
    await minds.tell(await slow_restart(minds))

    assert [each.status for each in await minds.payloads(CommandRefused)] == [409]
    assert await minds.statuses("executions") == ["started"]


def test_a_result_for_an_execution_that_has_ended_changes_nothing():
    late = ToolExecuted(
        execution_id="run", request_id="request", capability="c", target="", output={}, trust="low"
    )
    state = Scene(DECIDER).given(late).state
    assert contents(state)["execution"] == []
