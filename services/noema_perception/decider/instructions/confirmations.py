"""When a reply asks "did you mean ...?", the same speaker's "yes" stands for that wording."""

import re
from datetime import timedelta

from noema_core.base.names import derive_id
from noema_core.decider.rules import Rules
from noema_core.events.envelope import Event
from noema_core.events.perception import ObservationReceived
from noema_core.events.replies import ReplyComposed
from noema_perception.decider.state import Perception, Turn

_ANSWER_WITHIN = timedelta(minutes=10)
_MAX_TURNS = 200
_YES = re.compile(
    r"(?:\W*\b(?:yes|y|yep|yeah|yup|confirm|confirmed|correct|do it|go ahead)\b)+"
    r"(?:\W*\b(?:please|thanks|thank you))?[\s.!\"\u201d]*",
    re.IGNORECASE,
)

rules = Rules[Perception](__name__, owns="turns")


@rules.on(ObservationReceived)
def _spoke(state: Perception, event: Event[ObservationReceived]) -> None:
    said = event.payload
    if said.in_conversation:
        speaker = derive_id(said.by.id, said.actor, said.conversation)
        last = next(iter(state.turns.latest(speaker, 1)), None)
        # Only the very next message confirms, and only one that was sent after the question.
        is_yes = last and event.at <= last.at + _ANSWER_WITHIN and _YES.fullmatch(said.text[:200])
        confirmed = {"confirms": last.offer, "asked_in": last.reply_id} if last and is_yes else {}
        state.turns.put(Turn(id=event.id, speaker=speaker, at=event.at, **confirmed))
        state.turns.keep_latest(_MAX_TURNS)


@rules.on(ReplyComposed)
def _asked(state: Perception, event: Event[ReplyComposed]) -> None:
    if event.payload.offer and not event.erased:
        asked = {"offer": event.payload.offer, "reply_id": event.id, "at": event.at}
        state.turns.update(event.payload.observation_id, **asked)
