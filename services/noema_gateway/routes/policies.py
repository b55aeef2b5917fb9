"""Policy rules, for one mind and for all, and the permissions that result."""

from contextlib import suppress
from typing import Annotated

from fastapi import Query

from noema_core.api import models
from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.names import GLOBAL_MIND
from noema_core.domain.authority.policy import Rule
from noema_core.domain.definition.mind_file import MAX_DEFINITION_BYTES, GlobalRules
from noema_core.events.minds import GlobalRulesSet
from noema_core.events.rules import RuleAdded, RuleRevoked
from noema_core.hosting import queries
from noema_gateway.http.calls import Call, Id, M, Mind, Reading, Writing, WritingCall, api_router
from noema_gateway.http.guard import needs
from noema_gateway.http.paging import Limit, Offset, OffsetPaging, Undated
from noema_gateway.routes import rule_overrides
from noema_gateway.routes.rule_overrides import Change
from noema_gateway.routes.rule_validation import validate_entries

MAX_ADDED_RULES = 500

router = api_router("authority")

Text = Annotated[str | None, Query(max_length=256)]


async def _rules(call: Call, mind: str = "") -> list[models.Rule]:
    return await call.ask_at_head(queries.Rules(), mind)


async def _addition(call: WritingCall, rule: Rule, mind: str = "") -> RuleAdded:
    id = rule.listed("api")["id"]
    added = {each.id for each in await _rules(call, mind) if each.origin == "api"}
    if id not in added:
        await validate_entries(call, [rule])
    too_many = len(added | {id}) > MAX_ADDED_RULES
    if too_many and not await call.is_repeat(mind or GLOBAL_MIND, "policy", RuleAdded):
        raise Refusal(409, f"at most {MAX_ADDED_RULES} rules can be added here; revoke one")
    return RuleAdded(rule_id=id, rule=rule, by=call.by)


async def _revocable(call: WritingCall, id: str, mind: str = "") -> models.Rule:
    """Finds the rule, and stores it with the key: once revoked, a retry could not find it."""
    rule = next((each for each in await _rules(call, mind) if each.id == id), None)
    if rule is None and (note := await call.kept_note(mind or GLOBAL_MIND, RuleRevoked)):
        rule = models.Rule(**note)
    if rule is None:
        raise Refusal(404, f"no {f'rule of {mind}' if mind else 'global rule'} has that id")
    if rule.origin == "file":
        raise Refusal(409, "a file made this rule; remove it there, and apply the file")
    if not await call.is_repeat(mind or GLOBAL_MIND, "policy", RuleRevoked):
        # A rule can be revoked while the database is down.
        with suppress(Unavailable):
            await call.keep_key(mind or GLOBAL_MIND, RuleRevoked, rule.as_json())
    return rule


@router.get("/policies", openapi_extra=needs("read"))
async def list_global_rules(call: Reading, part: OffsetPaging) -> models.UndatedPage[models.Rule]:
    return part.of(await _rules(call))


@router.put("/policies", openapi_extra=needs("administer", MAX_DEFINITION_BYTES))
async def put_global_rules(rules: GlobalRules, call: Writing) -> models.GlobalRules:
    """Replaces the global rules that files made."""
    new = set[Rule]()
    if not await call.was_put(GLOBAL_MIND, GlobalRulesSet):
        held = (await call.ask_at_head(queries.Binding())).global_from_files
        if held == rules.global_policies:
            await call.keep_key(GLOBAL_MIND, GlobalRulesSet, {})
        else:
            await validate_entries(call, rules.global_policies, held)
            new = set(rules.global_policies) - set(held)
            await call.write_for_all(GlobalRulesSet(rules=rules.global_policies, by=call.by))
    shown = models.GlobalRules(items=await _rules(call), next=None)
    if new:
        await rule_overrides.added_to(shown, call, rule_overrides.in_all_minds(call, Change(new)))
    return shown


@router.post("/policies", openapi_extra=needs("administer"))
async def add_global_rule(rule: Rule, call: Writing) -> models.Rule:
    """The same rule again is the same rule, with the same id."""
    await call.write_for_all(await _addition(call, rule))
    found = rule_overrides.in_all_minds(call, Change([rule]))
    return await rule_overrides.added_to(models.Rule(**rule.listed("api")), call, found)


@router.delete("/policies/{id}", openapi_extra=needs("administer"))
async def revoke_global_rule(id: Id, call: Writing) -> models.Rule:
    rule = await _revocable(call, id)
    await call.write_for_all(RuleRevoked(rule_id=id, by=call.by))
    return rule


@router.get(f"{M}/policies", openapi_extra=needs("read"))
async def list_rules(
    mind: Mind, call: Reading, part: OffsetPaging, in_force: bool = False
) -> models.UndatedPage[models.Rule]:
    """The mind's own. `in_force` adds the global ones that bind it, and each one's `overrides`."""
    own = await _rules(call, mind)
    if not in_force:
        return part.of(own)
    page = part.of([*own, *(each for each in await _rules(call) if each.mind in (None, mind))])
    await rule_overrides.add_to_each(page.items, call, mind)
    return page


@router.post(f"{M}/policies", openapi_extra=needs("operate"))
async def add_rule(mind: Mind, rule: Rule, call: Writing) -> models.Rule:
    """The same rule again is the same rule, with the same id."""
    if rule.mind not in (None, mind):
        raise Refusal(422, f"mind: a rule of {mind} cannot name another mind")
    rule = rule.but(mind=mind)
    await call.write(mind, [await _addition(call, rule, mind)])
    found = rule_overrides.find_in_mind(call, mind, Change([rule]))
    return await rule_overrides.added_to(models.Rule(**rule.listed("api")), call, found)


@router.delete(f"{M}/policies/{{id}}", openapi_extra=needs("operate"))
async def revoke_rule(mind: Mind, id: Id, call: Writing) -> models.Rule:
    rule = await _revocable(call, id, mind)
    await call.write(mind, [RuleRevoked(rule_id=id, by=call.by)])
    return rule


@router.get(f"{M}/permissions", openapi_extra=needs("read"))
async def effective_matrix(
    mind: Mind,
    call: Reading,
    undated: Undated,
    capability: Text = None,
    target: Text = None,
    limit: Limit = 100,
    after: Offset = 0,
) -> models.UndatedPage[models.Permission]:
    """Each capability, by the targets and windows that rules, grants and commitments name."""
    query = queries.Matrix(capability=capability, target=target, limit=limit, after=after)
    return (await call.ask(query, mind)).model_copy(update=undated)
