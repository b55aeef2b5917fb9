"""Giving and revoking grants, and answering a mind's requests for them."""

from datetime import timedelta

from pydantic import Field, field_validator

from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.values import Duration, StrictModel
from noema_core.domain.authority.matching import Glob
from noema_core.domain.authority.policy import Rule
from noema_core.domain.authority.unmatched import match_faults
from noema_core.domain.definition.commitments import Name
from noema_core.events.grants import (
    CapabilityRequestAnswered,
    GrantOffered,
    GrantRevocationRequested,
)
from noema_gateway.http.calls import Id, M, Mind, OrPending, Writing, api_router
from noema_gateway.http.guard import needs
from noema_gateway.routes import rule_overrides
from noema_gateway.routes.authority import Note
from noema_gateway.routes.rule_validation import known_capabilities

router = api_router("authority")


class Extent(StrictModel):
    """How long a grant lasts, and how many times it may be used."""

    expires_in: Duration
    count: int | None = Field(default=None, ge=1, le=1_000_000, description="Without it, any.")

    @field_validator("expires_in")
    @classmethod
    def _at_most_a_week(cls, duration: timedelta) -> timedelta:
        if not timedelta() < duration <= timedelta(days=7):
            raise ValueError("a grant lasts longer than 0s and at most 7 days")
        return duration


class NewGrant(Extent):
    """The grant to give."""

    capability: Name
    target: Glob


class Consent(Extent):
    """The limits of a grant that a mind asked for."""

    note: Note = None


class Denial(StrictModel):
    """The refusal of a mind's request for a grant."""

    note: Note = None


@router.post(f"{M}/grants", openapi_extra=needs("operate"))
async def give_grant(
    mind: Mind, sent: NewGrant, call: Writing
) -> models.Grant | models.GrantAcknowledgement:
    """Turns ASK into ALLOW. It lifts no DENY and satisfies no commitment."""
    as_a_rule = Rule(effect="ALLOW", capability=sent.capability, target=sent.target)
    for fault in match_faults(as_a_rule.matcher, (await known_capabilities(call)).values()):
        raise Refusal(422, fault)
    given = await call.made(mind, models.GRANTS, GrantOffered(by=call.by, **dict(sent)))
    found = rule_overrides.find_for_grant(call, mind, as_a_rule)
    if isinstance(given, models.Grant):
        return await rule_overrides.added_to(given, call, found)
    return await rule_overrides.added_to(models.GrantAcknowledgement(**dict(given)), call, found)


@router.delete(f"{M}/grants/{{id}}", openapi_extra=needs("operate"))
async def revoke_grant(mind: Mind, id: Id, call: Writing) -> OrPending[models.Grant]:
    """Also stops any action that rests on it and has not started."""
    revocation = GrantRevocationRequested(grant_id=id, by=call.by)
    return await call.changed(mind, models.GRANTS, id, revocation)


@router.post(f"{M}/capability-requests/{{id}}/grant", openapi_extra=needs("operate"))
async def grant_request(
    mind: Mind, id: Id, sent: Consent, call: Writing
) -> OrPending[models.CapabilityRequest]:
    """Gives a grant of the capability on the one target that the mind asked for."""
    terms = dict(sent) | {"note": sent.note or ""}
    answer = CapabilityRequestAnswered(request_id=id, by=call.by, **terms)
    return await call.changed(mind, models.CAPABILITY_REQUESTS, id, answer)


@router.post(f"{M}/capability-requests/{{id}}/deny", openapi_extra=needs("operate"))
async def deny_request(
    mind: Mind, id: Id, call: Writing, sent: Denial | None = None
) -> OrPending[models.CapabilityRequest]:
    note = sent.note if sent else None
    answer = CapabilityRequestAnswered(request_id=id, expires_in=None, note=note or "", by=call.by)
    return await call.changed(mind, models.CAPABILITY_REQUESTS, id, answer)
