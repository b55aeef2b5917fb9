"""How an intention is pursued, step by step."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from noema_core.base.sealing import Sealed, SealedJson, SealedText
from noema_core.base.values import Duration, Value
from noema_core.domain.alerts.facts import Facts
from noema_core.domain.alerts.places import Place
from noema_core.domain.authority.capabilities import Expectation
from noema_core.domain.definition.commitments import RunbookStep
from noema_core.events.commitments import VolitionEvent

Strategy = Literal["runbook", "direct", "suggestion", "model", "diagnose", "diagnose_then_escalate"]


class Step(Value):
    """One step of a plan."""

    kind: Literal[
        "capability", "verify", "monitor", "wait", "request_capability", "summarise", "condition"
    ]
    # The steps, by index, that must be done first.
    after: tuple[int, ...] = ()
    capability: str = ""
    target: str = ""
    parameters: SealedJson = {}
    expectation: Expectation | None = None
    # What a verify step checks: the last step's outcome, the next one's precondition, or the alert.
    checks: Literal["outcome", "precondition", "alert_resolved"] = "outcome"
    # How long it waits or monitors.
    period: Duration | None = None
    # For a read: it is skipped if it needs approval, and the plan goes on if it fails.
    optional: bool = False
    # A condition step waits for the diagnosis, and then skips this step or fills it in.
    guarded: RunbookStep | None = Field(default=None, exclude_if=lambda it: it is None)
    # The cause that its parameters are from. Such a write always asks.
    aimed_by: Place | None = Field(default=None, exclude_if=lambda it: it is None)
    # As the runbook gives them: they are filled in when they are needed.
    on_failure: Annotated[tuple[RunbookStep, ...], Sealed] = Field(
        default=(), exclude_if=lambda it: not it
    )

    @property
    def action(self) -> str:
        return f"{self.capability} on {self.target}" if self.target else self.capability


class Assumption(Value):
    """A belief that a plan relies on, and the lowest score at which it still may."""

    belief_id: str
    min_score: float


class PlanMade(VolitionEvent, event="plan_made", record="plan"):
    """The mind made a plan for an intention, or revised it."""

    intention_id: str
    revision: int
    strategy: Strategy
    steps: tuple[Step, ...]
    alternatives: tuple[Strategy, ...]
    assumptions: tuple[Assumption, ...] = ()
    # How many invocations its intention may make in all.
    budget: int = 20
    # Its writes ask for approval even where policy would allow them.
    needs_approval: bool = False
    # The actions on which the mind expects policy to say ASK. It expects ALLOW on the others.
    expects_to_ask: tuple[str, ...] | None = None

    def summary(self) -> str:
        steps = (step.capability if step.kind == "capability" else step.kind for step in self.steps)
        return f"Planned by {self.strategy.replace('_', ' ')}: {', '.join(steps)}"


class PlanBranched(VolitionEvent, event="plan_branched", record="plan", id="plan_id"):
    """A step's condition held, or a step failed and its `on_failure` steps are next."""

    plan_id: str
    # In place of all the steps that have not ended.
    steps: tuple[Step, ...]
    # What failed. It is empty for a condition.
    failure: str = ""
    needs_approval: bool = False
    expects_to_ask: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()

    def summary(self) -> str:
        steps = (step.capability if step.kind == "capability" else step.kind for step in self.steps)
        return f"{'After the failure' if self.failure else 'Next'}: {', '.join(steps)}"


class PlanCompleted(VolitionEvent, event="plan_completed", record="memory"):
    """A plan succeeded. Cognition keeps it as a procedural memory, with this event's id."""

    summary_template = "A plan was completed"

    plan_id: str
    procedure: SealedText
    achieves_goal_id: str | None = None

    def describe(self) -> str:
        return self.procedure


class StepBegan(VolitionEvent, event="step_began"):
    """A step with a time limit began, such as a wait or a check."""

    plan_id: str
    step: int
    until: datetime

    def summary(self) -> str:
        return f"Step {self.step + 1} runs until {self.until:%H:%M:%S} UTC at the latest"


class ActionRequested(VolitionEvent, event="action_requested", record="step"):
    """A plan reached a step that runs a capability, and asked policy to authorise it."""

    plan_id: str
    step: int
    capability: str
    target: str
    parameters: SealedJson
    reason: str
    needs_approval: bool = False
    writes: bool = False
    # Whether it only checks on another step.
    is_check: bool = False
    intention_id: str | None = None
    # The prediction that this reading tests.
    prediction_id: str | None = None
    # The name of the webhook on which to ask for approval. None is the default one.
    route: str | None = None
    # The incident's facts, to show to whoever is asked for approval.
    facts: Facts | None = None
    # Whether its approval stays open until the alert ends and the mind withdraws it.
    while_firing: bool = False

    def summary(self) -> str:
        return f"Step {self.step + 1}: {self.capability} on {self.target}"


class CapabilityRequested(VolitionEvent, event="capability_requested", record="capability_request"):
    """A plan asked for a grant. `action_withdrawn` takes the request back."""

    summary_template = "Asked for a grant of {capability} on {target}"

    plan_id: str
    step: int
    capability: str
    target: str
    reason: str
    route: str | None = None
    facts: Facts | None = None


class ActionWithdrawn(VolitionEvent, event="action_withdrawn", record="step", id="request_id"):
    """The mind no longer wants an action or a grant that it asked for."""

    summary_template = "Withdrawn: {reason}"

    request_id: str
    reason: str


class StepEnded(VolitionEvent, event="step_ended"):
    """A plan's step succeeded, failed, was skipped or ended with an unknown outcome."""

    plan_id: str
    intention_id: str = ""
    step: int
    # `unverified`: nobody knows whether it ran, and the verify step that follows will settle it.
    status: Literal["done", "unverified", "failed", "skipped"]
    reason: str
    # What it read.
    finding: SealedText = ""

    def copied_to(self) -> list[str]:
        return [self.intention_id] if self.finding else []

    def summary(self) -> str:
        return f"Step {self.step + 1} {self.status}: {self.reason}"


class ActionForgone(VolitionEvent, event="action_forgone", record="step"):
    """A write was not run, because the service had recovered by itself. People are told."""

    summary_template = "{capability} on {target} was not run: it has recovered by itself"

    capability: str
    target: str
    # The name of the webhook that is told. None is the default one.
    route: str | None = None


class OutcomeChecked(VolitionEvent, event="outcome_checked", record="execution", id="execution_id"):
    """An alert resolved, or did not, after a write whose outcome is unknown."""

    execution_id: str
    as_expected: bool

    def summary(self) -> str:
        return f"Its alert {'resolved' if self.as_expected else 'did not resolve'}"
