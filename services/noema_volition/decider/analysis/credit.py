"""Reads a track record: whether an action really helped, and what a page says of the past."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from noema_core.base.english import counted
from noema_core.domain.alerts.facts import roughly
from noema_core.domain.alerts.places import Place
from noema_volition.decider.analysis.survey import walk_from
from noema_volition.decider.records.incidents import TAKES_EFFECT_WITHIN, Incident
from noema_volition.decider.records.track_records import Case, TrackRecord, Trial
from noema_volition.decider.state import Volition

# A dependant's alert may resolve a little before its dependency's.
_RESOLVES_APART = timedelta(minutes=2)
_PROMPTLY = timedelta(minutes=1)
# Two alerts lasted alike if they differ by no more than this factor: the first if an alert has
# only seldom cleared by itself, and the second if it often has.
_ALIKE_IF_SELDOM, _ALIKE_IF_OFTEN = 1.25, 3


def case_of(state: Volition, incident_id: str) -> tuple[TrackRecord, Case] | None:
    if (record := state.track_records.first(("incident", incident_id))) is None:
        return None
    return record, next(each for each in record.cases if incident_id in each.incident_ids)


def records_at(state: Volition, place: Place) -> list[TrackRecord]:
    found = (each for key in place.lookups("at") for each in state.track_records.find(key))
    return [each for each in found if each.place.matches(place)]


def _dependencies_cases(
    state: Volition, record: TrackRecord, trial: Trial | None
) -> list[tuple[str, Case]]:
    """For a write to a dependency, only those of what that depends on in turn."""
    needed = (each.place for each in walk_from(state, record.place))
    own = next((each for each in needed if trial and trial.is_aimed_at(each.name)), record.place)
    others = (found for each in walk_from(state, own) for found in records_at(state, each.place))
    apart = (each for each in others if each.place.key not in (own.key, record.place.key))
    return [(each.place.name, case) for each in apart for case in each.cases]


def recovered_dependency(
    state: Volition, record: TrackRecord, case: Case, trial: Trial | None
) -> str:
    """The cause, or a dependency that recovered at the right time to explain the clearing."""
    names = [case.caused_by]
    if cleared_at := case.cleared_at:
        since = max(
            case.began_at, (trial.started_at if trial else cleared_at) - TAKES_EFFECT_WITHIN
        )
        names += (
            name
            for name, other in _dependencies_cases(state, record, trial)
            if other.cleared_at and other.began_at < cleared_at
            if since <= other.cleared_at <= cleared_at + _RESOLVES_APART
        )
    return next((name for name in names if name and not (trial and trial.is_aimed_at(name))), "")


def was_futile(state: Volition, record: TrackRecord, case: Case, trial: Trial) -> bool:
    """Whether something else was at fault, so that its failure says nothing about the action."""
    failing = (
        name
        for name, other in _dependencies_cases(state, record, trial)
        if other.began_at <= trial.started_at + _RESOLVES_APART
        if (other.cleared_at or other.began_at + timedelta(days=1)) >= trial.started_at
    )
    return any(name and not trial.is_aimed_at(name) for name in (case.caused_by, *failing))


def unaided_durations(state: Volition, record: TrackRecord) -> list[timedelta]:
    """How long the alert lasted each time that it cleared by itself."""
    return [
        each.lasted
        for each in record.cases
        if each.unaided and each.lasted and not recovered_dependency(state, record, each, None)
    ]


def like_unaided(
    record: TrackRecord, unaided: Sequence[timedelta], case: Case, trial: Trial
) -> timedelta | None:
    """A time after which the alert has cleared by itself, if this case lasted about as long."""
    if not (case.cleared_at and (lasted := case.lasted)):
        return None
    # One that lasted far longer is no rival explanation: the action cut this one short.
    if not (unaided := [each for each in unaided if each <= lasted * _ALIKE_IF_OFTEN]):
        return None
    is_often = len(unaided) >= 2 and 3 * len(unaided) >= len(record.cases)
    # An alert that outlasts all of those, and then clears right after the action, was fixed.
    outlasted = trial.started_at - case.began_at > max(unaided)
    is_prompt = case.cleared_at - trial.started_at <= _PROMPTLY
    factor = _ALIKE_IF_OFTEN if is_often and not (outlasted and is_prompt) else _ALIKE_IF_SELDOM
    return next((each for each in unaided if each / factor <= lasted <= each * factor), None)


def keeps_its_own_time(trials: Sequence[tuple[Case, Trial]]) -> bool:
    """Whether the alert lasted equally long, however early or late the action came."""
    timed = [(t.started_at - c.began_at, c.lasted) for c, t in trials if c.lasted]
    if len(timed) < 2:
        return False
    waits, durations = (max(each) - min(each) for each in zip(*timed, strict=True))
    return bool(waits >= _PROMPTLY and durations < waits / 2)


def _day(moment: datetime, today: datetime) -> str:
    return f"{moment.day} {moment:%B}" + f" {moment.year}" * (moment.year != today.year)


def _what_came_of(state: Volition, record: TrackRecord, case: Case, helped: set[str]) -> str:
    if case.trials:
        trial = case.trials[-1]
        verdict = (
            "did not help" if trial.helped is False else "ran, and is not known to have helped"
        )
        return f"{trial.action} {'helped' if trial.request_id in helped else verdict}"
    if case.denied:
        return f"a person denied {case.denied}"
    if name := recovered_dependency(state, record, case, None):
        return f"{name} was in trouble, and nothing was done to {record.place.name}"
    if case.unaided and case.lasted:
        return f"it cleared after {roughly(case.lasted)}, with no action on record"
    return "no action was taken"


def history_of(state: Volition, incident: Incident) -> str:
    """Such as "Seen once before, on 4 November: service.restart on database helped."

    It has only operational names and verdicts, so that it need not be sealed.
    """
    if (found := case_of(state, incident.id)) is None:
        return ""
    record, current = found
    earlier = [e for e in record.cases[: record.cases.index(current)] if not e.erased]
    if not earlier:
        return ""
    count, last = len(earlier) + record.forgotten, earlier[-1]
    unaided, trials = unaided_durations(state, record), [(c, t) for c in earlier for t in c.trials]
    helped = {
        t.request_id for c, t in trials if t.helped and not like_unaided(record, unaided, c, t)
    }
    times = {1: "once before,", 2: "twice before, last"}.get(count, f"{count} times before, last")
    text = f"Seen {times} on {_day(last.began_on, current.began_on)}"
    text += f": {_what_came_of(state, record, last, helped)}."
    if trials and (len(trials) > 1 or not last.trials):
        action = trials[-1][1].action
        runs = [t.request_id in helped for _, t in trials if t.action == action]
        text += f" In all, {action} helped {sum(runs)} of {counted(len(runs), 'time')}."
    return text
