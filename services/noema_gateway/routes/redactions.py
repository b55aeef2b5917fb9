"""Erasing content for good."""

import asyncio
from contextlib import suppress
from typing import Annotated, NamedTuple, get_args

from pydantic import Field, StringConstraints

from noema_core.api import models
from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.names import derive_id
from noema_core.base.values import StrictModel
from noema_core.events.history import AimKind, RedactionRequested
from noema_core.hosting import queries
from noema_core.hosting.queries import Page
from noema_gateway.http.calls import Call, M, Mind, Writing, api_router
from noema_gateway.http.guard import needs

_TIMEOUT_S = 60
_SEARCH_S = 20
_SAMPLES_S = 5
_POLL_S = 0.05
_UNASKED = "the cognition service did not answer; redact again when it is back"
_NO_SCOPE = (
    "the snapshot service did not answer, so forks and an entity's other names were not searched; "
    "redact each name again when it is back"
)
_LIVE = "it bears the name and is still live; revoke it, and redact again"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]

router = api_router("history")


class NewRedaction(StrictModel):
    """What to erase, and why. It has exactly one of `target_id`, `actor`, `entity` and `term`."""

    target_id: Text | None = Field(default=None, description="A record or an event.")
    actor: Text | None = Field(default=None, description="All that this person or source sent.")
    entity: Text | None = Field(default=None, description="All that mentions it, by id or name.")
    term: Text | None = Field(default=None, description="All that holds these words.")
    reason: Text
    dry_run: bool = False
    preview: str | None = Field(
        default=None,
        pattern=r"^[1-9][0-9]{0,17}\.[a-z0-9]{1,64}$",
        description="From a dry run of the same request. Only what that had seen is erased.",
    )


class _Samples(NamedTuple):
    """Where to look for samples and what for, and what cannot be looked for."""

    kind: AimKind
    minds: list[str]
    terms: list[str]
    left: list[models.Untouched]


def _preview(mind: str, sent: NewRedaction, position: int) -> str:
    asked = sent.model_dump(exclude={"dry_run", "preview"})
    return f"{position}.{derive_id(mind, asked, position)}"


def _previewed_at(mind: str, sent: NewRedaction) -> int | None:
    if sent.preview is None:
        return None
    position = int(sent.preview.partition(".")[0])
    if sent.preview != _preview(mind, sent, position):
        raise Refusal(
            409, "nothing was erased, since this is not what the dry run showed; do another dry run"
        )
    return position


async def _require_known(call: Call, mind: str, id: str) -> None:
    for page in (Page(id=id), Page(keys=(id,), limit=1)):
        if (await call.listed(mind, models.EVENTS, page)).items:
            return
    raise Refusal(404, "the mind has no record or event with that id")


@router.post(f"{M}/redactions", openapi_extra=needs("administer"))
async def redact(mind: Mind, sent: NewRedaction, call: Writing) -> models.RedactionProgress:
    """Answers once no service holds the content, or with 202 if that takes over a minute."""
    aims = [(kind, aim) for kind in get_args(AimKind) if (aim := getattr(sent, kind))]
    if len(aims) != 1:
        raise Refusal(422, "give exactly one of target_id, actor, entity and term")
    ((kind, aim),) = aims
    if kind == "target_id":
        await _require_known(call, mind, aim)
    samples = await _samples_aimed_at(call, mind, queries.RedactionScope(kind=kind, aim=aim))
    if sent.dry_run:
        plan = await call.ask_as_job(queries.DryRun(kind=kind, aim=aim), mind)
        plan.status, plan.preview = "dry_run", _preview(mind, sent, plan.position)
        await _from_samples(call, plan, samples)
        return _with_tokens(plan, *await _from_tokens(call, sent))
    asked = RedactionRequested(
        kind=kind, aim=aim, reason=sent.reason, previewed_at=_previewed_at(mind, sent), by=call.by
    )
    outcome = await call.write(mind, [asked])
    tokens = await _from_tokens(call, sent)
    if outcome.answer is None:
        running = models.RedactionProgress(command_id=outcome.event_ids[0], status="running")
        await _from_samples(call, running, samples)
        return _with_tokens(running, *tokens)
    redaction = await _awaited(call, mind, outcome.answer["id"])
    await _from_samples(call, redaction, samples)
    if redaction.status == "completed":
        # The erasing is done, and must be reported even if the search for more fails.
        with suppress(TimeoutError, Unavailable, Refusal):
            async with asyncio.timeout(_SEARCH_S):
                query = queries.Suggestions(kind=kind, aim=aim)
                redaction.suggestions = await call.ask_as_job(query, mind)
    return _with_tokens(redaction, *tokens)


async def _samples_aimed_at(call: Call, mind: str, query: queries.RedactionScope) -> _Samples:
    """Must come before the erasing. A redaction is still taken if this fails."""
    if query.kind == "target_id":
        return _Samples(query.kind, [], [], [])
    # Finding an entity's names takes a pass over the history.
    ask = call.ask_as_job if query.kind == "entity" else call.ask
    try:
        scope = await ask(query, mind)
    except (Unavailable, Refusal):
        return _Samples(query.kind, [mind], [query.aim], [_samples_left(mind, _NO_SCOPE)])
    return _Samples(query.kind, scope.minds, scope.terms, [])


async def _from_samples(call: Call, redaction: models.RedactionProgress, samples: _Samples) -> None:
    """Drops the latest samples that match, which no log holds."""
    dry_run = redaction.status == "dry_run"
    erasure = queries.EraseSamples(kind=samples.kind, terms=samples.terms, dry_run=dry_run)
    redaction.untouched = [*redaction.untouched, *samples.left]
    for mind in samples.minds:
        try:
            if count := await call.gateway.services.ask(erasure, mind, timeout_s=_SAMPLES_S):
                redaction.samples += count
        except (Unavailable, Refusal):
            redaction.untouched.append(_samples_left(mind, _UNASKED))


def _samples_left(mind: str, because: str) -> models.Untouched:
    return models.Untouched(mind=mind, id="metrics", type="samples", because=because)


async def _from_tokens(call: Call, sent: NewRedaction) -> tuple[int, list[models.Untouched]]:
    """Erases an actor's name from their tokens, which no log holds, unless one is still live."""
    held = await call.gateway.tokens.of_person(sent.actor) if sent.actor else []
    live = [
        models.Untouched(mind="", id=each["id"], type="token", because=_LIVE)
        for each in held
        if each["live"]
    ]
    ended = [] if live else held
    if ended and not sent.dry_run:
        await call.gateway.tokens.erase_name(ended)
    return len(ended), live


def _with_tokens(
    redaction: models.RedactionProgress, erased: int, live: list[models.Untouched]
) -> models.RedactionProgress:
    redaction.tokens, redaction.untouched = erased, [*redaction.untouched, *live]
    return redaction


async def _awaited(call: Writing, mind: str, id: str) -> models.RedactionProgress:
    redaction = models.RedactionProgress(id=id, status="running")
    with suppress(TimeoutError):
        async with asyncio.timeout(call.settle_within_s or _TIMEOUT_S):
            while redaction.status == "running":
                with suppress(Unavailable):
                    record = await call.one_as_json(mind, models.REDACTIONS, id)
                    redaction = models.RedactionProgress(**record)
                await asyncio.sleep(_POLL_S)
    if redaction.status == "running":
        call.unfinished()
    return redaction
