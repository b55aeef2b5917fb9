"""One outage, or an incident that is in none, as Markdown."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_core import briefing
from noema_core.api import models
from noema_core.domain.alerts.facts import listed
from noema_core.writeups.markdown import escape, fact, section, table

_MAX_ROWS = 25


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}" if moment else ""


def _span(seconds: float, start: datetime | None, end: datetime | None) -> str:
    took = briefing.to_the_second(timedelta(seconds=seconds))
    return f"{took}, from {_time(start)} to {_time(end)}"


def _figures(stats: models.OutageStats) -> Iterator[str]:
    if stats.escalated_at is None:
        answered = "nobody was needed"
    elif stats.seconds_to_acknowledge is None:
        answered = f"nobody answered. A person was needed from {_time(stats.escalated_at)}"
    elif stats.seconds_to_acknowledge == 0:
        answered = "0s, as a person had it already"
    else:
        answered = _span(stats.seconds_to_acknowledge, stats.escalated_at, stats.answered_at)
    if stats.seconds_to_recover is not None:
        recovered = _span(stats.seconds_to_recover, stats.since, stats.cleared_at)
    elif stats.status == "open":
        recovered = f"it is not over. It began at {_time(stats.since)}"
    else:
        recovered = f"no recovery was reported. It began at {_time(stats.since)}"
    yield f"- Time to acknowledge: {answered}"
    yield f"- Time to recover: {recovered}"
    yield f"- Fixed unattended: {'yes' if stats.fixed_unattended else 'no'}"


def _figures_of_one(incident: models.Incident) -> Iterator[str]:
    """It has no alert, and so nothing recovers."""
    asked, answered = incident.escalated_at, incident.acknowledged_at
    if asked and answered:
        took = max((answered - asked).total_seconds(), 0)
        yield f"- Time to acknowledge: {_span(took, asked, answered)}"
    else:
        yield f"- Time to acknowledge: {'nobody answered' if asked else 'it was not escalated'}"


def _seen(incident: models.Incident) -> str:
    said = (f"{each.summary} {each.description}".strip() for each in incident.alerts)
    return next(filter(None, said), incident.seen)


def _impact(found: models.Postmortem) -> Iterator[str]:
    incidents = sorted(found.incidents, key=briefing.urgency)
    rows = (
        (
            each.subject,
            ", ".join(dict.fromkeys(alert.name for alert in each.alerts)),
            each.severity,
            _seen(each),
            each.status + f": {each.reason}" * bool(each.reason),
        )
        for each in incidents[:_MAX_ROWS]
    )
    yield from table(("Subject", "Alerts", "Severity", "Seen", "Incident"), rows)
    if more := Counter(e.alerts[0].name if e.alerts else e.origin for e in incidents[_MAX_ROWS:]):
        counts = ", ".join(f"{count} of {escape(name)}" for name, count in more.most_common())
        yield from ("", f"More incidents: {counts}.")
    if found.more_incidents:
        yield from ("", f"Another {found.more_incidents} are left out here and in the timeline.")


def _cause(found: models.Postmortem) -> Iterator[str]:
    lines = briefing.lines_of_outage(found.outage) if found.outage else []
    yield from (fact(each) for each in lines if each[0] != "Subjects")
    said = {text for _, text in lines}
    findings = (text for each in found.incidents for text in each.findings if text not in said)
    yield from map(fact, listed("Found", findings))


def markdown(found: models.Postmortem) -> Iterator[str]:
    outage, stats = found.outage, found.stats
    record = outage or found.incidents[0]
    title = briefing.subjects_of(outage) if outage else found.incidents[0].subject
    origin = f" ({record.mind_origin})" if record.mind_origin else ""
    yield from (f"# Post-mortem: {escape(title)}", "")
    what = f"The {'outage' if outage else 'incident'} `{record.id}` of {found.mind}{origin}"
    yield from (f"{what}. Times are UTC.", "")
    yield from _figures(stats) if stats else _figures_of_one(found.incidents[0])
    yield ""
    yield from section("Impact", _impact(found))
    yield from section("Cause and evidence", _cause(found))
    rows = ((_time(each.at), each.kind, each.text) for each in found.timeline)
    yield from section("Timeline", table(("When", "Kind", "What"), rows))
