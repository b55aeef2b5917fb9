"""Answers questions on what the mind did, who allowed it and why it failed."""

from collections.abc import Iterator, Sequence

from noema_cognition.decider.records.conversation import ESCALATION, FAILED, ActionSummary
from noema_cognition.decider.replies.draft import Draft, quoted
from noema_cognition.decider.state import Cognition
from noema_core.events.deliberation import Line
from noema_core.events.questions import Keys, Question


def line_of(action: ActionSummary) -> Line:
    text = f"{action.label} {action.outcome}."
    text += f" The error: {quoted(action.error)}." * bool(action.error)
    text += f" The reason: {action.reason}."
    text += f" I asked first, under the {action.asked_because}." * bool(action.asked_because)
    text += f" {action.approved_by} approved it." * bool(action.approved_by)
    text += f" {action.denied_by} denied it." * bool(action.denied_by)
    text += f" Nobody was asked: the {action.allowed_by} allows it." * bool(action.allowed_by)
    return Line(text=text, cites=action.cites)


def _decision_on(action: ActionSummary) -> Line:
    if action.approved_by:
        text = f"{action.approved_by} approved it: {action.label} {action.outcome}."
        return Line(text=text, cites=action.cites)
    return line_of(action)


def answer(
    state: Cognition, draft: Draft, question: Question, older: Sequence[Line], limit: int
) -> Iterator[Line]:
    """`older` is what volition has. Only it has verdicts, and actions from long ago."""
    about = question.narrow(
        reversed([*state.actions]), lambda each: Keys([each.target], [c.id for c in each.cites])
    )
    found = [
        each
        for each in about
        if question.asks_about(each.capability) and question.covers(draft.to_wall(each.at))
        if each.capability != ESCALATION or question.topic == "actions"
    ]
    # Fixes come before reads and escalations.
    found.sort(key=lambda each: not each.writes)
    if question.topic == "helped":
        found = [each for each in found if each.writes]
    failed = [each for each in found if each.outcome == FAILED]
    covered = {cited.id for line in older for cited in line.cites}
    if question.topic == "helped":
        yield from older
        for each in [each for each in failed if each.id in covered and each.error][:1]:
            yield Line(text=f"The error of {each.label}: {quoted(each.error)}.", cites=each.cites)
        found = [each for each in found if each.id not in covered][: 3 - bool(older)]
    elif question.topic == "approver":
        found = [each for each in found if each.approved_by or each.denied_by] or found
    elif question.topic == "failure" and found and not failed:
        yield Line(text="None of these failed:")
    elif question.topic == "failure":
        found = failed
    yield from map(_decision_on if question.topic == "approver" else line_of, found[:limit])
    if len(found) > limit:
        yield Line(text=f"And {len(found) - limit} more among my latest actions.")
    elif question.topic != "helped":
        own = {each.id for each in state.actions}
        yield from (each for each in older if each.cites and each.cites[0].id not in own)
