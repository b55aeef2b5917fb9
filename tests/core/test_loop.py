"""The loop, with the real services and with a log and stores held in memory."""

import asyncio

import pytest

from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.names import FOLDING_SERVICES
from noema_core.base.values import EPOCH
from noema_core.decider.state import State, Warned
from noema_core.events.approvals import ApprovalRequested
from noema_core.events.envelope import TooNew
from noema_core.runtime import eviction
from noema_core.runtime.log_source import StreamBehind
from noema_core.runtime.read_model import ReadModel
from noema_core.runtime.store import ROWS_PER_TURN, Selection
from noema_core.sandbox.adapters import MemoryLog, MemorySchema, MemoryStore
from noema_core.sandbox.virtual_time import virtual_clock
from noema_policy.decider import DECIDER as POLICY
from tests.support.deciding import contents
from tests.support.minds import MIND, UNATTENDED, WORKER, in_memory, running_minds, virtually


async def leave_work_open(minds):
    await minds.configure()
    for subject in ("atlas-fixed", "atlas-denied", "atlas-db", WORKER):
        await minds.alert(subject=subject)
    fixed, denied, _ = await minds.items("approvals")
    await minds.approve(fixed)
    await minds.deny(denied)
    await minds.wait("1s")


def states(minds):
    return {name: router.loop.model.states.get(MIND) for name, router in minds.routers.items()}


@pytest.mark.lengthy
@in_memory
async def test_an_idle_mind_is_evicted_and_loads_as_it_was_folded(minds):
    await leave_work_open(minds)
    # Until it has gone idle and its escalations are acknowledged, after which nothing is due.
    await minds.wait("11m")
    for incident in await minds.items("incidents", status="escalated"):
        await minds.acknowledge(incident)
    await minds.wait("1m")
    for name in FOLDING_SERVICES:
        await minds.ask(name, "settled", MIND)
    folded = {name: contents(state) for name, state in states(minds).items()}

    await minds.wait("15m")
    assert not any(states(minds).values())

    for name in FOLDING_SERVICES:
        await minds.ask(name, "settled", MIND)
    assert {name: contents(state) for name, state in states(minds).items()} == folded
    await minds.approve()
    assert minds.workers.restarts[WORKER] == 1


@in_memory
async def test_a_crowd_leaves_only_the_latest_minds_in_memory(minds, monkeypatch):
    monkeypatch.setattr(eviction, "MOST_KEPT", 2)
    await minds.configure()
    await minds.alert()
    await minds.wait("2m")
    for number in range(5):
        await minds.configure(f"mind-{number}")
        await minds.wait("1s")

    for router in minds.routers.values():
        assert router.loop.model.states.keys() == {"mind-3", "mind-4"}
    await minds.approve()
    await minds.wait("1m")
    assert minds.workers.restarts[WORKER] == 1


@pytest.mark.lengthy
@in_memory
async def test_a_read_model_that_is_dropped_refolds_to_the_same_rows_and_causes_nothing(minds):
    await leave_work_open(minds)
    stored, position = dict(minds.schemas), await minds.log.head()

    for name in FOLDING_SERVICES:
        await minds.crash(name)
        minds.schemas[name] = MemorySchema()
        minds.start(name)
    await minds.wait("1s")

    for name in FOLDING_SERVICES:
        assert minds.schemas[name].rows == stored[name].rows
    assert await minds.log.head() == position
    assert minds.workers.restarts == {"atlas-fixed": 1}


@pytest.mark.lengthy
@pytest.mark.parametrize("function", ["fold", "decide"])
@in_memory
async def test_a_decider_that_raises_quarantines_one_mind_until_it_is_resumed(
    minds, monkeypatch, function
):
    sound = getattr(POLICY, function)

    def faulty(state, *arguments):
        result = sound(state, *arguments)
        if state.mind == MIND and state.requests:
            raise ValueError("what somebody wrote")
        return result

    monkeypatch.setattr(POLICY, function, faulty)
    for mind in (MIND, "borealis"):
        await minds.configure(mind, **UNATTENDED)
        await minds.alert(mind=mind, subject=f"atlas-of-{mind}")
    await minds.wait("1s")
    await minds.crash("policy")
    minds.start("policy")

    assert minds.workers.restarts == {"atlas-of-borealis": 1}
    with pytest.raises(Refusal, match=r"quarantined in policy at position \d+: ValueError") as told:
        await minds.ask("policy", "settled", MIND)
    assert "somebody" not in told.value.detail

    await minds.resume()
    assert list((await minds.ask("policy", "ready", ""))["quarantined"]) == [MIND]
    monkeypatch.undo()
    await minds.resume()
    assert minds.workers.restarts == {"atlas-of-borealis": 1, "atlas-of-atlas": 1}


@in_memory
async def test_an_append_whose_acknowledgement_is_lost_is_known_by_its_attempt_id(minds):
    await minds.configure(**UNATTENDED)
    append = minds.log.append

    async def unacknowledged(mind, service, *rest):
        position = await append(mind, service, *rest)
        if service != "gateway":
            raise Unavailable("NATS did not answer")
        return position

    minds.log.append = unacknowledged
    await minds.alert()
    await minds.wait("5m")

    assert minds.workers.restarts == {WORKER: 1}
    assert await minds.statuses("executions") == ["executed", "executed"]


@in_memory
async def test_a_message_that_is_no_commit_does_not_stop_the_service_whose_subject_it_is_on(minds):
    await minds.configure()
    await minds.log.append(MIND, "policy", b"a stray reply", None, None)
    await minds.alert()
    assert len(await minds.events(ApprovalRequested)) == 1


@in_memory
async def test_a_mind_is_not_settled_while_it_verifies(minds):
    minds.workers.restart_helps = False
    await minds.configure(**UNATTENDED)
    await minds.alert()
    assert not minds.routers["volition"].loop.is_settled(MIND)

    await minds.wait("61s")
    assert all(router.loop.is_settled(MIND) for router in minds.routers.values())


async def assert_each_service_stops(minds, error):
    await minds.wait("1s")
    for name in FOLDING_SERVICES:
        with pytest.raises(ExceptionGroup) as stopped:
            await minds.crash(name)
        assert stopped.group_contains(error)


@virtually
async def test_a_service_stops_before_an_event_that_is_too_new_for_it():
    async with running_minds() as minds:
        await minds.configure()
        position, last = await minds.log.head(), minds.log.messages[-1]
        newer = last.data.replace(b'"version":', b'"version":9')
        await minds.log.append(MIND, last.subject.split(".")[-1], newer, "attempt", None)

        await assert_each_service_stops(minds, TooNew)
        assert all(schema.position <= position for schema in minds.schemas.values())


@virtually
async def test_a_service_stops_if_the_log_is_behind_its_cursor():
    async with running_minds() as minds:
        await minds.configure()
        await minds.wait("1s")
        minds.log.messages.pop()
        for name in FOLDING_SERVICES:
            await minds.crash(name)
            minds.start(name)

        await assert_each_service_stops(minds, StreamBehind)


@in_memory
async def test_a_decision_that_cannot_be_encoded_quarantines_its_mind_alone(minds, monkeypatch):
    sound = POLICY.decide

    def faulty(state, *arguments):
        events = sound(state, *arguments)
        for event in events if state.mind == MIND else ():
            event.metadata = {"too large for JSON here": 2**70}
        return events

    with monkeypatch.context() as changed:
        changed.setattr(POLICY, "decide", faulty)
        for mind in (MIND, "borealis"):
            await minds.configure(mind, **UNATTENDED)
            await minds.alert(mind=mind, subject=f"atlas-of-{mind}")

    assert minds.workers.restarts == {"atlas-of-borealis": 1}
    assert "cannot be encoded" in minds.routers["policy"].loop.fault(MIND)
    await minds.resume()


@pytest.mark.parametrize(("commits_a_step", "writes"), [(1, 8), (50, 2)])
@virtually
async def test_a_busy_read_model_is_written_less_often_but_at_once_for_a_read(
    commits_a_step, writes
):
    schema, stored = MemorySchema(), set()
    model = ReadModel(MemoryStore(schema), State)
    await model.open(MemoryLog().head)
    writing = asyncio.create_task(model.run())
    for _ in range(61):
        model.advance(model.position + commits_a_step)
        await asyncio.sleep(0.077)
        stored.add(schema.position)
    assert len(stored - {0}) == writes

    asked_at = virtual_clock()
    await model.flush()
    assert (schema.position, virtual_clock()) == (model.position, asked_at)
    writing.cancel()


@virtually
async def test_the_fold_goes_on_during_a_large_write_and_changes_nothing_in_it():
    schema = MemorySchema()
    model = ReadModel(MemoryStore(schema), State)
    await model.open(MemoryLog().head)
    await model.load([MIND])
    warned = model.states[MIND].warned
    for number in range(10 * ROWS_PER_TURN):
        warned.put(Warned(id=str(number), at=EPOCH))
    model.set_status(MIND, None)
    model.advance(1)
    writing, turns = asyncio.create_task(model.run()), 0
    flushed = asyncio.create_task(model.flush())
    while not schema.position:
        await asyncio.sleep(0)
        if (turns := turns + 1) == 8:
            warned.clear()
    await flushed

    assert (turns > 8, len(schema.rows[MIND])) == (True, 10 * ROWS_PER_TURN)
    writing.cancel()


@virtually
async def test_a_read_waits_out_a_start_from_an_earlier_cursor():
    schema = MemorySchema()
    model = ReadModel(MemoryStore(schema), State)
    await model.open(MemoryLog().head)
    model.advance(5)
    reading = asyncio.create_task(model.select(Selection("profile", None)))
    await asyncio.sleep(1)

    await model.open(MemoryLog().head)
    writing = asyncio.create_task(model.run())
    await asyncio.sleep(1)
    assert not reading.done()

    model.advance(5)
    await reading
    assert schema.position == 5
    writing.cancel()
