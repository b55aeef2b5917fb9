"""How an intention is pursued, step by step."""

from typing import Literal

from noema_core.authority.capabilities import Expectation
from noema_core.events.commitments import VolitionEvent
from noema_core.sealing import SealedJson
from noema_core.values import Value

Strategy = Literal["runbook", "direct", "model", "diagnose", "diagnose_then_escalate"]


class Step(Value):
    kind: Literal["capability", "verify", "summarise"]
    # The steps, by index, that must be done first.
    after: tuple[int, ...] = ()
    capability: str = ""
    target: str = ""
    parameters: SealedJson = {}
    expectation: Expectation | None = None


class PlanMade(VolitionEvent):
    record_kind = "plan"

    intention_id: str
    revision: int
    strategy: Strategy
    steps: tuple[Step, ...]
    alternatives: tuple[Strategy, ...]

    def summary(self) -> str:
        steps = (step.capability if step.kind == "capability" else step.kind for step in self.steps)
        return f"Planned by {self.strategy.replace('_', ' ')}: {', '.join(steps)}"


class ActionRequested(VolitionEvent):
    """Asks policy for authority, and gives none."""

    record_kind = "step"

    plan_id: str
    step: int
    capability: str
    target: str
    parameters: SealedJson
    reason: str
    needs_approval: bool = False
    # The prediction that this reading tests.
    prediction_id: str | None = None
    # The name of the webhook on which to ask for approval. None is the default one.
    route: str | None = None

    def summary(self) -> str:
        return f"Step {self.step + 1}: {self.capability} on {self.target}"


class CapabilityRequested(VolitionEvent):
    """Asks an operator for a grant, and gives none. `action_withdrawn` takes it back."""

    record_kind = "capability_request"

    plan_id: str
    step: int
    capability: str
    target: str
    reason: str
    route: str | None = None

    def summary(self) -> str:
        return f"Asked for a grant of {self.capability} on {self.target}"


class ActionWithdrawn(VolitionEvent):
    record_kind = "step"
    record_field = "request_id"

    request_id: str
    reason: str

    def summary(self) -> str:
        return f"Withdrawn: {self.reason}"


class StepEnded(VolitionEvent):
    plan_id: str
    step: int
    # `unverified`: nobody knows whether it ran, and the verify step that follows will settle it.
    status: Literal["done", "unverified", "failed"]
    reason: str

    def summary(self) -> str:
        return f"Step {self.step + 1} {self.status}: {self.reason}"
