"""Silencing subjects, and retiring sources."""

from datetime import timedelta

from pydantic import AliasChoices, Field

from noema_core.api import models
from noema_core.base.values import Duration
from noema_core.domain.authority.matching import Glob
from noema_core.domain.definition.commitments import Pattern
from noema_core.events.incidents import LONGEST_SILENCE, SilenceLiftRequested, SilenceRequested
from noema_core.events.monitoring import SourceRetirementRequested
from noema_gateway.http.calls import Id, M, Mind, OrPending, Writing, api_router
from noema_gateway.http.guard import needs

router = api_router("on call")


class NewSilence(Pattern):
    """The alerts to silence, and for how long."""

    subject: Glob
    expires_in: Duration = Field(
        gt=timedelta(),
        le=LONGEST_SILENCE,
        validation_alias=AliasChoices("expires_in", "duration", "for"),
    )
    reason: str = Field(default="", max_length=1000)


@router.post(f"{M}/silences", openapi_extra=needs("operate"))
async def silence(mind: Mind, sent: NewSilence, call: Writing) -> OrPending[models.Silence]:
    match = Pattern(**sent.model_dump(include=set(Pattern.model_fields)))
    asked = SilenceRequested(match=match, lasts=sent.expires_in, reason=sent.reason, by=call.by)
    return await call.made(mind, models.SILENCES, asked)


@router.delete(f"{M}/silences/{{id}}", openapi_extra=needs("operate"))
async def lift_silence(mind: Mind, id: Id, call: Writing) -> OrPending[models.Silence]:
    lift = SilenceLiftRequested(silence_id=id, by=call.by)
    return await call.changed(mind, models.SILENCES, id, lift)


@router.delete(f"{M}/sources/{{id}}", openapi_extra=needs("operate"))
async def retire_source(mind: Mind, id: Id, call: Writing) -> OrPending[models.Source]:
    """No more Watchdogs are expected from it, unless it sends another."""
    retire = SourceRetirementRequested(source_id=id, by=call.by)
    return await call.changed(mind, models.SOURCES, id, retire)
