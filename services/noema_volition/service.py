from contextlib import nullcontext
from functools import partial
from typing import Any

from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_core.domain.definition.amendments import Amendment
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noema_core.hosting.service import Adapters, Service
from noema_core.runtime.loop import Loop
from noema_volition.answers.performer import answer
from noema_volition.decider import DECIDER
from noema_volition.decider.alerts.preview import preview
from noema_volition.decider.autonomy.eligibility import Ineligible, amendment_of
from noema_volition.decider.records.track_records import Proposal
from noema_volition.decider.state import Volition


async def _preview(context: QueryContext, query: queries.Preview) -> list[Json]:
    state, loop = await context.state(), context.loop
    return [preview(state, loop.global_state, loop.clock.read(), alert) for alert in query.alerts]


async def still_holding(context: QueryContext, id: str) -> tuple[Proposal, Amendment]:
    """An open proposal, and what is left of it to change. It is checked again first."""
    state: Volition = await context.state()
    if (proposal := state.proposals.get(id)) is None:
        raise Refusal(409, "the proposal is no longer open")
    now, lag = context.loop.clock.read()
    try:
        return proposal, amendment_of(state, context.loop.global_state, now - lag, proposal)
    except Ineligible as reason:
        raise Refusal(409, f"the proposal no longer holds: {reason}") from None


async def _if_adopted(context: QueryContext, query: queries.IfAdopted) -> queries.Adoption:
    _, amendment = await still_holding(context, query.proposal_id)
    try:
        definition = amendment.applied_to((await context.state()).definition)
    except ValueError:
        raise Refusal(409, "the mind file is full, or has an entry of that name") from None
    return queries.Adoption(amendment=amendment, definition=definition)


def _around(loop: Loop[Any]) -> Adapters:
    return Adapters(partial(answer, loop))


SERVICE = Service(
    DECIDER,
    handlers=[queries.Preview.handled_by(_preview), queries.IfAdopted.handled_by(_if_adopted)],
    adapters=lambda connections, loop: nullcontext(_around(loop)),
    sandboxed=_around,
)
