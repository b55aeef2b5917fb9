"""What an investigation concluded, as the log keeps it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from noema_core.base.sealing import SealedText
from noema_core.base.values import Value

# The capabilities that an investigation is made of.
METRICS_RANGE, LOGS_PATTERNS, KUBERNETES_INSPECT = EVIDENCE_CAPABILITIES = (
    "metrics.range",
    "logs.patterns",
    "kubernetes.inspect",
)

CauseKind = Literal[
    "down", "change", "config", "saturation", "errors", "latency", "network", "traffic", "logs",
    "unknown",
]  # fmt: skip
# "room" is a node that a pod could be scheduled on.
Resource = Literal["cpu", "memory", "disk", "room"]
_FINDINGS: dict[CauseKind, str] = {
    "down": "is down",
    "change": "is failing after a change",
    "config": "is misconfigured",
    "saturation": "is running out of a resource",
    "errors": "is returning errors",
    "latency": "is slow",
    "network": "is slow to reach",
    "traffic": "has unusual traffic",
    "logs": "is logging unusual lines",
}


class SubjectChange(Value):
    """A release, or any other change to a subject."""

    subject: str
    # On the wall clock, as the metrics beside it are.
    at: datetime
    what: SealedText = ""
    version: SealedText = ""
    previous_version: SealedText = ""
    author: SealedText = ""


class RankedCause(Value):
    """A subject that may be the cause, and why."""

    subject: str
    score: float
    kind: CauseKind = "unknown"
    # Sentences with figures, the most telling first.
    evidence: tuple[SealedText, ...] = ()
    # The change that is blamed.
    change: SubjectChange | None = None
    # What it is running out of, which decides whether a restart could help.
    resource: Resource | None = Field(default=None, exclude_if=lambda it: it is None)


class Ranking(Value):
    """The likely causes, best first."""

    conclusive: bool = False
    summary: SealedText = ""
    causes: tuple[RankedCause, ...] = ()
    # The first cause, if it is conclusive without any log text. Only it may hold back a fix.
    trusted_cause: str | None = None
    # Sentences about the sources that could not be read.
    unread: tuple[SealedText, ...] = ()


class OutageCause(Value):
    """What the mind takes to be the cause of an outage."""

    subject: str
    kind: CauseKind = "unknown"
    # The evidence's ranking, the deepest alerting dependency, a shared change, or a person's word.
    basis: Literal["evidence", "map", "change", "operator"]
    # If false, it is only the likeliest, and a page says so.
    conclusive: bool
    # Whether it stands without log text. Only then may it hold back or aim a write.
    trusted: bool
    evidence: tuple[SealedText, ...] = ()

    @property
    def is_firm(self) -> bool:
        """Anyone can get words into a log, so a cause that needs them is told only as likely."""
        return self.conclusive and self.trusted

    @property
    def finding(self) -> str:
        """Such as "database is down". It does not say how sure that is."""
        return f"{self.subject} {_FINDINGS.get(self.kind, 'is in trouble')}"


class ModelConclusion(Value):
    """A model's word on an outage. It is never an `OutageCause`, so no rule that acts reads it."""

    model: str
    # Empty if it blames nothing.
    cause: SealedText = ""
    text: SealedText
    # Those that it cites, as they were recorded.
    findings: tuple[SealedText, ...]

    @property
    def line(self) -> tuple[str, str]:
        """A heading and its text."""
        blamed = self.cause or "no cause found"
        return "Model's guess", f"{blamed}. {self.model} says: “{self.text}”"

    @property
    def cited_lines(self) -> list[tuple[str, str]]:
        return [("Model cites", each) for each in self.findings]
