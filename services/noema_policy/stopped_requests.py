"""The requests that a mind never made, because it knew that policy would deny them."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

from noema_core.decider.global_state import GlobalState
from noema_core.decider.plan_drafting import steps_of
from noema_core.decider.plan_validation import InvalidPlan
from noema_core.events.envelope import Event
from noema_core.events.intentions import FormationDecided
from noema_core.events.wants import WantClosed, WantCreated
from noema_core.hosting.query_router import Past
from noema_core.runtime.replay import Step
from noema_policy.decider import DECIDER
from noema_policy.decider.state import OpenRequest, Policy

_STOPPING = ("capability_denied", "forbidden_by_commitment")


async def stopped_requests(
    past: Past, mind: str
) -> AsyncIterator[tuple[Step[Policy], OpenRequest]]:
    """Each action of each want that was stopped, under the id of the decision to stop."""
    state, wants = Policy(mind), dict[str, Event[WantCreated]]()
    async for commit in past:
        if DECIDER.subscribes_to(commit):
            DECIDER.fold(state, commit)
            state.journal.take_changes()
        for event in () if commit.inherited else commit.events:
            match event.payload:
                case WantCreated(means=means) if means:
                    wants[event.id] = event  # type: ignore[assignment]
                case WantClosed(want_id=id):
                    wants.pop(id, None)
                case FormationDecided(want_id=id, outcome=outcome) if outcome != "capacity":
                    if (want := wants.pop(id, None)) and outcome in _STOPPING:
                        step = Step(commit, state, past.global_history.at(commit.through), False)
                        for request in _requests(want, event.id, step.global_state):
                            yield step, request


def _requests(want: Event[WantCreated], id: str, known: GlobalState) -> Iterator[OpenRequest]:
    with suppress(InvalidPlan):
        for step in steps_of(want.payload.means, known.capabilities):
            if step.kind == "capability" and not step.optional:
                yield OpenRequest(
                    id=id,
                    capability=step.capability,
                    parameters=step.parameters,
                    reason="",
                    needs_approval=want.payload.suggested_for is not None,
                    cause=want.cause,
                    erased=want.erased,
                )
