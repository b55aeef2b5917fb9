"""Answers "what is waiting for me?" with the approvals and grants that have been asked for."""

from collections.abc import Iterator

from noema_core.base.english import counted
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.severity import rank_of
from noema_core.events.deliberation import Line
from noema_core.events.envelope import Event
from noema_core.events.questions import MAX_LISTED, Keys, Question, RecordsFound, RecordsRequested
from noema_core.events.replies import Citation
from noema_policy.decider.state import Approval, Policy, PolicyContext

_MAX_GRANTS_LISTED = 3

rules = Rules[Policy](__name__)


@rules.handles(
    RecordsRequested, when=lambda state, event: event.payload.is_for_policy_too, while_paused=True
)
def _answer(ctx: PolicyContext, event: Event[RecordsRequested]) -> None:
    asked = event.payload
    answers = tuple(
        tuple(_waiting(ctx.state, each)) if each.topic == "waiting" else ()
        for each in asked.questions
    )
    ctx.emit(RecordsFound(observation_id=asked.observation_id, answers=answers))


def _waiting(state: Policy, question: Question) -> Iterator[Line]:
    pending = sorted(question.narrow(state.approvals, _keys), key=_urgency)
    for each in pending[:MAX_LISTED]:
        severity = f"[{each.facts.severity}] " if each.facts and each.facts.severity else ""
        action = f"{each.capability} on {each.target}" if each.target else each.capability
        cites = [Citation(kind="approval", id=each.id)]
        cites += [Citation(kind="incident", id=each.facts.incident_id)] if each.facts else []
        text = f"{severity}{action} awaits approval {each.id}. The reason: {each.reason}."
        yield Line(text=text, cites=tuple(cites))
    if len(pending) > MAX_LISTED:
        yield Line(text=f"And {counted(len(pending) - MAX_LISTED, 'more approval')}.")
    requests = question.narrow(state.capability_requests.find("open"), lambda r: Keys([r.target]))
    for asked in requests[:_MAX_GRANTS_LISTED]:
        text = f"I ask for a grant of {asked.capability} on {asked.target}: {asked.reason}."
        yield Line(text=text, cites=(Citation(kind="capability_request", id=asked.id),))
    if len(requests) > _MAX_GRANTS_LISTED:
        yield Line(text=f"And {counted(len(requests) - _MAX_GRANTS_LISTED, 'more grant')}.")


def _keys(approval: Approval) -> Keys:
    facts = approval.facts
    names = [approval.target, *([facts.subject, facts.alert_name] if facts else [])]
    return Keys(names, [approval.id, facts.incident_id if facts else None])


def _urgency(approval: Approval) -> tuple[int, float]:
    facts = approval.facts
    return -rank_of(facts.severity if facts else ""), -(facts.priority if facts else 0.5)
