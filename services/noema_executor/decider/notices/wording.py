"""The text of a notice. Each part is cut to a maximum length and kept on one line."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from noema_core.base.clock_steps import ClockSteps
from noema_core.base.english import series
from noema_core.domain.alerts.facts import Facts, listed, nth_time
from noema_core.domain.alerts.outage_facts import OutageFacts
from noema_core.domain.alerts.severity import INFO, rank_of
from noema_core.domain.authority.dry_runs import DryRun
from noema_core.domain.diagnosis import ModelConclusion
from noema_core.events.approvals import ApprovalRequested
from noema_core.events.commitments import IncidentEscalated, IncidentReported
from noema_core.events.monitoring import SenderWarned
from noema_core.events.notices import Kind, NoticeItem
from noema_core.events.plans import CapabilityRequested
from noema_core.events.proposals import AutonomyNarrowed, ProposalMade

# A heading and its text.
Line = tuple[str, str]

_MAX_PART = 300
_MAX_FACT = 1000
_MAX_WARNINGS = 3
# Escaped for any format, one item then still fits in a message.
_MAX_ITEM = 6000
# Singular and plural, in the order in which a notice lists equally urgent items.
KINDS: dict[Kind, tuple[str, str]] = {
    "approval": ("approval", "approvals"),
    "escalation": ("escalation", "escalations"),
    "capability_request": ("request for a grant", "requests for a grant"),
    "returned": ("trouble that is back", "troubles that are back"),
    "message": ("message", "messages"),
    "ended": ("incident ended", "incidents ended"),
}


def clip(text: str, limit: int = _MAX_PART) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def named(names: Sequence[str], limit: int = 5) -> str:
    return series([*(clip(each, 70) for each in names[:limit]), *names[limit:]], limit=limit)


def approval_text(event: ApprovalRequested, lag: timedelta) -> str:
    until = f"Expires {(event.expires_at - lag).astimezone(UTC):%Y-%m-%d %H:%M} UTC."
    if event.while_firing:
        until = "It can be approved for as long as the alert fires."
    question, *details = _question(str(event.action), event.dry_run)
    opening = f"{question} Risk: {event.risk}. {until}"
    return "\n".join([opening, *details, f"Reason: {clip(event.reason)}"])


def _question(action: str, dry_run: DryRun | None) -> list[str]:
    if dry_run is None:
        return [f"Approve {clip(action)}?"]
    return [
        f"Approve: {clip(dry_run.summary)}?",
        *(f"Warning: {clip(each)}" for each in dry_run.warnings[:_MAX_WARNINGS]),
        f"Dry run of {clip(action)}: {clip('; '.join(dry_run.changes), _MAX_FACT)}",
    ]


def capability_request_text(event: CapabilityRequested) -> str:
    wanted = f"{event.capability} on {event.target}" if event.target else event.capability
    return f"Grant {clip(wanted)}?\nReason: {clip(event.reason)}"


def escalation_text(event: IncidentEscalated) -> str:
    still, reminder = ("still ", f" (reminder {event.repeat})") if event.repeat else ("", "")
    call = f" {still}needs a person{reminder}"
    if event.facts and rank_of(event.facts.severity) == INFO and not event.approval_id:
        call = ", for information"
    lines = [f"{clip(event.subject)}{call}: {clip(event.reason)}"]
    if event.approval_id:
        lines += _question(event.awaits, event.dry_run)
    if event.rose_from and event.facts:
        lines.append(f"Severity rose from {clip(event.rose_from)} to {clip(event.facts.severity)}.")
    if event.paused:
        lines.append("Paused: the mind takes no action until it is resumed.")
    return "\n".join(lines)


def escalation_facts(event: IncidentEscalated) -> Facts:
    facts = event.facts or Facts(incident_id=event.incident_id, subject=event.subject)
    return facts.but(seen=event.seen, tried=event.tried, found=event.found)


def report_text(event: IncidentReported) -> str:
    subject = clip(event.facts.subject if event.facts else "")
    if event.news == "returned":
        return f"{subject} is in trouble again: {clip(event.reason)}. The mind is at work on it."
    if event.fires_on:
        return f"{subject} is still in trouble, but this incident has ended: {clip(event.reason)}"
    if event.facts and event.facts.occurrence > 1:
        again = nth_time(event.facts.occurrence)
        return f"{subject} was in trouble again ({again}). Ended: {clip(event.reason)}"
    return f"Ended for {subject}: {clip(event.reason)}"


def conclusion_text(subject: str, said: ModelConclusion, listed: Container[str]) -> str:
    """It does not repeat the findings that the page has `listed`."""
    lines = [said.line, *(line for line in said.cited_lines if line[1] not in listed)]
    if repeats := len(said.findings) + 1 - len(lines):
        lines.append(("Model cites", f"{repeats} of the findings on the page"))
    return fitted(f"Update on {clip(subject)}, from a language model, which may be wrong", lines)


def warning_text(event: SenderWarned) -> str:
    lines = [f"{clip(event.by.name)}: {clip(event.warning)}", clip(event.details, _MAX_FACT)]
    return "\n".join(filter(None, lines))


def autonomy_text(event: ProposalMade | AutonomyNarrowed, mind: str, id: str) -> str:
    if isinstance(event, ProposalMade):
        advice = f"Nothing changes unless an operator adopts it. See: noema proposals {mind} {id}"
    else:
        advice = f"An operator can undo this by revoking the commitment {clip(event.commitment)}."
    return f"{clip(event.summary(), _MAX_FACT)}.\n{advice}"


def unknown_cause(outage: OutageFacts) -> str:
    return "not known yet, and is being looked for" if outage.investigating else "not known"


def changes_of(outage: OutageFacts, own: Iterable[str]) -> tuple[str, ...]:
    """The outage words a change as an incident does, but with details before its time."""

    def is_listed(change: str) -> bool:
        what, _, time = change.rpartition(", at ")
        return any(each.startswith(what) and each.endswith(time) for each in outage.changes)

    return *outage.changes, *(each for each in own if not is_listed(each))


def _named_writes(writes: list[str]) -> str:
    """One action on several targets is said once."""
    actions, _, targets = zip(*(each.partition(" on ") for each in writes), strict=True)
    is_one = len(set(actions)) == 1 and all(targets)
    return f"{actions[0]} on {named(targets)}" if is_one else named(writes)


def diagnosis_lines(outage: OutageFacts) -> Iterator[Line]:
    held = defaultdict[str, list[str]](list)
    for each in outage.members:
        if each.held:
            held[each.held_for].append(each.held)
    waits = (f"{_named_writes(writes)}, waiting for {subject}" for subject, writes in held.items())
    yield from listed("Held", waits)
    yield from listed("Not read", outage.unread)


def with_facts(item: NoticeItem, now: datetime, steps: ClockSteps, *, earlier: bool) -> NoticeItem:
    """Appends the item's facts, as of `now`, to its opening lines."""
    if (facts := item.facts) is None:
        return item
    severity = f"[{clip(facts.severity)}] " * bool(facts.severity and item.kind != "ended")
    name = f"{clip(facts.alert_name)}: " * (facts.alert_name not in ("", facts.subject))
    name += "(an earlier incident) " * earlier
    if item.kind == "ended":
        # Enough to tell which incident it was, and what was done.
        headings = ("Alert", "Labels", "Summary", "Seen", "Tried")
        lines = [line for line in facts.lines(None, steps) if line[0] in headings]
    elif outage := item.outage:
        facts = facts.but(cause=outage.cause, changes=changes_of(outage, facts.changes))
        lines = [("Cause", unknown_cause(outage))] * (outage.cause is None)
        lines += [*facts.lines(now, steps), *diagnosis_lines(outage)]
    else:
        lines = list(facts.lines(now, steps))
    return item.but(text=fitted(f"{severity}{name}{item.text}", lines), facts=facts)


def fitted(opening: str, facts: Iterable[Line]) -> str:
    """Cuts the longest lines until the text fits in one item."""
    lines = [f"{heading}: {clip(text, _MAX_FACT)}" for heading, text in facts]
    lines = [*opening.split("\n"), *lines]
    while len(text := "\n".join(lines)) > _MAX_ITEM:
        longest = max(range(1, len(lines)), key=lambda index: len(lines[index]))
        lines[longest] = clip(lines[longest], len(lines[longest]) // 2)
    return text


def _counted(counts: Mapping[Kind, int]) -> str:
    return ", ".join(
        f"{count} {names[count != 1]}"
        for kind, names in KINDS.items()
        if (count := counts.get(kind))
    )


def notice_text(
    mind: str,
    items: Sequence[NoticeItem],
    more: Mapping[Kind, int],
    more_alerts: Mapping[str, int] | None = None,
) -> str:
    """An item's later lines are indented, so that its text cannot pose as another item."""
    counts = Counter(item.kind for item in items) + Counter(more)
    lines = [f"{mind}: {_counted(counts) or 'nothing to tell'}"]
    lines += ["• " + "\n   ".join(item.text.splitlines()) for item in items]
    if more:
        names = ", ".join(f"{count} {name}" for name, count in (more_alerts or {}).items())
        lines.append(f"Not shown: {_counted(more)}{f' ({names})' * bool(names)}")
    return "\n".join(lines)
