"""Asking for an action, deciding on one, and the rules for all minds."""

from typing import Literal

from pydantic import Field

from noema_core.definition.commitments import Name
from noema_core.definition.mind_file import MAX_DEFINITION_BYTES, GlobalRules
from noema_core.events.approvals import ApprovalAnswered, InvocationRequested
from noema_core.events.minds import GlobalRulesSet
from noema_core.names import WORLD
from noema_core.values import Json, Written
from noema_gateway.calls import Id, M, Mind, Reading, Writing, api_router
from noema_gateway.guard import needs
from noema_gateway.paging import one

router = api_router("authority")


class Invocation(Written):
    capability: Name
    parameters: Json = {}


class Answer(Written):
    parameters_hash: str = Field(max_length=256, description="That of the approval, as shown.")
    note: str | None = Field(default=None, max_length=4000)


@router.post(f"{M}/invocations", openapi_extra=needs("operate"))
async def invoke(mind: Mind, invocation: Invocation, call: Writing) -> Json:
    """Asks for an action directly. It goes through policy like any other."""
    outcome = await call.write(mind, [InvocationRequested(by=call.by, **dict(invocation))])
    shown: Json = {"id": outcome.event_ids[0]}
    match outcome.answer:
        case {"type": "action_authorised", "payload": {"rule": rule, "execution_id": id}}:
            return shown | {"effect": "ALLOW", "rule": rule, "execution_id": id}
        case {"type": "approval_requested", "id": id, "payload": {"rule": rule, "action": action}}:
            approval = {"approval_id": id, "parameters_hash": action["parameters_hash"]}
            return shown | {"effect": "ASK", "rule": rule} | approval
        case {"type": "action_denied", "payload": {"rule": rule}}:
            return shown | {"effect": "DENY", "rule": rule}
    return shown


@router.post(f"{M}/approvals/{{id}}/{{verdict}}", openapi_extra=needs("operate"))
async def decide(
    mind: Mind, id: Id, verdict: Literal["approve", "deny"], answer: Answer, call: Writing
) -> Json:
    """409 when the hash differs, or the approval is no longer pending."""
    approval = await one(call, "policy", mind, "approvals", id)
    answered = ApprovalAnswered(
        approval_id=id,
        answer=verdict,
        parameters_hash=answer.parameters_hash,
        note=answer.note or "",
        by=call.by,
    )
    outcome = await call.write(mind, [answered])
    return await one(call, "policy", mind, "approvals", id) if outcome.confirmed else approval


@router.get("/capabilities", openapi_extra=needs("read"))
async def list_capabilities(call: Reading) -> Json:
    return {"items": await call.ask("policy", "capabilities", ""), "next": None}


@router.get("/policies", openapi_extra=needs("read"))
async def list_global_rules(call: Reading) -> Json:
    rules = await call.gateway.services.ask(
        "policy", "global_rules", position=await call.gateway.log.head()
    )
    return {"items": rules, "next": None}


@router.put("/policies", openapi_extra=needs("administer", MAX_DEFINITION_BYTES))
async def put_global_rules(rules: GlobalRules, call: Reading) -> Json:
    """Replaces the rules for all minds."""
    if (await list_global_rules(call))["items"] != rules.model_dump(mode="json")["global_policies"]:
        command = GlobalRulesSet(rules=rules.global_policies, by=call.by)
        await call.gateway.writer.write(WORLD, [command])
    return await list_global_rules(call)
