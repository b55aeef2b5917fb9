"""The mind's hourly cap on writes, of which a part is reserved for urgent incidents."""

from collections.abc import Iterator
from datetime import datetime

from noema_core.base.english import counted
from noema_core.domain.alerts.severity import CRITICAL
from noema_volition.decider.analysis.rate_limits import HOUR
from noema_volition.decider.operations.escalation import escalate
from noema_volition.decider.plans.step_context import StepContext
from noema_volition.decider.records.plans import is_urgent
from noema_volition.decider.records.wants import Want
from noema_volition.decider.state import Volition, VolitionContext

# One in this many of the hour's writes is reserved.
_URGENT_RESERVE_DIVISOR = 5
_SURPLUS = "more incidents wait than the mind can act on under"


def _cap(state: Volition, *, urgent: bool) -> int:
    whole = state.configuration.max_writes_per_hour
    return whole if urgent else whole - whole // _URGENT_RESERVE_DIVISOR


def _writes_left(ctx: VolitionContext, *, urgent: bool) -> int:
    return _cap(ctx.state, urgent=urgent) - ctx.state.writes.count_after("counted", ctx.now - HOUR)


def _describe(state: Volition, *, urgent: bool) -> str:
    whole = state.configuration.max_writes_per_hour
    reserved = whole - _cap(state, urgent=urgent)
    less = f", less {reserved} that it keeps for critical alerts" * bool(reserved)
    return f"its cap of {counted(whole, 'write')} an hour{less}"


def reopenings(state: Volition) -> Iterator[datetime]:
    """When each cap next allows a write."""
    for urgent in (False, True):
        if oldest := state.writes.nth_latest("counted", _cap(state, urgent=urgent)):
            yield oldest + HOUR


def wait_if_reached(current: StepContext) -> bool:
    ctx, incident = current.ctx, current.incident
    urgent = incident is not None and is_urgent(current.plan.rank, incident.priority)
    if not current.writes or _writes_left(ctx, urgent=urgent) > 0:
        return False
    cap = _describe(ctx.state, urgent=urgent)
    reason = f"the mind has reached {cap}"
    is_known = incident is not None and (incident.reason or "").endswith(cap)
    if current.block("resource_unavailable", reason) and not is_known:
        escalate(ctx, incident, reason)
    return True


def escalate_if_surplus(ctx: VolitionContext, want: Want, decision_id: str) -> None:
    """Tells people at once of a want that waits for a place behind more than the cap allows.

    They would otherwise hear of a storm only when the last allowed write had been checked.
    """
    state, incident = ctx.state, ctx.state.incident_of(want.id)
    if incident is None or incident.told:
        return
    urgent = is_urgent(want.rank, incident.priority)
    ranks = range(want.rank, CRITICAL + 1)
    waiting = sum(state.wants.count(("awaits_place", rank)) for rank in ranks)
    waiting += sum(bool(e.writes) and not e.attempts for e in state.intentions.find("active"))
    if 0 < _writes_left(ctx, urgent=urgent) < waiting:
        escalate(ctx, incident, f"{_SURPLUS} {_describe(state, urgent=urgent)}", [decision_id])
