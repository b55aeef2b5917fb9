"""The words of a notice. Each part is cut to a length and kept to its line."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC

from noema_core.events.approvals import ApprovalRequested
from noema_core.events.commitments import IncidentEscalated
from noema_core.events.notices import Kind, NoticeItem
from noema_core.events.plans import CapabilityRequested

_LONGEST_PART = 300
_MOST_PARTS = 5
# One and many, in the order in which a notice lists them.
KINDS: dict[Kind, tuple[str, str]] = {
    "approval": ("approval", "approvals"),
    "escalation": ("escalation", "escalations"),
    "capability_request": ("request for a grant", "requests for a grant"),
    "message": ("message", "messages"),
}


def clipped(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_PART else f"{line[: _LONGEST_PART - 1]}…"


def of_approval(asked: ApprovalRequested) -> str:
    return (
        f"Approve {clipped(str(asked.action))}? Risk: {asked.risk}. "
        f"Expires {asked.expires_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC.\n"
        f"Reason: {clipped(asked.reason)}"
    )


def of_capability_request(asked: CapabilityRequested) -> str:
    wanted = f"{asked.capability} on {asked.target}" if asked.target else asked.capability
    return f"Grant {clipped(wanted)}?\nReason: {clipped(asked.reason)}"


def of_escalation(escalated: IncidentEscalated) -> str:
    still, reminder = (
        ("still ", f" (reminder {escalated.repeat})") if escalated.repeat else ("", "")
    )
    reason = clipped(escalated.reason)
    lines = [f"{clipped(escalated.subject)} {still}needs a person{reminder}: {reason}"]
    told = {"Seen": (escalated.seen,), "Tried": escalated.tried, "Found": escalated.found}
    for label, parts in told.items():
        lines += [f"{label}: {clipped(part)}" for part in parts[:_MOST_PARTS] if part]
        if len(parts) > _MOST_PARTS:
            lines.append(f"{label}: {len(parts) - _MOST_PARTS} more")
    return "\n".join(lines)


def _counted(counts: Mapping[Kind, int]) -> str:
    return ", ".join(
        f"{count} {names[count != 1]}"
        for kind, names in KINDS.items()
        if (count := counts.get(kind))
    )


def whole_text(mind: str, items: Sequence[NoticeItem], more: Mapping[Kind, int]) -> str:
    """An item's later lines are indented, so that its words cannot pass for another item."""
    counts = Counter(item.kind for item in items) + Counter(more)
    lines = [f"{mind}: {_counted(counts) or 'nothing to tell'}"]
    lines += ["• " + "\n   ".join(item.text.splitlines()) for item in items]
    if more:
        lines.append(f"Not shown: {_counted(more)}")
    return "\n".join(lines)
