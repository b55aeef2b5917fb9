"""A mind's present affect, awareness and calibration. Decay is worked out as it is read."""

from collections.abc import Iterator
from typing import get_args

from noema_cognition.decider import feelings
from noema_cognition.decider.deliberation.model_request import checkpoint_of
from noema_cognition.decider.deliberation.start import tokens_today
from noema_cognition.decider.scoring.calibration import diagram
from noema_cognition.decider.state import Cognition
from noema_cognition.providers import route
from noema_cognition.settings import ModelSettings
from noema_core.api import models
from noema_core.config.settings import from_environment
from noema_core.decider.state import ONLY
from noema_core.domain.definition.models import Role, provider_and_model
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noesis.core import SelfModel
from noesis.providers import ProviderError


async def affect(context: QueryContext, query: queries.Affect) -> models.Affect:
    state: Cognition = await context.state()
    drives, felt = feelings.levels(state, context.loop.clock())
    resting_drives, resting_affect = feelings.baselines(state.definition.personality)
    weights = feelings.scaled_weights(state.configuration, drives, felt)
    baselines = {"drives": resting_drives, "affect": resting_affect}
    return models.Affect(drives=drives, affect=felt, baselines=baselines, attention_weights=weights)


async def awareness(context: QueryContext, query: queries.Awareness) -> models.Awareness:
    state: Cognition = await context.state()
    aware, biography = state.awareness, state.biographies.get(ONLY)
    now, lag = context.loop.clock.read()
    opened = (each.open_until - lag for each in state.breakers if each.open_until > now)
    open_until = max(opened, default=None)
    return models.Awareness(
        mode=aware.mode,
        mode_reason=aware.reason,
        focus=aware.focus or None,
        cycles=aware.cycles,
        deliberation={
            **SelfModel.from_json(checkpoint_of(state)).snapshot(),
            "under_way": len(state.deliberations),
            "tokens_today": tokens_today(state, now - lag),
            "breaker_open_until": open_until,
            "problems": list(_problems_with_models(state)),
        },
        personality_version=biography.personality_version if biography else None,
    )


def _problems_with_models(state: Cognition) -> Iterator[str]:
    for role in get_args(Role):
        if name := getattr(state.definition.models, role):
            try:
                route(name, from_environment(ModelSettings).model_providers)
            except ProviderError as error:
                yield f"{role}: {name} cannot be called, as {error}"
            else:
                if state.breakers.get(provider_and_model(name)[0]):
                    yield f"{role}: the latest call to the provider of {name} failed"


async def calibration(context: QueryContext, query: queries.Calibration) -> models.Calibration:
    return models.Calibration.model_validate(diagram((await context.state()).calibration))
