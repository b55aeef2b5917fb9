"""Asking for an action, deciding on one, and saying what became of one."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from noema_core.api import models
from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.values import Json, StrictModel
from noema_core.domain.definition.commitments import Name
from noema_core.events.approvals import ApprovalAnswered, InvocationRequested
from noema_core.events.execution import OutcomeReported
from noema_core.hosting import queries
from noema_gateway.http.calls import Call, Id, M, Mind, OrPending, Reading, Writing, api_router
from noema_gateway.http.guard import ANSWER_PATH, needs
from noema_gateway.http.paging import OffsetPaging

router = api_router("authority")

Note = Annotated[str | None, Field(max_length=4000)]


class Invocation(StrictModel):
    """An action that an operator asks for directly."""

    capability: Name
    parameters: Json = {}


class ApprovalAnswer(StrictModel):
    """An operator's answer to an approval."""

    parameters_hash: str = Field(max_length=256, description="That of the approval, as shown.")
    note: Note = None
    parameters: Json | None = Field(default=None, description="To run in place of those shown.")


class Settlement(StrictModel):
    """What really happened to an execution whose outcome is unknown."""

    outcome: Literal["executed", "failed"]
    note: Note = None


@router.post(f"{M}/invocations", openapi_extra=needs("operate"))
async def invoke(mind: Mind, invocation: Invocation, call: Writing) -> models.Invocation:
    """Asks for an action directly. It goes through policy like any other."""
    outcome = await call.write(mind, [InvocationRequested(by=call.by, **dict(invocation))])
    shown = partial(models.Invocation, id=outcome.event_ids[0])
    match outcome.answer:
        case {"type": "action_authorised", "payload": {"rule": rule, "execution_id": id}}:
            return shown(effect="ALLOW", rule=rule, execution_id=id)
        case {"type": "approval_requested", "id": id, "payload": {"rule": rule, "action": action}}:
            digest = action["parameters_hash"]
            return shown(effect="ASK", rule=rule, approval_id=id, parameters_hash=digest)
        case {"type": "dry_run_requested", "id": id, "payload": {"rule": rule}}:
            return await _after_dry_run(call, mind, shown(effect="ASK", rule=rule), id)
        case {"type": "action_denied", "payload": {"rule": rule}}:
            return shown(effect="DENY", rule=rule)
    return shown()


async def _after_dry_run(
    call: Call, mind: str, asked: models.Invocation, dry_run_id: str
) -> models.Invocation:
    """Adds the approval that came of it, or the execution that says why none did."""
    with suppress(Unavailable):
        page = queries.Page(filters={"request_id": asked.id}).of(models.APPROVALS)
        for approval in (await call.ask(page, mind)).items:
            found = {"approval_id": approval["id"], "parameters_hash": approval["parameters_hash"]}
            return asked.model_copy(update=found)
        if await call.find(mind, models.EXECUTIONS, dry_run_id):
            return asked.model_copy(update={"execution_id": dry_run_id})
    return asked


@router.post(M + ANSWER_PATH, openapi_extra=needs("operate"))
async def decide(
    mind: Mind, id: Id, verdict: Literal["approve", "deny"], answer: ApprovalAnswer, call: Writing
) -> OrPending[models.Approval]:
    """409 when the hash differs, or the approval is no longer pending."""
    if verdict == "deny" and answer.parameters is not None:
        raise Refusal(422, "parameters: only an approval can change them")
    command = ApprovalAnswered(
        approval_id=id,
        answer=verdict,
        parameters_hash=answer.parameters_hash,
        note=answer.note or "",
        parameters=answer.parameters,
        by=call.by,
    )
    return await call.changed(mind, models.APPROVALS, id, command)


@router.post(f"{M}/executions/{{id}}/settle", openapi_extra=needs("operate"))
async def settle(
    mind: Mind, id: Id, sent: Settlement, call: Writing
) -> OrPending[models.Execution]:
    """Says what an unknown outcome was. 409 for any other execution."""
    report = OutcomeReported(
        execution_id=id, outcome=sent.outcome, note=sent.note or "", by=call.by
    )
    return await call.changed(mind, models.EXECUTIONS, id, report)


@router.get("/capabilities", openapi_extra=needs("read"))
async def list_capabilities(
    call: Reading, part: OffsetPaging
) -> models.UndatedPage[models.Capability]:
    return part.of(await call.ask(queries.Capabilities()))
