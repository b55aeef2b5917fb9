"""Which recorded requests other rules would have decided differently. Nothing is changed."""

from http import HTTPStatus

from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.domain.authority.proposals import ProposedGlobalRules, ProposedRules
from noema_core.domain.definition.commitments import Commitment
from noema_core.domain.definition.mind_file import MAX_DEFINITION_BYTES
from noema_core.domain.definition.validation import Entry
from noema_core.hosting import queries
from noema_core.hosting.internal_lists import PROFILES
from noema_gateway.http.calls import Call, M, Mind, Reading, api_router
from noema_gateway.http.guard import needs
from noema_gateway.http.paging import Paging
from noema_gateway.routes.minds import is_not_archived
from noema_gateway.routes.rule_validation import validate_entries

# Small, because each mind's whole history is read.
MINDS_A_PAGE = 20
_UNREADABLE, _QUARANTINED = HTTPStatus.CONFLICT, HTTPStatus.LOCKED

router = api_router("authority")


async def _validate_proposal(call: Call, mind: str, sent: ProposedGlobalRules) -> None:
    rules: list[Entry] = [*(sent.global_policies or ()), *sent.add_global]
    if isinstance(sent, ProposedRules):
        rules += (rule.but(mind=mind) for rule in (*(sent.policies or ()), *sent.add))
        rules += (Commitment(polarity="refrain", **dict(each)) for each in sent.add_refrains)
    await validate_entries(call, rules, (await call.ask_at_head(queries.Binding(), mind)).stored)


@router.post(f"{M}/policies/backtest", openapi_extra=needs("read", 2 * MAX_DEFINITION_BYTES))
async def backtest(mind: Mind, sent: ProposedRules, call: Reading) -> models.Backtest:
    """Each request is judged with the grants, commitments and time that it had."""
    for field, rules in (("policies", sent.policies or ()), ("add", sent.add)):
        if any(rule.mind not in (None, mind) for rule in rules):
            raise Refusal(422, f"{field}: a rule of {mind} cannot name another mind")
    await _validate_proposal(call, mind, sent)
    return await call.ask_as_job(queries.Backtest(**dict(sent)), mind)


@router.post("/policies/backtest", openapi_extra=needs("read", MAX_DEFINITION_BYTES))
async def backtest_across_minds(
    sent: ProposedGlobalRules, call: Reading, page: Paging
) -> models.Page[models.Backtest]:
    """An item for each mind that the caller may see and that is not archived, 20 to a page."""
    if page.since or page.until:
        raise Refusal(422, "the address takes only limit, after and order; since goes in the body")
    await _validate_proposal(call, "", sent)
    page = page.but(limit=min(page.limit, MINDS_A_PAGE))
    minds, items = await call.listed("", PROFILES, page, is_not_archived), []
    for each in minds.items:
        try:
            items.append(await call.ask_as_job(queries.Backtest(**dict(sent)), each.mind))
        except Refusal as refusal:
            if refusal.status not in (_UNREADABLE, _QUARANTINED):
                raise
            items.append(models.Backtest(mind=each.mind, error=refusal.detail))
    return models.Page(items=items, next=minds.next)
