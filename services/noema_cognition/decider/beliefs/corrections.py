"""An operator confirms a belief, marks it wrong, forbids an inference, or retracts a memory."""

from noema_cognition.decider.beliefs.records import Belief, Forbidden
from noema_cognition.decider.beliefs.reliability import note_outcome, sources_of
from noema_cognition.decider.beliefs.revising import add_evidence
from noema_cognition.decider.remembering import end_memories, remember_of_itself
from noema_cognition.decider.state import Cognition
from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.definition.scoring import Scoring
from noema_core.events.beliefs import Evidence
from noema_core.events.corrections import CorrectionApplied, CorrectionRequested
from noema_core.events.envelope import Event

_TOLD_AS = {"confirm": "confirmed", "wrong": "marked as wrong", "forbid": "forbade me to infer"}

rules = Rules[Cognition]()


@rules.handles(CorrectionRequested, while_paused=True)
def _correct(turn: Turn[Cognition], event: Event[CorrectionRequested]) -> None:
    asked = event.payload
    applied = CorrectionApplied(
        correction_id=event.id, action=asked.action, target_id=asked.target_id
    )
    if asked.action == "retract":
        turn.emit(applied)
        end_memories(turn, [asked.target_id], "retracted")
        # It does not repeat the words, which would put them back within reach.
        story = f"{asked.by.name} retracted one of my memories."
        return remember_of_itself(turn, story, "operator", [event.id])
    belief = turn.state.beliefs.get(asked.target_id)
    if belief is None:
        return turn.refuse(409, "the belief has been superseded")
    if asked.action == "forbid" and belief.kind not in ("hypothesis", "inference"):
        return turn.refuse(409, "only a hypothesis or an inference can be forbidden; use `wrong`")
    confirms = asked.action == "confirm"
    if (confirms and belief.kind == "fact" and not belief.pinned) or (
        asked.action == "wrong" and belief.pinned
    ):
        return turn.refuse(409, "an operator has already said so")
    turn.emit(applied)
    for side, right in (("for", confirms), ("against", not confirms)):
        note_outcome(turn, belief.id, belief.claim.subject, sources_of(belief, side), right=right)
    word = _word_of(event, belief, turn.state.scoring)
    add_evidence(turn, turn.state.beliefs[belief.id], word, [event.id])
    story = f"{asked.by.name} {_TOLD_AS[asked.action]}: {belief.proposition}"
    return remember_of_itself(turn, story, belief.trust, [event.id, belief.id])


def _word_of(event: Event[CorrectionRequested], belief: Belief, scoring: Scoring) -> Evidence:
    confirms = event.payload.action == "confirm"
    return Evidence(
        source_id=event.id,
        family=event.payload.by.id,
        direction="for" if confirms else "against",
        weight=scoring.weights.direct,
        credibility=scoring.credibility.operator,
        derivation="operator",
        trust="operator",
        kind="fact" if confirms else belief.kind,
        at=event.at,
    )


@rules.on(CorrectionApplied)
def _applied(state: Cognition, event: Event[CorrectionApplied]) -> None:
    belief = state.beliefs.get(event.payload.target_id)
    if belief is None:
        return
    # The latest correction stands in place of those before it.
    evidence = (
        p.but(status="retracted") if p.derivation == "operator" else p for p in belief.evidence
    )
    state.beliefs.update(belief.id, evidence=tuple(evidence))
    if event.payload.action == "forbid":
        state.forbidden.put(Forbidden(id=belief.id, claim=belief.claim))
    else:
        state.forbidden.remove(belief.id)
