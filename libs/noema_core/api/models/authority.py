"""What a mind may do, what it asked for, and what it did."""

from datetime import datetime

from noema_core.api.models.alerts import Facts
from noema_core.api.models.base import Acknowledgement, Model, Page, Record, Resource
from noema_core.api.models.outages import OutageFacts
from noema_core.base.values import Json


class Capability(Model):
    """A tool that the executor offers."""

    name: str
    description: str
    parameters_schema: Json
    access: str
    risk: str
    default_effect: str
    idempotent: bool = False
    locked: bool = False
    target_rule: Json | None = None
    timeout: str = "30s"
    minutes: float = 0
    output_trust: str = "system"
    personal_output: bool = False
    expectation: Json | None = None
    subject_kinds: list[str] = []
    own_host_only: bool = False
    explicit_allow: bool = False
    has_dry_run: bool = False


class Override(Model):
    """`by` decides some or all of the actions that `overridden` matches."""

    overridden: str
    by: str


class WithOverrides(Model):
    """Only the answer to a change has `overrides`, which is None if they could not be found."""

    overrides: list[Override] | None = []


class Rule(WithOverrides):
    """A policy rule. Its `origin` is `file` or `api`."""

    id: str
    origin: str
    effect: str
    mind: str | None
    capability: str
    target: str
    access: str | None
    final: bool
    hours: str | None = None
    days: list[str] = []
    timezone: str = "UTC"


class GlobalRules(Page[Rule], WithOverrides):
    """The global rules, after those from files were replaced."""


class Review(WithOverrides):
    """The result of checking rules. `unmatched` stays in force but matches no capability."""

    unmatched: list[str]


class Verdict(Model):
    """ALLOW, ASK or DENY, and the rule that decides it."""

    effect: str
    rule: str


class Window(Verdict):
    """The verdict while all these periods hold. With no period, the verdict at other times."""

    during: list[str]


class Permission(Verdict):
    """The verdict for one capability on one target, now and in each time window."""

    capability: str
    target: str
    windows: list[Window]


class Invocation(Model):
    """A direct request for an action. It has no `effect` while the policy service is down.

    One with a dry run has its `approval_id`, or a failed `execution_id`, once that is over.
    """

    id: str
    effect: str | None = None
    rule: str | None = None
    execution_id: str | None = None
    approval_id: str | None = None
    parameters_hash: str | None = None


class ChangedAction(Model):
    """What an approver chose to run in place of the request."""

    target: str
    parameters: Json
    parameters_hash: str = ""


class DryRun(Model):
    """What an action would change. It is refused if that no longer holds when it runs."""

    summary: str
    changes: list[str]
    warnings: list[str]


class Approval(Record):
    """A request for a person's consent. If `while_firing`, it lasts while its alert fires."""

    request_id: str
    status: str
    capability: str
    target: str
    parameters: Json
    parameters_hash: str
    reason: str
    rule: str
    risk: str
    evidence: list[str]
    facts: Facts | None = None
    while_firing: bool = False
    expires_at: datetime
    ended_at: datetime | None
    decided_by: str | None
    note: str
    changed: ChangedAction | None
    dry_run: DryRun | None = None
    # Such as "a fork of atlas", if its mind began from another.
    mind_origin: str | None = None


APPROVALS = Resource(
    "approvals",
    Approval,
    "policy",
    "approval",
    filters=("status", "capability", "target", "request_id"),
    live_statuses=("pending",),
    across_minds=True,
)


class AlikeApprovals(Model):
    """Pending approvals that can be decided together. `more` counts those past the first 100."""

    items: list[Approval]
    more: int


class Grant(Record, WithOverrides):
    """Permission to act without asking, for a limited time."""

    status: str
    capability: str
    target: str
    expires_at: datetime
    count: int | None
    used: int
    given_by: str
    ended_at: datetime | None
    request_id: str | None = None


GRANTS = Resource(
    "grants", Grant, "policy", "grant", filters=("status", "capability"), live_statuses=("active",)
)


class GrantAcknowledgement(Acknowledgement, WithOverrides):
    """Sent with a 202 in place of a new grant."""


class CapabilityRequest(Record):
    """A mind's request for a grant."""

    status: str
    capability: str
    target: str
    reason: str
    expires_at: datetime | None
    grant_id: str | None
    decided_by: str | None
    note: str
    mind_origin: str | None = None
    ended_at: datetime | None = None


CAPABILITY_REQUESTS = Resource(
    "capability-requests",
    CapabilityRequest,
    "policy",
    "capability_request",
    filters=("status", "capability", "target"),
    live_statuses=("pending",),
    across_minds=True,
)


class Execution(Record):
    """One run of a capability."""

    request_id: str
    status: str
    capability: str
    target: str
    parameters: Json
    output: Json | None
    error: str | None
    settled_by: str | None
    note: str
    ended_at: datetime | None
    tries: int = 0


EXECUTIONS = Resource(
    "executions",
    Execution,
    "executor",
    "execution",
    filters=("status", "capability", "target", "request_id"),
    live_statuses=("started",),
)


class NoticeItem(Model):
    """One matter in a notice. If `quiet`, it can wait for the morning."""

    kind: str
    id: str
    subject: str
    text: str
    facts: Facts | None = None
    quiet: bool = False
    outage_id: str | None = None
    # `first`, `update`, `reminder` or `all_clear`.
    stage: str | None = None
    outage: OutageFacts | None = None


class Notice(Record):
    """A message to people. `more` counts what did not fit by kind, `more_alerts` by alert name."""

    status: str
    route: str | None
    text: str
    items: list[NoticeItem] = []
    more: dict[str, int] = {}
    more_alerts: dict[str, int] = {}
    tries: int
    error: str | None
    ended_at: datetime | None
    webhook: str | None = None
    next_try_at: datetime | None = None


NOTICES = Resource(
    "notices",
    Notice,
    "executor",
    "notice",
    filters=("status", "route"),
    live_statuses=("sending", "retrying"),
)


class VerdictChange(Model):
    """How many requests would go from one effect to another."""

    recorded: str
    proposed: str
    count: int


class VerdictDifference(Model):
    """A request that the proposed rules would decide differently.

    If `stopped`, the mind foresaw a DENY and never made it, and `request_id` is that decision's.
    """

    request_id: str
    at: datetime
    capability: str
    target: str
    recorded: Verdict
    proposed: Verdict
    stopped: bool = False


class OverriddenRule(Model):
    """A proposed rule that matches `count` requests, which something else decides."""

    rule: str
    by: Verdict
    count: int


class Backtest(Model):
    """Proposed rules tried on one mind's requests. If that failed, it has only an `error`."""

    mind: str
    error: str | None = None
    requests: int = 0
    # Of those, how many the mind never made, because it foresaw a DENY.
    stopped: int = 0
    redacted: int = 0
    already_different: int = 0
    different: int = 0
    changes: list[VerdictChange] = []
    differences: list[VerdictDifference] = []
    overridden: list[OverriddenRule] = []
