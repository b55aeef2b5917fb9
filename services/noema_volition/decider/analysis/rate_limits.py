"""When a responsibility's cooldown and hourly cap next let it open an incident."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from noema_core.base.values import EPOCH
from noema_core.decider.global_state import GlobalState
from noema_core.domain.definition.commitments import Responsibility, Terms, numbered
from noema_volition.decider.records.alarms import Alarm
from noema_volition.decider.records.incidents import Recurrence

HOUR = timedelta(hours=1)
# An alert that fires for this long is not a blip.
_MAX_BLIP = timedelta(minutes=5)


class RateLimits(NamedTuple):
    """How often a responsibility may open an incident for one subject. Zero means no limit."""

    cooldown: timedelta = timedelta()
    max_per_hour: int = 0
    # Whether the cooldown also applies after an incident that ended before its write.
    strict: bool = True
    # Whether such incidents count in full towards the cap.
    strict_cap: bool = True


_WRITE_DEFAULTS = RateLimits(timedelta(minutes=10), 3)


def _may_write(global_state: GlobalState, terms: Responsibility) -> bool:
    names = (step.capability or "" for _, step in numbered(terms.runbook))
    used = map(global_state.capabilities.get, names)
    return any(each and each.access == "write" for each in used)


def limits_of(global_state: GlobalState, terms: Terms) -> RateLimits:
    writes = isinstance(terms, Responsibility) and _may_write(global_state, terms)
    return _limits(terms, writes=writes)


def possible_openings(history: Recurrence | None, terms: Terms) -> Iterator[datetime]:
    """Both possible times, for timers, which do not know which capabilities write."""
    return (next_opening(history, _limits(terms, writes=writes)) for writes in (False, True))


def _limits(terms: Terms, *, writes: bool) -> RateLimits:
    if not isinstance(terms, Responsibility):
        return RateLimits()
    # A schedule sets its own rate, so it gets no default limits.
    usual = _WRITE_DEFAULTS if writes and not terms.when.cron else RateLimits()
    return RateLimits(
        usual.cooldown if terms.cooldown is None else terms.cooldown,
        usual.max_per_hour if terms.max_per_hour is None else terms.max_per_hour,
        strict=terms.cooldown is not None,
        strict_cap=terms.max_per_hour is not None,
    )


def _capped_until(opened_at: Sequence[datetime], cap: int) -> datetime:
    return opened_at[-cap] + HOUR if cap and len(opened_at) >= cap else EPOCH


def next_opening(
    history: Recurrence | None, limits: RateLimits, alarm: Alarm | None = None
) -> datetime:
    if history is None or not history.opened_at:
        return EPOCH
    capped_until = _capped_until(history.opened_at, limits.max_per_hour)
    if alarm and not limits.strict_cap:
        # Blips count against further blips, but not against a lasting outage.
        acted_at = [at for at in history.opened_at if at not in history.called_off_at]
        past_the_blips = min(capped_until, alarm.known_since + _MAX_BLIP)
        capped_until = max(past_the_blips, _capped_until(acted_at, limits.max_per_hour))
    if history.called_off and not limits.strict:
        return capped_until
    return max(history.opened_at[-1] + limits.cooldown, capped_until)
