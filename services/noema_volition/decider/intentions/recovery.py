"""An order to mend a service has nothing left to do if the service recovers by itself."""

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.beliefs import BeliefSuperseded, reading_predicate
from noema_core.events.envelope import Event
from noema_core.normal_forms import normal_name
from noema_volition.decider.intentions import lifecycle
from noema_volition.decider.intentions.records import Intention
from noema_volition.decider.state import Volition
from noema_volition.decider.wants.records import KnownBelief

# One that is only requested may have been allowed and started, unheard of as yet.
_UNSTARTED = (None, "asking", "expired")

rules = Rules[Volition]()


def _is_met_by(state: Volition, intention: Intention, reading: KnownBelief) -> bool:
    plan, want = state.plans.get(intention.plan_id), state.wants.get(intention.want_id)
    if not (plan and want and want.origin == "request" and plan.run.news in _UNSTARTED):
        return False
    match plan.remaining:
        case (write, check) if write.kind == "capability" and (expected := check.expectation):
            name = normal_name(check.target.rpartition("/")[2])
            return (
                (expected.field, expected.equals) == ("healthy", True)
                and (reading.subject, reading.value) == (name, "healthy")
                and reading_predicate(check.capability, check.target) in reading.predicates
            )
    return False


def _recovered(state: Volition, event: Event[BeliefSuperseded]) -> list[Intention]:
    """It takes a change, since to restart a service that was healthy all along has another aim."""
    reading = state.beliefs.get(event.payload.by_belief_id)
    linked = state.intentions.find(("belief", event.payload.belief_id))
    return [each for each in linked if reading and _is_met_by(state, each, reading)]


@rules.handles(BeliefSuperseded, when=lambda s, e: bool(_recovered(s, e)), while_paused=True)
def _fulfil_without_acting(turn: Turn[Volition], event: Event[BeliefSuperseded]) -> None:
    for intention in _recovered(turn.state, event):
        lifecycle.fulfil(turn, intention, "the outcome holds already", [event.payload.by_belief_id])
