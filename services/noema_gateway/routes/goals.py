from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from noema_core.api import models
from noema_core.base.values import Fraction, StrictModel
from noema_core.events.goals import GoalChangeRequested, GoalRequested, GoalTerms
from noema_core.events.predictions import BeliefCriteria
from noema_gateway.http.calls import Id, M, Mind, OrPending, Writing, api_router
from noema_gateway.http.guard import needs

router = api_router("goals")

Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


class NewGoal(StrictModel):
    """The goal to set."""

    title: Line
    subject: Line | None = None
    priority: Fraction = 0.5
    parent_id: Line | None = None
    criteria: BeliefCriteria | None = Field(
        default=None, description="The goal is complete when the mind holds this to be likely."
    )


class GoalChange(StrictModel):
    """The fields of a goal to change."""

    status: Literal["completed", "dropped"] | None = None
    priority: Fraction | None = None
    progress: Fraction | None = None
    blocked_by: tuple[Line, ...] | None = Field(
        default=None, max_length=20, description="Goals' ids, or words. An empty list unblocks it."
    )


@router.post(f"{M}/goals", openapi_extra=needs("operate"))
async def set_goal(mind: Mind, sent: NewGoal, call: Writing) -> OrPending[models.Goal]:
    subject = sent.subject or (sent.criteria.subject if sent.criteria else "")
    asked = GoalRequested(terms=GoalTerms(**dict(sent) | {"subject": subject}), by=call.by)
    return await call.made(mind, models.GOALS, asked)


@router.patch(f"{M}/goals/{{id}}", openapi_extra=needs("operate"))
async def change_goal(
    mind: Mind, id: Id, sent: GoalChange, call: Writing
) -> OrPending[models.Goal]:
    change = GoalChangeRequested(goal_id=id, by=call.by, **dict(sent))
    return await call.changed(mind, models.GOALS, id, change)


@router.delete(f"{M}/goals/{{id}}", openapi_extra=needs("operate"))
async def drop_goal(mind: Mind, id: Id, call: Writing) -> OrPending[models.Goal]:
    """The goals nested in it are dropped too."""
    return await change_goal(mind, id, GoalChange(status="dropped"), call)
