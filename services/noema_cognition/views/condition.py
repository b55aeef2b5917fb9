"""A mind's present affect, awareness and calibration. Decay is worked out as it is read."""

from noema_cognition.decider import feelings
from noema_cognition.decider.deliberation.model_request import checkpoint_of
from noema_cognition.decider.deliberation.start import tokens_today
from noema_cognition.decider.scoring.calibration import diagram
from noema_cognition.decider.state import Cognition
from noema_core.api import models
from noema_core.decider.state import ONLY
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noesis.core import SelfModel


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
        },
        personality_version=biography.personality_version if biography else None,
    )


async def calibration(context: QueryContext, query: queries.Calibration) -> models.Calibration:
    return models.Calibration.model_validate(diagram((await context.state()).calibration))
