from collections.abc import Iterable
from functools import partial

from noema_core.api import models
from noema_core.base.values import EPOCH
from noema_core.domain.authority.policy import Rule
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noema_core.hosting.service import Service
from noema_policy.backtest import backtest
from noema_policy.decider import DECIDER
from noema_policy.decider.state import Policy
from noema_policy.permissions import matrix, permissions


async def _rules(context: QueryContext, query: queries.Rules) -> list[models.Rule]:
    from_file: Iterable[Rule] = context.loop.global_state.rules
    added = context.loop.global_state.added_rules
    if context.mind:
        state: Policy = await context.state()
        from_file = state.definition.policies
        added = {each.id: each.rule for each in state.added_rules}
    return [
        *(models.Rule(**rule.listed("file")) for rule in from_file),
        *(models.Rule(**rule.listed("api") | {"id": id}) for id, rule in added.items()),
    ]


async def _binding(context: QueryContext, query: queries.Binding) -> queries.PolicyTerms:
    global_state = context.loop.global_state
    added = tuple(global_state.added_rules.values())
    shared = queries.PolicyTerms(global_from_files=global_state.rules, global_added=added)
    if not context.mind:
        return shared
    state: Policy = await context.state()
    return shared.but(
        sandboxed=state.sandboxed,
        added=tuple(each.rule for each in state.added_rules),
        given=tuple(each.terms for each in state.given_commitments),
        definition=state.definition,
    )


async def _capabilities(
    context: QueryContext, query: queries.Capabilities
) -> list[models.Capability]:
    offered = context.loop.global_state.capabilities.values()
    return [models.Capability(**each.model_dump(mode="json")) for each in offered]


async def _pause_of_all(context: QueryContext, query: queries.PauseOfAll) -> models.Pause:
    loop = context.loop

    def follows(mind: str) -> bool:
        # A mind that has moved is checked by its new replica.
        if loop.fault(mind) or mind not in loop.model.statuses:
            return True
        state: Policy | None = loop.model.states.get(mind)
        if state:
            return state.follows(loop.global_state)
        # A mind that is not in memory is up to date, unless it is due to wake.
        return loop.model.statuses[mind].wake_at != EPOCH

    for mind in list(loop.model.statuses):
        await loop.until(context.position, partial(follows, mind))
    by = loop.global_state.pause_changed_by
    return models.Pause(paused=loop.global_state.paused, changed_by=by.name if by else None)


SERVICE = Service(
    DECIDER,
    handlers=[
        queries.Rules.handled_by(_rules),
        queries.Binding.handled_by(_binding),
        queries.Capabilities.handled_by(_capabilities),
        queries.Permissions.handled_by(permissions),
        queries.Matrix.handled_by(matrix),
        queries.Backtest.handled_by(backtest),
        queries.PauseOfAll.handled_by(_pause_of_all),
    ],
)
