from datetime import datetime
from typing import Literal, TypedDict

from noema_core.base.values import Json
from noema_core.decider.context import DecisionContext
from noema_core.decider.records import Record
from noema_core.decider.state import State
from noema_core.domain.authority.dry_runs import DryRun
from noema_core.domain.dependencies import Edge
from noema_core.domain.diagnosis import Ranking
from noema_core.events.envelope import Cause
from noema_core.events.investigations import InvestigationAuthorised, InvestigationRequested
from noema_executor.decider import notice_records
from noema_executor.decider.escalation_records import Chain, OwnSteps, PagerAlert
from noema_executor.decider.slack_records import ShownApproval, SlackMessage

MAX_TRIES = 3


class ExecutionFields(TypedDict):
    """The fields that every event about an execution has."""

    execution_id: str
    request_id: str
    capability: str
    target: str


class Job(Record):
    """An authorised action. Its id is the execution's."""

    mind: str = ""
    request_id: str
    authorisation_id: str
    capability: str
    target: str
    parameters: Json
    # When its authorisation expires. Once a write has started, when its result is overdue.
    start_by: datetime
    cause: Cause
    # What its approver was shown.
    dry_run: DryRun | None = None

    @property
    def about(self) -> ExecutionFields:
        return {
            "execution_id": self.id,
            "request_id": self.request_id,
            "capability": self.capability,
            "target": self.target,
        }


class DryRunJob(Job, key="request_id"):
    """A dry run that policy awaits. Its id is that of policy's request for it."""


class Unstarted(Job):
    """An authorised action that has not started. A read stays one until its result."""

    parameters_hash: str
    # Why it may never start.
    void_because: str | None = None
    # It may have run in commits that a restore lost.
    may_have_run: bool = False


class Execution(Job):
    """An action that has started or ended."""

    status: Literal["started", "executed", "failed", "outcome_unknown"] = "started"
    started_by: str = ""
    tries: int = 1
    # Whether a redaction erased its parameters, so that it cannot run as authorised.
    erased: bool = False
    # A revocation came too late for the current try, but prevents retries.
    revoked: bool = False
    awaits_result: bool = True
    output: Json | None = None
    error: str | None = None
    settled_by: str | None = None
    note: str = ""
    ended_at: datetime | None = None
    closed: bool = False

    @property
    def live(self) -> bool:
        return self.status in ("started", "outcome_unknown") and not self.closed


class Check(Record):
    """A plan's check of an execution whose outcome is unknown. Its id is the prediction's."""

    execution_id: str


class Investigation(Record, live=("requested", "reading"), key="outage_id"):
    """A search for an outage's cause, and what it found. Its id is the request's."""

    status: Literal["requested", "reading", "completed", "replaced"] = "requested"
    outage_id: str
    incident_ids: tuple[str, ...]
    subjects: tuple[str, ...]
    # Kept only until it ends.
    request: InvestigationRequested | None
    authorisation: InvestigationAuthorised | None = None
    cause: Cause
    # Whether a redaction has erased the request's text.
    erased: bool = False
    ranking: Ranking | None = None
    health: dict[str, Literal["healthy", "unhealthy"]] = {}
    evidence_digest: str = ""
    ended_at: datetime | None = None


class GraphPermit(Record):
    """Policy's authorisation of a read of the service graph that has no result yet."""

    expires_at: datetime
    cause: Cause


class GraphEdge(Record):
    """An edge that the service graph had when it was last read."""

    edge: Edge


class Executor(State):
    """The executor's state for one mind."""

    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.unstarted = self.table("unstarted", Unstarted)
        self.executions = self.table("execution", Execution)
        self.dry_runs = self.table("dry_run", DryRunJob)
        self.checks = self.table("check", Check)
        self.investigations = self.table("investigation", Investigation)
        self.graph_permits = self.table("graph_permit", GraphPermit)
        self.graph_edges = self.table("graph_edge", GraphEdge)
        self.request_routes = self.table("request_route", notice_records.RequestRoute)
        self.queued = self.queues("untold", notice_records.PendingNotice)
        self.notified = self.table("told", notice_records.NotifiedIncident)
        self.memberships = self.table("outage_member", notice_records.Membership)
        self.outages = self.table("known_outage", notice_records.KnownOutage)
        self.pages = self.table("outage_page", notice_records.OutagePage)
        self.channels = self.table("channel", notice_records.Channel)
        self.notices = self.table("notice", notice_records.Notice)
        self.pending_approvals = self.table("pending_approval", ShownApproval)
        self.slack_messages = self.table("slack_message", SlackMessage)
        self.own_steps = self.table("own_steps", OwnSteps)
        self.chains = self.queues("chain", Chain)
        self.pager_alerts = self.queues("pager_alert", PagerAlert)


ExecutorContext = DecisionContext[Executor]
