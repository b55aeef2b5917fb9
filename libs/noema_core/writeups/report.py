"""The hand-over, as Markdown: what needs a person, and then the rest with repeats grouped."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import TypeVar

from noema_core import briefing
from noema_core.api import models
from noema_core.api.models import HandoverReport
from noema_core.base.clock import wall_clock
from noema_core.base.english import series
from noema_core.base.grouping import grouped
from noema_core.briefing import OPEN, action_of
from noema_core.writeups.markdown import escape, fact, section

_MAX_LINES = 10
_MAX_NAMES = 3
_MAX_WITH_FACTS = 2
_MAX_NOTE = 500

T = TypeVar("T")


def _time(moment: datetime) -> str:
    return f"{moment:%m-%d %H:%M}"


def _when(moments: Iterable[datetime]) -> str:
    first, *later = map(_time, sorted(moments))
    until = f" to {later[-1]}" if later and later[-1] != first else ""
    return first + until + f", {len(later) + 1} times" * bool(later)


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    return list(grouped(items, key).values())


def _first(lines: Iterable[str], see: str, most: int = _MAX_LINES) -> list[str]:
    shown = list(lines)
    return [*shown[:most], f"- And {len(shown) - most} more: `{see}`"] if shown[most:] else shown


def _some(names: Iterable[str]) -> str:
    return escape(series(dict.fromkeys(names), limit=_MAX_NAMES))


def _tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in Counter(words).most_common())


def _alert(incident: models.Incident) -> str:
    return incident.alerts[0].name if incident.alerts else incident.responsibility


def _headline(alike: list[models.Incident]) -> str:
    """The first is the most urgent."""
    names = [*filter(None, map(_alert, alike))]
    severity = f" ({escape(alike[0].severity)})" * bool(alike[0].severity)
    return f"**{_some(e.subject for e in alike)}**{f', {_some(names)}' * bool(names)}{severity}"


def _tried(alike: list[models.Incident]) -> str:
    attempts = [*{each.request_id: each for e in alike for each in e.attempts}.values()]
    if len(attempts) < 2:
        return "".join(f". Tried {escape(briefing.describe_attempt(each))}" for each in attempts)
    verdicts = {True: "helped", False: "did not help"}
    outcomes = _tally(e.outcome if e.helped is None else verdicts[e.helped] for e in attempts)
    return f". Tried {_some(each.action for each in attempts)}: {outcomes}"


def _shared_outages(report: HandoverReport) -> dict[str | None, models.Outage]:
    return {each.id: each for each in report.outages if len(each.incident_ids) > 1}


def _open_matters(report: HandoverReport) -> list[list[models.Incident]]:
    """An outage is one matter, and so are lone incidents that stand alike."""
    shared = _shared_outages(report)

    def matter(each: models.Incident) -> Hashable:
        alike = _alert(each), each.status, each.reason, each.acknowledged_by
        return each.outage_id if each.outage_id in shared else alike

    return _grouped((each for each in report.incidents if each.status in OPEN), matter)


def _open_line(alike: list[models.Incident], outage: models.Outage | None) -> str:
    first = next(filter(_is_unanswered, alike), alike[0])
    why = first.reason or first.held or "the mind is working on it"
    if outage and outage.cause:
        why = f"{len(alike)} open incidents; the cause: {briefing.cause_of(outage)}"
    owner = first.acknowledged_by
    held = f"acknowledged by {escape(owner)}" if owner else "not acknowledged"
    since = f"since {_time(min(each.opened_at for each in alike))}"
    id = outage.id if outage else first.id
    return f"- {_headline(alike)}: {escape(why)}; {held}, open {since} (`{id}`){_tried(alike)}"


def _is_unanswered(incident: models.Incident) -> bool:
    return incident.status == "escalated" and incident.acknowledged_at is None


def _other_needs(report: HandoverReport) -> Iterator[str]:
    pending = (each for each in report.approvals if each.status == "pending")
    for alike in _grouped(pending, lambda each: each.capability):
        if len(alike) > _MAX_NAMES:
            targets = _some(each.target for each in alike)
            yield f"- {len(alike)} approvals of {escape(alike[0].capability)} wait, on {targets}"
            continue
        for each in alike:
            until = f"by {_time(each.expires_at)}"
            lasts = "while its alert fires" if each.while_firing else until
            yield f"- Approve or deny {escape(action_of(each))} {lasts} (`{each.id}`)"
    for run in report.executions:
        if run.status == "outcome_unknown" and not run.settled_by:
            yield f"- It is not known whether {escape(action_of(run))} took effect (`{run.id}`)"
    for asked in report.capability_requests:
        yield f"- The mind asks for a grant of {escape(action_of(asked))} (`{asked.id}`)"
    for proposal in report.proposals:
        yield f"- Proposed: {escape(proposal.summary)} (`{proposal.id}`)"


def _still_open(report: HandoverReport) -> Iterator[str]:
    mind, shared = report.mind, _shared_outages(report)
    asking = {e.facts.incident_id for e in report.approvals if e.status == "pending" and e.facts}
    needing, in_hand = list[list[models.Incident]](), list[list[models.Incident]]()
    for alike in _open_matters(report):
        needs_a_person = any(_is_unanswered(each) or each.id in asking for each in alike)
        (needing if needs_a_person else in_hand).append(alike)

    def lines(matters: list[list[models.Incident]]) -> list[str]:
        found = (_open_line(alike, shared.get(alike[0].outage_id)) for alike in matters)
        return _first(found, f"noema incidents {mind}")

    needs = [f"- The mind is paused, and acts on nothing: `noema resume {mind}`"] * report.paused
    for place, line in enumerate(lines(needing)):
        needs.append(line)
        if place < _MAX_WITH_FACTS:
            first = needing[place][0]
            brief = first.model_copy(update={"alerts": first.alerts[:1], "attempts": []})
            facts = briefing.lines_of_incident(brief, wall_clock())
            needs += [f"  {fact(each)}" for each in facts if each[0] != "Evidence"][:_MAX_LINES]
    needs += _first(_other_needs(report), f"noema report {mind} --json")
    yield from section("Needs a person", needs or ["Nothing."])
    yield from section("In hand", lines(in_hand))


def _ended_outages(report: HandoverReport) -> Iterator[str]:
    members = {e[0].outage_id: e for e in _grouped(report.incidents, lambda e: e.outage_id)}
    ended = (each for each in _shared_outages(report).values() if each.status != "open")
    for alike in _grouped(ended, lambda e: briefing.cause_of(e) if e.cause else e.id):
        last, subjects = alike[-1], _some(name for each in alike for name in each.subjects)
        stats = next((each for each in report.stats if each.id == last.id), None)
        took = ""
        if stats and stats.seconds_to_recover is not None:
            lasted = briefing.to_the_second(timedelta(seconds=stats.seconds_to_recover))
            took = f", {'the last ' * (len(alike) > 1)}recovered in {lasted}"
        tried = _tried([one for each in alike for one in members.get(each.id, ())])
        what = f"**{subjects}**{took}; the cause: {escape(briefing.cause_of(last))}"
        yield f"- {_when(each.since for each in alike)}: {what} (`{last.id}`){tried}"


def _ended_incidents(report: HandoverReport) -> Iterator[str]:
    """The commonest first."""
    shared = _shared_outages(report)
    found: dict[str | None, str] = {e.id: briefing.cause_of(e) for e in report.outages if e.cause}
    ended = (e for e in report.incidents if e.status not in OPEN and e.outage_id not in shared)
    for alike in sorted(_grouped(ended, _alert), key=len, reverse=True):
        last = max(alike, key=lambda each: each.opened_at)
        how = last.status + f", as {last.reason}" * bool(last.reason)
        how = last.reason if last.status == "silenced" and last.reason else how
        how = _tally(each.status for each in alike) if alike[1:] else escape(how)
        if causes := [cause for each in alike if (cause := found.get(each.outage_id))]:
            how += f"; the cause: {_some(causes)}"
        when = _when(each.opened_at for each in alike)
        yield f"- {when}: {_headline(alike)}: {how} (`{last.id}`){_tried(alike)}"


def _answer(approval: models.Approval) -> str:
    by = f" by {approval.decided_by}" * bool(approval.decided_by)
    note = f": {approval.note}" * bool(approval.note)
    if approval.changed is None:
        return f"{approval.status}{by}{note}"
    if approval.changed.target == approval.target:
        return f"{approval.status} with other parameters{by}{note}"
    return f"{approval.status} for {approval.changed.target} instead{by}{note}"


def _decisions(report: HandoverReport) -> Iterator[str]:
    decided = (each for each in report.approvals if each.status != "pending")
    for alike in _grouped(decided, lambda each: (each.capability, _answer(each))):
        when = _when(each.ended_at or each.created_at for each in alike)
        yield f"- {when}: {_some(map(action_of, alike))}: {escape(_answer(alike[0]))}"


def _activity(report: HandoverReport) -> Iterator[str]:
    """The latest first, since a hand-over is the last thing that a shift does."""
    subjects = {id: briefing.subjects_of(e) for e in report.outages for id in (e.id, *e.merged_ids)}
    subjects |= {each.id: each.subject for each in report.incidents}
    for alike in _grouped(reversed(report.activity), lambda each: each.summary):
        about = _some(subjects.get(each.about_id, each.about_id) for each in alike)
        said = escape(alike[0].summary[:_MAX_NOTE]) + "…" * (len(alike[0].summary) > _MAX_NOTE)
        yield f"- {_when(each.created_at for each in alike)}: **{about}**: {said}"


def _silences(report: HandoverReport) -> Iterator[str]:
    for each in reversed(report.silences):
        lasts = f"until {_time(each.until)}" if each.status == "active" else each.status
        why = f": {escape(each.reason)}" * bool(each.reason)
        about = f"**{escape(each.subject)}** ({lasts}, by {escape(each.by)}{why})"
        yield f"- {_time(each.created_at)}: {about}. It hid: {_some(each.silenced) or 'nothing'}"


def _changes(report: HandoverReport) -> Iterator[str]:
    """The latest of each subject's. Subjects that had an incident come first."""
    troubled = {each.subject.lower() for each in report.incidents}
    groups = _grouped(reversed(report.changes), lambda each: tuple(each.subjects) or each.what)
    for alike in sorted(groups, key=lambda alike: troubled.isdisjoint(alike[0].subjects)):
        when = _when(each.at for each in alike) + ", the last" * (len(alike) > 1)
        yield f"- {when}: {escape(briefing.change(alike[0]))}"


def _interruptions(report: HandoverReport) -> Iterator[str]:
    found = [(each.created_at, each.summary) for each in report.pauses]
    found += [(each.began_at, briefing.downtime(each)) for each in report.downtimes]
    return (f"- {_time(at)}: {escape(text)}" for at, text in sorted(found, reverse=True))


def markdown(report: HandoverReport) -> Iterator[str]:
    origin = f" ({report.mind_origin})" if report.mind_origin else ""
    yield from (f"# {report.mind}{origin} since {report.since:%Y-%m-%d %H:%M} UTC", "")
    yield from _still_open(report)
    whole = f"noema report {report.mind} --json"
    for title, lines in {
        "Outages that ended": _ended_outages(report),
        "Other incidents that ended": _ended_incidents(report),
        "What people did": _activity(report),
        "Approvals": _decisions(report),
        "Silences": _silences(report),
        "Changes": _changes(report),
        "Pauses and downtime": _interruptions(report),
    }.items():
        yield from section(title, _first(lines, whole))
    yield f"Incidents in all: {_tally(each.status for each in report.incidents) or 'none'}."
    yield ""
