"""Proving, adopting and dismissing what a mind proposes."""

from noema_core.api import models
from noema_core.events.commitments import CommitmentWithdrawn
from noema_core.events.envelope import Command
from noema_core.events.minds import Caller, MindConfigured
from noema_core.events.proposals import DismissalRequested, ProposalAdopted
from noema_core.hosting import queries
from noema_gateway.http.calls import Id, M, Mind, OrPending, Reading, Writing, api_router
from noema_gateway.http.guard import needs
from noema_gateway.routes.commitments import Note, versioned_definition

router = api_router("proposals")

_PROPOSAL = f"{M}/proposals/{{id}}"


def adopting(id: str, adoption: queries.Adoption, by: Caller) -> list[Command]:
    """The ordinary commands that an operator would give for the same change."""
    commands: list[Command] = [ProposalAdopted(proposal_id=id, by=by)]
    if adoption.amendment.entries:
        commands.append(MindConfigured(definition=adoption.definition, by=by))
    if lifted := adoption.amendment.lifts_id:
        commands.append(CommitmentWithdrawn(commitment_id=lifted, given_id=lifted, by=by))
    return commands


@router.get(f"{_PROPOSAL}/proof", openapi_extra=needs("read"))
async def prove_proposal(mind: Mind, id: Id, call: Reading) -> models.Proof:
    """Made when it is asked for, from the mind's history. 409 unless the proposal is open."""
    await call.one(mind, models.PROPOSALS, id)
    rule = (await call.ask_at_head(queries.IfAdopted(proposal_id=id), mind)).amendment.rule
    return models.Proof(
        proposal_id=id,
        backtest=await call.ask_as_job(queries.Backtest(add=[rule]), mind) if rule else None,
        replay=await call.ask_as_job(queries.IncidentReplay(proposal_id=id), mind),
    )


@router.post(f"{_PROPOSAL}/adopt", openapi_extra=needs("operate"))
async def adopt_proposal(mind: Mind, id: Id, call: Writing) -> models.Proposal:
    """Adds its `change` to the definition, until a file without it is applied.

    409 if it has ended or no longer holds, or if a file is applied at the same time.
    """
    await call.one(mind, models.PROPOSALS, id)
    if await call.is_repeat(mind, "volition", ProposalAdopted):
        await call.settle(mind)
    else:
        version, _ = await versioned_definition(call, mind)
        adoption = await call.ask_at_head(queries.IfAdopted(proposal_id=id), mind)
        await call.amend(mind, version, adopting(id, adoption, call.by))
    return await call.one(mind, models.PROPOSALS, id)


@router.post(f"{_PROPOSAL}/dismiss", openapi_extra=needs("operate"))
async def dismiss_proposal(
    mind: Mind, id: Id, call: Writing, sent: Note | None = None
) -> OrPending[models.Proposal]:
    """The action is not proposed again for 30 days."""
    dismissal = DismissalRequested(proposal_id=id, note=sent.note if sent else "", by=call.by)
    return await call.changed(mind, models.PROPOSALS, id, dismissal)
