"""Giving and revoking commitments, and abandoning and resuming intentions."""

from typing import Annotated, Any

from fastapi import Body
from pydantic import BeforeValidator, Field

from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.names import derive_id
from noema_core.base.values import StrictModel
from noema_core.domain.definition.commitments import Terms
from noema_core.domain.definition.mind_file import MindFile
from noema_core.events.commitments import CommitmentGiven, CommitmentKept, CommitmentWithdrawn
from noema_core.events.intentions import IntentionCorrected
from noema_core.events.minds import MindConfigured
from noema_core.hosting import queries
from noema_gateway.http.calls import Call, Id, M, Mind, OrPending, Writing, api_router
from noema_gateway.http.guard import needs
from noema_gateway.routes.notices import validate_routes
from noema_gateway.routes.rule_validation import validate_entries

router = api_router("commitments")


def _named(sent: Any) -> Any:
    return {"name": f"commitment-{derive_id(sent)[:8]}"} | sent if isinstance(sent, dict) else sent


class Note(StrictModel):
    """An operator's optional note."""

    note: str = Field(default="", max_length=4000)


async def versioned_definition(call: Call, mind: str) -> tuple[int, MindFile]:
    profile = await call.gateway.minds.existing(mind, "volition")
    return profile.version, MindFile.model_validate(profile.definition)


@router.post(f"{M}/commitments", openapi_extra=needs("operate"))
async def commit(
    mind: Mind, terms: Annotated[Terms, BeforeValidator(_named), Body()], call: Writing
) -> OrPending[models.Commitment]:
    """A commitment or, with `when`, a responsibility. Applying a file leaves it alone."""
    _, definition = await versioned_definition(call, mind)
    taken = terms.name in (each.name for each in definition.standing)
    if taken and not await call.is_repeat(mind, "volition", CommitmentGiven):
        raise Refusal(409, f"the mind file has an entry named {terms.name}; change it there")
    await validate_entries(call, [terms])
    await validate_routes(call, terms)
    return await call.made(mind, models.COMMITMENTS, CommitmentGiven(terms=terms, by=call.by))


@router.delete(f"{M}/commitments/{{id}}", openapi_extra=needs("operate"))
async def revoke_commitment(mind: Mind, id: Id, call: Writing) -> models.Commitment:
    """One from the mind file comes back when that file is next applied."""
    version, definition = await versioned_definition(call, mind)
    held = await call.one(mind, models.COMMITMENTS, id)
    if held.given_id:
        withdrawn = CommitmentWithdrawn(commitment_id=id, given_id=held.given_id, by=call.by)
        await call.write(mind, [withdrawn])
    elif held.status != "active":
        if not await call.is_repeat(mind, "volition", MindConfigured):
            raise Refusal(409, "the commitment has ended")
        await call.settle(mind)
    else:
        without = {
            section: tuple(e for e in getattr(definition, section) if e.name != held.name)
            for section in ("commitments", "responsibilities")
        }
        configured = MindConfigured(definition=definition.but(**without), by=call.by)
        await call.amend(mind, version, [configured])
        await call.gateway.services.ask(queries.Settled(service="volition"), mind)
    return await call.one(mind, models.COMMITMENTS, id)


@router.post(f"{M}/commitments/{{id}}/fulfil", openapi_extra=needs("operate"))
async def fulfil_commitment(mind: Mind, id: Id, call: Writing) -> OrPending[models.Commitment]:
    """Says that someone has done what it called for."""
    kept = CommitmentKept(commitment_id=id, by=call.by)
    return await call.changed(mind, models.COMMITMENTS, id, kept)


@router.post(f"{M}/intentions/{{id}}/abandon", openapi_extra=needs("operate"))
async def abandon(
    mind: Mind, id: Id, call: Writing, sent: Note | None = None
) -> OrPending[models.Intention]:
    """Also withdraws any approval that it waits for."""
    note = sent.note if sent else ""
    correction = IntentionCorrected(intention_id=id, action="abandon", note=note, by=call.by)
    return await call.changed(mind, models.INTENTIONS, id, correction)


@router.post(f"{M}/intentions/{{id}}/resume", openapi_extra=needs("operate"))
async def resume_intention(mind: Mind, id: Id, call: Writing) -> OrPending[models.Intention]:
    """Has a suspended one try again, with a fresh budget."""
    correction = IntentionCorrected(intention_id=id, action="resume", by=call.by)
    return await call.changed(mind, models.INTENTIONS, id, correction)
