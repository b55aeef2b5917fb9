"""After a restore, work from before it may be done already. Its writes all ask for approval."""

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.envelope import Event
from noema_core.events.intentions import IntentionAbandoned
from noema_core.events.restoring import MindRestored
from noema_core.events.wants import WantClosed, WantCreated
from noema_volition.decider.intentions.records import Doubt
from noema_volition.decider.plans.records import Plan
from noema_volition.decider.state import Volition

rules = Rules[Volition]()


@rules.on(MindRestored)
def _doubt(state: Volition, event: Event[MindRestored]) -> None:
    due = (each for each in state.commitments if each.next_due_at and each.next_due_at <= event.at)
    for each in (*state.wants, *state.goals, *state.alarms.find("owed"), *due):
        state.doubts.put(Doubt(id=each.id))
    for correlation_id in event.payload.unfinished:
        state.doubts.put(Doubt(id=correlation_id))
    for plan in state.plans:
        if plan.run.awaits_answer and plan.remaining[0].kind != "request_capability":
            _let_go_of_request(state, plan, event)


def _let_go_of_request(state: Volition, plan: Plan, event: Event[MindRestored]) -> None:
    if plan.run.news == "authorised" and (write := state.writes.get(plan.run.request_id)):
        # The executor says that its outcome is unknown, and the plan goes on from that.
        state.writes.update(write.id, at=write.at or event.at)
        return
    state.plans.update(plan.id, run=plan.run.but(request_id=None, news=None))
    for subordinate in state.intentions.find(plan.intention_id):
        state.doubts.put(Doubt(id=subordinate.id, voided_by=event.cause))


@rules.step_even_if_paused
def _stop_awaiting_approval(turn: Turn[Volition]) -> None:
    for doubt in turn.each(turn.state.doubts.find("voided")):
        if doubt.id in turn.state.intentions:
            turn.because(doubt.voided_by)
            turn.emit(IntentionAbandoned(intention_id=doubt.id, reason="a restore voided it"))


@rules.on(WantCreated)
def _pass_on(state: Volition, event: Event[WantCreated]) -> None:
    if not state.doubts or (want := state.wants.get(event.id)) is None:
        return
    incident = state.incidents.get(want.incident_id)
    alarm_ids = incident.belief_ids if incident else ()
    grounds = (event.correlation_id, want.goal_id, want.commitment_id, *alarm_ids)
    if any(id in state.doubts for id in grounds):
        state.doubts.put(Doubt(id=want.id))
    # The next time that these come due is new.
    state.doubts.remove(want.commitment_id)
    for id in alarm_ids:
        if not ((alarm := state.alarms.get(id)) and alarm.owed):
            state.doubts.remove(id)


@rules.on(WantClosed, IntentionAbandoned)
def _over(state: Volition, event: Event[WantClosed | IntentionAbandoned]) -> None:
    state.doubts.remove(event.record_id)
