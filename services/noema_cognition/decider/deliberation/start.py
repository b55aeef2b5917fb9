"""Starts a deliberation if a model is routed, the circuit breaker is closed and budget remains."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.decider.warnings import warn
from noema_core.domain.definition.models import Role, provider_and_model
from noema_core.events.deliberation import DeliberationBegan, Purpose

ROLES: dict[Purpose, Role] = {
    "reply": "respond",
    "plan": "plan",
    "reading": "perceive",
    "summary": "summarise",
    "investigation": "plan",
    "diagnosis": "plan",
}
# These may use only a share of the day's tokens and of the queue, so that no storm can use up
# what replies and plans need.
_BUDGET_SHARES: dict[Purpose, float] = {
    "reading": 0.5,
    "summary": 0.5,
    "investigation": 0.5,
    "diagnosis": 0.8,
}
_MAX_OPEN = 20
_PROMPT_TOKENS = 2500
_BUDGET_SPENT = "the day's budget of tokens is spent"
BREAKER_OPEN = "the model's provider keeps failing"


def model_for(state: Cognition, purpose: Purpose) -> str | None:
    # A sandbox spends tokens only on words that a person has just sent it.
    if state.sandboxed and purpose not in ("reply", "reading"):
        return None
    name: str | None = getattr(state.definition.models, ROLES[purpose])
    return name


def tokens_today(state: Cognition, wall: datetime) -> int:
    spend = state.spends.get(wall.date().isoformat())
    return spend.tokens if spend else 0


def is_broken(ctx: CognitionContext, model: str) -> bool:
    """Whether the circuit breaker of the model's provider is open."""
    breaker = ctx.state.breakers.get(provider_and_model(model)[0])
    return breaker is not None and ctx.now < breaker.open_until


def obstacle(
    ctx: CognitionContext, purpose: Purpose, *, others: int, max_tokens: int | None = None
) -> str | None:
    """Says why no call may be made now. `others` counts the deliberations that may spend first."""
    state, share = ctx.state, _BUDGET_SHARES.get(purpose, 1)
    models, model = state.definition.models, model_for(state, purpose)
    if model and is_broken(ctx, model):
        return BREAKER_OPEN
    own = _PROMPT_TOKENS + (max_tokens or models.max_tokens)
    reserved = own + others * (_PROMPT_TOKENS + models.max_tokens)
    if tokens_today(state, ctx.wall) + reserved > share * models.daily_tokens:
        return _BUDGET_SPENT
    return "too many questions wait for the model" if others >= share * _MAX_OPEN else None


def begin(
    ctx: CognitionContext, purpose: Purpose, about_id: str, sources: Sequence[str], **given: Any
) -> str | None:
    """The purpose must have a model. Returns None if it began, and otherwise the reason."""
    state, model = ctx.state, model_for(ctx.state, purpose)
    assert model
    if reason := obstacle(ctx, purpose, others=len(state.deliberations)):
        if reason == _BUDGET_SPENT:
            warn(ctx, "budget_pressure", "tokens", reason)
        return reason
    deadline = ctx.now + state.definition.models.deadline
    began = DeliberationBegan(
        purpose=purpose, model=model, about_id=about_id, deadline=deadline, **given
    )
    ctx.emit(began, parents=sources, derived_from=sources)
    return None
