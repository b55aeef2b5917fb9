"""Each service makes its own recorded decisions again. This joins what they found."""

import asyncio
from collections import Counter
from collections.abc import Iterable

from pydantic import Field

from noema_core.api import models
from noema_core.base.names import FOLDING_SERVICES
from noema_core.base.values import Json, StrictModel
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.hosting import queries
from noema_core.hosting.queries import ReplayPart, RuntimeVersions
from noema_core.runtime.replay import LABELS
from noema_gateway.http.calls import M, Mind, Reading, api_router
from noema_gateway.http.guard import needs

router = api_router("history")


class NewReplay(StrictModel):
    """A replay's options."""

    snapshot_id: str | None = Field(default=None, max_length=256, description="Start from here.")
    live_models: bool = Field(default=False, description="Send model requests that have changed.")


@router.post(f"{M}/replays", openapi_extra=needs("operate"))
async def replay(mind: Mind, call: Reading, sent: NewReplay | None = None) -> models.Replay:
    """It causes no effect and records nothing."""
    sent, identity, after = sent or NewReplay(), {}, 0
    if sent.snapshot_id:
        snapshot = await call.one(mind, models.SNAPSHOTS, sent.snapshot_id)
        identity, after = snapshot.identity, snapshot.seq // EVENTS_PER_COMMIT
    runtime, answers = await call.ask(queries.Runtime(), mind), []
    if identity.get("schema_version", 0) <= runtime.schema_version:
        through, live = await call.gateway.log.head(), sent.live_models
        asked = (
            queries.Replay(service=each, after=after, through=through, live_models=live)
            for each in FOLDING_SERVICES
        )
        answers = await asyncio.gather(*(call.ask_as_job(each, mind) for each in asked))
    return joined(answers, identity, runtime)


def joined(answers: list[ReplayPart], identity: Json, runtime: RuntimeVersions) -> models.Replay:
    unreadable = {each.unreadable for each in answers if each.unreadable}
    answers = [] if unreadable else answers
    builds = {(was, each.build) for each in answers for was in each.recorded_builds}
    if identity:
        builds |= {(identity["build"], each.build) for each in answers}
    compared: list[tuple[str, object, object]] = [
        ("build", was, now) for was, now in sorted(builds)
    ]
    compared += [("format", what, "unknown to this build") for what in sorted(unreadable)]
    if identity:
        compared.append(("schema_version", identity["schema_version"], runtime.schema_version))
        compared += [
            (f"prompt_versions.{name}", identity["prompt_versions"].get(name, now), now)
            for name, now in runtime.prompt_versions.items()
        ]
    differences = [
        models.BuildDifference(field=field, recorded=was, now=now)
        for field, was, now in compared
        if was != now
    ]
    steps = sum((Counter(each.steps) for each in answers), Counter[str]())
    readable = "different_build" if differences else "exact_candidate"
    return models.Replay(
        compatibility=readable if answers else "incompatible",
        differences=differences,
        events=max((each.events for each in answers), default=0),
        steps={label: steps[label] for label in LABELS},
        first_divergence=_earliest(each.first_divergence for each in answers),
        first_older_build=_earliest(each.first_older_build for each in answers),
        unattributed=sum(each.unattributed for each in answers),
        first_unattributed=_earliest(each.first_unattributed for each in answers),
        approximations=[found for each in answers for found in each.approximations],
    )


def _earliest(found: Iterable[models.Divergence | None]) -> models.Divergence | None:
    return min(filter(None, found), key=lambda each: each.seq, default=None)
