"""States of the world that a mind works towards."""

from typing import Literal

from noema_core.base.sealing import SealedText
from noema_core.base.values import Value
from noema_core.events.attention import CognitionCommand
from noema_core.events.envelope import Payload
from noema_core.events.predictions import BeliefCriteria

GoalStatus = Literal["active", "blocked", "stalled", "completed", "dropped"]


class GoalTerms(Value):
    """What a goal is, and how much it matters."""

    title: SealedText
    subject: SealedText = ""
    priority: float
    parent_id: str | None = None
    # The goal is complete when the mind believes this to be likely.
    criteria: BeliefCriteria | None = None


class GoalRequested(CognitionCommand, event="goal_requested"):
    """An operator set a goal."""

    summary_template = "An operator set a goal"

    terms: GoalTerms


class GoalChangeRequested(CognitionCommand, event="goal_change_requested"):
    """An operator changed or dropped a goal. A field that is null stays as it is."""

    summary_template = "An operator changed a goal"

    goal_id: str
    status: Literal["completed", "dropped"] | None = None
    priority: float | None = None
    progress: float | None = None
    blocked_by: tuple[SealedText, ...] | None = None


class _GoalEvent(Payload, record="goal"):
    category = "goal"
    writers = ("cognition",)


class GoalCreated(_GoalEvent, event="goal_created"):
    """The mind took on an operator's goal, or set itself one to look into a contradiction."""

    summary_template = "Took on a goal (priority {terms.priority:.2f})"

    terms: GoalTerms
    # The contradiction that the mind set itself to look into. None on an operator's goal.
    investigates: str | None = None

    def describe(self) -> str:
        return f"Took on the goal: {self.terms.title}"


class GoalUpdated(_GoalEvent, event="goal_updated", id="goal_id"):
    """A goal's status, priority, progress or blockers changed."""

    goal_id: str
    status: GoalStatus
    priority: float
    progress: float
    blocked_by: tuple[SealedText, ...]
    reason: str

    def summary(self) -> str:
        return f"{self.status.capitalize()} at {self.progress:.0%}: {self.reason}"
