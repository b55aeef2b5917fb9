"""An investigation: volition asks, policy says what may be read, the executor reads and ranks."""

from datetime import datetime
from typing import Literal

from noema_core.base.sealing import SealedText
from noema_core.base.values import Value
from noema_core.domain.dependencies import Edge
from noema_core.domain.diagnosis import Ranking, SubjectChange
from noema_core.events.envelope import Payload

MAX_SUSPECTS = 50


class Suspect(Value):
    """A subject to read evidence about."""

    name: str
    kind: str = "service"
    cluster: str = ""
    namespace: str = ""
    environment: str = ""


class SuspectAlert(Value):
    """A firing alert, as an investigation needs it."""

    subject: str
    name: str
    # On the wall clock.
    since: datetime
    labels: dict[str, str] = {}
    # Its `generatorURL`, which holds its expression. It is parsed and never fetched.
    source_url: SealedText = ""


class InvestigationRequested(Payload, event="investigation_requested", record="investigation"):
    """Volition wants an outage's cause. A later request for the outage replaces an earlier one."""

    category = "volition"
    writers = ("volition",)

    outage_id: str
    incident_ids: tuple[str, ...]
    # The first is the alert under investigation.
    alerts: tuple[SuspectAlert, ...]
    # The alerting subjects and their neighbours on the map, nearest first.
    suspects: tuple[Suspect, ...]
    edges: tuple[Edge, ...] = ()
    changes: tuple[SubjectChange, ...] = ()

    @property
    def to_read(self) -> list[Suspect]:
        """The nearest suspects, one for each name. One that is not placed is beside the first."""
        placed: dict[str, Suspect] = {}
        for each in self.suspects:
            first = self.suspects[0]
            namespace = "" if each.kind in ("node", "host") else each.namespace or first.namespace
            beside = each.but(
                cluster=each.cluster or first.cluster,
                namespace=namespace,
                environment=each.environment or first.environment,
            )
            placed.setdefault(each.name.lower(), beside)
        return list(placed.values())[:MAX_SUSPECTS]

    def summary(self) -> str:
        among = f" among {len(self.suspects)} subjects" if len(self.suspects) > 1 else ""
        return f"Began to look for the cause{among}"


class _InvestigationChange(Payload, record="investigation", id="investigation_id"):
    investigation_id: str
    outage_id: str


class InvestigationAuthorised(_InvestigationChange, event="investigation_authorised"):
    """Policy ruled on each read. One that would need an approval is not made."""

    category = "action"
    writers = ("policy",)

    # By capability, the names of the suspects that it may read.
    allowed: dict[str, tuple[str, ...]]
    # Sentences about the reads that policy did not allow.
    refused: tuple[str, ...] = ()
    expires_at: datetime

    def summary(self) -> str:
        return f"Allowed {sum(map(len, self.allowed.values()))} reads for the investigation"


class InvestigationCompleted(_InvestigationChange, event="investigation_completed"):
    """The evidence was read and ranked. Replay uses this result, and reads nothing."""

    category = "action"
    writers = ("executor",)

    ranking: Ranking
    evidence_digest: str
    # Only suspects whose health was positively read, and never from log text.
    health: dict[str, Literal["healthy", "unhealthy"]] = {}
    # What the reads showed of the map, and of changes such as rollouts.
    edges: tuple[Edge, ...] = ()
    changes: tuple[SubjectChange, ...] = ()

    def copies(self) -> list[str]:
        return [self.investigation_id]

    def summary(self) -> str:
        if self.ranking.conclusive:
            return f"The evidence points to {self.ranking.causes[0].subject}"
        return "The evidence shows no clear cause"
