"""Tracks volition's wants, and passes each outcome to the messages that asked for the want."""

from typing import Any

from noema_cognition.decider.records.conversation import WantSummary
from noema_cognition.decider.replies.draft import cite
from noema_cognition.decider.state import Cognition
from noema_core.decider.rules import Rules
from noema_core.events import intentions, plans, replies, wants
from noema_core.events.envelope import Event, Payload

_BECAUSE: dict[wants.WantOrigin, str] = {
    "prediction_error": "a prediction was wrong",
    "contradiction": "my sources disagree",
    "goal": "an operator set a goal",
    "stalled_goal": "a goal has stalled",
    "request": "someone asked for it",
    "commitment_due": "a commitment came due",
    "suggestion": "a diagnosis suggested it",
    "dream": "a dream suggested it",
}
_INTENTION_OUTCOMES: dict[type[Payload], str] = {
    intentions.IntentionBlocked: "is held up",
    intentions.IntentionSuspended: "is suspended",
    intentions.IntentionFulfilled: "is done",
    intentions.IntentionAbandoned: "was given up",
    intentions.IntentionSuperseded: "was superseded",
}
_FORMING = ("formed", "displacing", "request_approval")

rules = Rules[Cognition](__name__, owns="wants", writes="inbox")


@rules.on(wants.WantCreated)
def _wanted(state: Cognition, event: Event[wants.WantCreated]) -> None:
    want = event.payload
    if want.origin != "question":
        because = "a model proposed it" if want.proposed_by else _BECAUSE[want.origin]
        summary = WantSummary(
            id=event.id,
            text=f"{want.aim} for {want.subject}" if want.subject else want.aim,
            origin=want.origin,
            because="an operator asked for it" if want.operator_asked else because,
            cites=(cite("want", event.id),),
            asked_in=tuple(filter(None, [want.observation_id])),
        )
        state.wants.put(summary)


@rules.on(wants.WantRepeated, wants.WantReinforced)
def _wanted_again(state: Cognition, event: Event[wants.WantRepeated]) -> None:
    want = state.wants[event.record_id]
    if event.payload.observation_id:
        state.wants.update(want.id, asked_in=(*want.asked_in, event.payload.observation_id))


@rules.on(wants.WantDeclined)
def _declined(state: Cognition, event: Event[wants.WantDeclined]) -> None:
    news = "made too weak a want to be weighed"
    _answer(state, event.payload.observation_id, cite("event", event.id), "That", news)


@rules.on(intentions.FormationDecided)
def _decided(state: Cognition, event: Event[intentions.FormationDecided]) -> None:
    decided, want = event.payload, state.wants[event.payload.want_id]
    if decided.outcome != "duplicate":
        cites = (want.cites[0], cite("decision", event.id))
        verb = "is under way" if decided.outcome in _FORMING else "is not being acted on"
        want = want.but(news=f"{verb}: {decided.reason}", cites=cites, findings=())
        state.wants.put(want)
    if decided.outcome not in _FORMING:
        _report(state, want)


@rules.on(intentions.IntentionFormed)
def _intended(state: Cognition, event: Event[intentions.IntentionFormed]) -> None:
    if want := state.wants.get(event.payload.want_id):
        cites = (*want.cites, cite("intention", event.id))
        state.wants.update(want.id, intention_id=event.id, cites=cites)


@rules.on(plans.StepEnded)
def _step_ended(state: Cognition, event: Event[plans.StepEnded]) -> None:
    want = state.wants.first(event.payload.intention_id)
    if want and event.payload.finding:
        read_in = (cite("execution", id) for id in event.parents[:1])
        findings = (*want.findings, event.payload.finding)[-3:]
        state.wants.update(want.id, findings=findings, cites=(*want.cites, *read_in)[:12])


@rules.on(*_INTENTION_OUTCOMES)
def _intention_stopped(state: Cognition, event: Event[Any]) -> None:
    if want := state.wants.first(event.record_id):
        want = want.but(news=f"{_INTENTION_OUTCOMES[type(event.payload)]}: {event.payload.reason}")
        state.wants.put(want)
        _report(state, want)


@rules.on(wants.WantClosed)
def _closed(state: Cognition, event: Event[wants.WantClosed]) -> None:
    if want := state.wants.get(event.record_id):
        _report(state, want.but(news=f"is no longer wanted ({event.payload.status})"))
        state.wants.remove(want.id)


def _report(state: Cognition, want: WantSummary) -> None:
    for item in filter(None, map(state.inbox.get, want.asked_in)):
        state.inbox.update(item.id, outcomes=(*item.outcomes, want.but(asked_in=())))
    if want.asked_in:
        state.wants.update(want.id, asked_in=())


def _answer(
    state: Cognition, asked_in: str, source: replies.Citation, text: str, news: str
) -> None:
    """Reports the outcome of an order that created no want."""
    outcome = WantSummary(id=source.id, text=text, news=news, cites=(source,), asked_in=(asked_in,))
    _report(state, outcome)
