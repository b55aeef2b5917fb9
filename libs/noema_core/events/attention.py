"""What a mind attends to, the mode that it is in, and what it notices about itself."""

from typing import ClassVar, Literal

from noema_core.base.english import counted
from noema_core.base.names import ServiceName
from noema_core.base.sealing import SealedText
from noema_core.base.values import Value
from noema_core.events.envelope import Command, Payload
from noema_core.events.minds import Caller, OperatorCommand

Process = Literal[
    "attend", "retrieve", "associate", "goal_monitor", "curiosity", "intend", "metacognition"
]
Mode = Literal["awake", "focused", "idle", "reflecting", "consolidating", "dreaming", "paused"]
Work = Literal["consolidation", "reflection", "dreaming"]
Check = Literal[
    "loop",
    "single_source",
    "old_contradiction",
    "overconfidence",
    "budget_pressure",
    "want_suppressed_repeatedly",
    "intention_unsupported",
    "intention_conflicts_commitment",
    "commitment_impossible",
    "intention_churn",
    "repeated_execution_failure",
    "cost_exceeds_value",
    "intention_outlived_goal",
    "self_model_mismatch",
    "unsupported_explanation",
    "action_claim_without_record",
    "model_overstepped",
]


class CognitionEvent(Payload):
    """The base of cognition's events in the category `cognition`."""

    category = "cognition"
    writers: ClassVar[tuple[ServiceName, ...]] = ("cognition",)


class CognitionCommand(OperatorCommand):
    """The base of the commands that cognition answers."""

    owner = "cognition"
    answered = True


class Thought(Value):
    """A candidate for attention, with its score."""

    process: Process
    record_id: str
    # Only the features that are not zero.
    features: dict[str, float]
    score: float
    damped: bool = False


class CycleCompleted(CognitionEvent, event="cycle_completed", record="attention"):
    """A cycle of attention chose which thoughts enter the workspace."""

    admitted: tuple[Thought, ...]
    waiting: int
    # The attention weights, after scaling by drives and affect.
    weights: dict[str, float]
    drives: dict[str, float] = {}

    def summary(self) -> str:
        thoughts = counted(len(self.admitted) + self.waiting, "thought")
        return f"Attended to {len(self.admitted)} of {thoughts}"


class ModeChanged(CognitionEvent, event="mode_changed"):
    """The mind's mode changed, such as from awake to idle."""

    summary_template = "Now {mode}: {reason}"

    mode: Mode
    previous: Mode
    reason: str
    # The conversation that a focused mind attends to.
    conversation: SealedText = ""


class WarningRaised(CognitionEvent, event="warning_raised", record="warning"):
    """One of the mind's checks on itself found a problem."""

    writers = ("cognition", "volition")
    summary_template = "Warning: {detail}"

    check: Check
    target: str
    detail: str


class WorkRequested(CognitionCommand, event="work_requested"):
    """An operator asked for background work to run now."""

    summary_template = "An operator asked for {work}"

    work: Work


class WorkScheduled(CognitionEvent, event="work_scheduled"):
    """Cognition accepted an operator's request for background work."""

    work: Work

    def summary(self) -> str:
        return f"{self.work.capitalize()} is due"


class WorkFinished(CognitionEvent, event="work_finished"):
    """A run of consolidation, reflection or dreaming ended."""

    work: Work
    made: int
    # Whether its budget ran out first.
    more: bool = False

    def summary(self) -> str:
        return f"{self.work.capitalize()} made {counted(self.made, 'record')}"


class AffectReset(Command, event="affect_reset"):
    """An operator reset the mind's drives and affect to their baselines."""

    category = "affect"
    owner = "cognition"
    summary_template = "An operator reset the drives and affect"

    by: Caller
