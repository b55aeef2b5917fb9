"""Describes an incident, an outage or an approval for the CLI and the console, as a notice does.

The API's times are already wall times, so no clock steps apply.
"""

from datetime import datetime, timedelta

from noema_core.api import models
from noema_core.base.clock_steps import NO_STEPS
from noema_core.base.english import counted, series
from noema_core.base.names import FOLDING_SERVICES
from noema_core.domain.alerts.facts import Facts, listed
from noema_core.domain.alerts.severity import rank_of
from noema_core.domain.diagnosis import ModelConclusion, OutageCause

OPEN = ("escalated", "open")
_MAX_SUBJECTS = 8
_PLACES = ("cluster", "namespace", "environment", "env", "region", "instance", "mountpoint")
_ENVIRONMENTS = ("cluster", "environment", "env", "region")
# A heading and its text.
Line = tuple[str, str]


def urgency(incident: models.Incident) -> tuple[int, float, datetime]:
    """For sorting: by severity, then priority, then age."""
    began = min((alert.since for alert in incident.alerts), default=incident.opened_at)
    return -rank_of(incident.severity), -incident.priority, began


def lines_of_incident(incident: models.Incident, now: datetime) -> list[Line]:
    """Unlike a notice, it lists everything that was tried and found."""
    facts = Facts.model_validate(incident.model_dump() | {"incident_id": incident.id})
    cleared = incident.cleared
    lines = list(facts.lines(now if incident.status in OPEN and not cleared else None, NO_STEPS))
    if cleared and not cleared.no_recovery:
        lines.append(("Cleared", f"{cleared.at:%Y-%m-%d %H:%M} UTC"))
    if incident.held and incident.held != incident.reason:
        lines.append(("Held", incident.held))
    cited = facts.model_conclusion.findings if facts.model_conclusion else ()
    return [
        *(line for line in lines if line[1] not in cited),
        *(("Tried", describe_attempt(attempt)) for attempt in incident.attempts),
        *(
            ("Found", finding)
            for finding in dict.fromkeys(incident.findings)
            if finding not in cited
        ),
        *(facts.model_conclusion.cited_lines if facts.model_conclusion else ()),
    ]


def cause_of(outage: models.Outage) -> str:
    if outage.cause is None:
        return "not known"
    finding = OutageCause.model_construct(**dict(outage.cause)).finding
    return finding if outage.cause.conclusive and outage.cause.trusted else f"likely: {finding}"


def subjects_of(outage: models.Outage) -> str:
    return series(outage.subjects, limit=_MAX_SUBJECTS)


def headline(incident: models.Incident, outage: models.Outage | None = None) -> str:
    """The outage's cause if it has one, or else what the incident saw."""
    if outage and outage.cause:
        return cause_of(outage).replace("likely: ", "Likely cause: ", 1)
    return incident.seen or incident.subject


def action_of(item: models.Approval | models.Execution | models.CapabilityRequest) -> str:
    return f"{item.capability} on {item.target}" if item.target else item.capability


def whereabouts(alerts: list[models.AlertFacts]) -> str:
    """What tells an incident from its like elsewhere, such as "cluster eu, namespace shop"."""
    labels = alerts[0].labels if alerts else {}
    return ", ".join(f"{name} {labels[name]}" for name in _PLACES if labels.get(name))


def can_be_decided_with(approval: models.Approval, first: models.Approval) -> bool:
    """Not if its dry run has a warning, or it is for another alert, cluster or environment."""
    warned = approval.dry_run and approval.dry_run.warnings
    return not warned and _setting(approval) == _setting(first)


def _setting(approval: models.Approval) -> list[str | None]:
    alerts = approval.facts.alerts[:1] if approval.facts else []
    return [part for each in alerts for part in (each.name, *map(each.labels.get, _ENVIRONMENTS))]


def standing(inbox: models.Inbox) -> str:
    """It says that nothing waits only if nothing is open or firing, and everything was read."""
    if inbox.needing_a_person:
        return f"{counted(inbox.needing_a_person, 'thing needs', 'things need')} a person."
    if inbox.unread:
        return "Not everything could be read, so something may need a person."
    if in_hand := sum(inbox.counts.values()):
        return f"{counted(in_hand, 'incident is', 'incidents are')} still open, and in hand."
    if any(not each.silenced for each in inbox.firing):
        return "No incident is open, but alerts are still firing."
    return "Nothing is waiting for you."


def cautions(inbox: models.Inbox) -> list[str]:
    """What a reader of the inbox must know besides its items."""
    firing = [f"{e.name} on {e.subject}" + " (silenced)" * e.silenced for e in inbox.firing]
    return [
        *(f"This may be incomplete: {each}." for each in inbox.unread),
        *[f"Paused, and acting on nothing: {', '.join(inbox.paused)}."] * bool(inbox.paused),
        *[f"Still firing: {', '.join(dict.fromkeys(firing))}."] * bool(firing),
    ]


def says_more(outage: models.Outage) -> bool:
    """Whether it tells anything that its one incident does not."""
    return len(outage.incident_ids) > 1 or bool(outage.cause or outage.unread)


def lines_of_outage(outage: models.Outage) -> list[Line]:
    said = outage.model_conclusion and ModelConclusion(**dict(outage.model_conclusion))
    cited = said.findings if said else ()
    return [
        ("Cause", cause_of(outage)),
        *listed("Evidence", outage.cause.evidence if outage.cause else ()),
        *([said.line, *said.cited_lines] if said else ()),
        ("Subjects", subjects_of(outage)),
        *listed("Changed", (each for each in outage.changes if each not in cited)),
        *listed("Not read", outage.unread),
    ]


def lines_of_approval(approval: models.Approval, now: datetime) -> list[Line]:
    if approval.facts is None:
        return []
    facts = Facts.model_validate(approval.facts.model_dump())
    return list(facts.lines(now if approval.status == "pending" else None, NO_STEPS))


def change(reported: models.ReportedChange) -> str:
    """With its author and environment, unless its own words have them."""
    text = reported.what.rstrip(".")
    parts = ("by", reported.author), ("in", reported.environment)
    return text + "".join(f", {word} {part}" for word, part in parts if part not in text)


def downtime(down: models.Downtime) -> str:
    part = "" if len(down.services) == len(FOLDING_SERVICES) else f" ({', '.join(down.services)})"
    return f"Noema{part} was down for {to_the_second(down.ended_at - down.began_at)}"


def to_the_second(duration: timedelta) -> str:
    minutes, seconds = divmod(round(duration.total_seconds()), 60)
    hours, minutes = divmod(minutes, 60)
    parts = (hours, "h"), (minutes, "m"), (seconds, "s")
    return " ".join(f"{count}{unit}" for count, unit in parts if count) or "0s"


def asked_for(incident: models.Incident, approval: models.Approval) -> bool:
    if approval.facts:
        return approval.facts.incident_id == incident.id
    # An approval from an earlier release has no facts.
    return any(attempt.request_id == approval.request_id for attempt in incident.attempts)


def describe_attempt(attempt: models.Attempt) -> str:
    decided = f", decided by {attempt.decided_by}" if attempt.decided_by else ""
    verdict = {None: "", True: ". It helped", False: ". It did not help"}[attempt.helped]
    seen = f"; {attempt.seen}" if attempt.seen else ""
    return f"{attempt.action}: {attempt.outcome}{decided}{verdict}{seen}"
