"""Proposes the thoughts that compete for attention. A feature that is not given counts as zero."""

from noema_cognition.decider.records.cycle import Candidate
from noema_cognition.decider.state import Cognition
from noema_core.base.normalization import normal_name
from noema_core.decider.rules import Rules
from noema_core.events import attention, beliefs, intentions, memories, predictions, wants
from noema_core.events.envelope import Event, Payload

_MAX_OPTIONAL = 32
_PROTECTED: set[wants.WantOrigin] = {"request", "commitment_due", "suggestion"}

# When the table is full, the order of proposals breaks ties for eviction, so it is fixed.
# `modes` counts a cycle's winners before they are removed here.
rules = Rules[Cognition](
    __name__,
    owns="candidates",
    reads="beliefs contradictions goals inbox wants working_memory",
    folds_after="exchanges goals modes",
)


def thought_id(process: attention.Process, record_id: str) -> str:
    return f"{process}-{record_id}"


def conversation_of(state: Cognition, observation_id: str | None) -> str:
    """Returns "" once the observation has been remembered and answered."""
    item = state.inbox.get(observation_id)
    return item.observation.conversation if item else ""


def propose(
    state: Cognition,
    process: attention.Process,
    record_id: str,
    features: dict[str, float],
    event: Event[Payload],
    *,
    owed: bool = False,
    protected: bool = True,
    conversation: str = "",
) -> None:
    """`protected` applies only if the thought is `owed`."""
    in_mind = state.working_memory.get(record_id)
    features = {"novelty": 1 - in_mind.activation if in_mind else 1.0} | features
    state.candidates.put(
        Candidate(
            id=thought_id(process, record_id),
            process=process,
            record_id=record_id,
            features={name: value for name, value in features.items() if value},
            owed=owed,
            unprotected=not protected,
            conversation=conversation,
            cause=event.cause,
        )
    )
    if state.candidates.count("optional") > _MAX_OPTIONAL:
        weakest = min(state.candidates.find("optional"), key=lambda c: c.features["salience"])
        state.candidates.remove(weakest.id)


@rules.on(memories.MemoryFormed)
def _memory_formed(state: Cognition, event: Event[memories.MemoryFormed]) -> None:
    formed = event.payload
    # For an alert, the belief that it forms is proposed instead of the memory.
    if formed.kind == "episodic" and formed.channel != "alert" and not formed.asks:
        features = {
            "salience": formed.salience,
            "confidence": formed.credibility,
            "operator_priority": 0.5 * (formed.trust == "operator"),
        }
        propose(state, "attend", formed.memory_id, features, event, conversation=formed.thread)


@rules.on(beliefs.BeliefFormed, beliefs.BeliefUpdated)
def _belief_changed(
    state: Cognition, event: Event[beliefs.BeliefFormed | beliefs.BeliefUpdated]
) -> None:
    belief, piece = state.beliefs[event.record_id], event.payload.evidence
    # The map comes in bulk, and would crowd out all else.
    if piece is None or piece.family in beliefs.MAP_FAMILIES:
        return
    firing = bool(belief.series and belief.value == "firing")
    on_goals = (g.priority for g in state.goals if normal_name(g.subject) == belief.claim.subject)
    features = {
        "salience": 0.8 if firing else piece.weight * piece.credibility,
        "urgency": 0.8 * firing,
        "affect": 0.6 * firing,
        "consequence": 0.6 * firing,
        "confidence": belief.score,
        "contradiction": float(belief.status == "contested"),
        "goal_relevance": max(on_goals, default=0.0),
    }
    conversation = conversation_of(state, piece.observation_id)
    propose(state, "attend", belief.id, features, event, conversation=conversation)
    # A side that had only low-trust evidence starts to matter with its first trusted piece.
    if disputes := state.contradictions.find(belief.id):
        side = (each for each in belief.standing if each.direction == piece.direction)
        if [each for each in side if each.trust != "low"] == [piece]:
            _propose_curiosity(state, disputes[0].id, event, conversation)


@rules.on(beliefs.ContradictionDetected)
def _contradicted(state: Cognition, event: Event[beliefs.ContradictionDetected]) -> None:
    if state.contradictions[event.id].warn_at:
        pieces = (p for id in event.payload.belief_ids for p in state.beliefs[id].evidence)
        conversations = (conversation_of(state, piece.observation_id) for piece in pieces)
        _propose_curiosity(state, event.id, event, next(filter(None, conversations), ""))


def _propose_curiosity(state: Cognition, id: str, event: Event[Payload], conversation: str) -> None:
    features = {"salience": 0.7, "contradiction": 1.0, "affect": 0.3}
    propose(state, "curiosity", id, features, event, conversation=conversation)


@rules.on(predictions.PredictionError)
def _mispredicted(state: Cognition, event: Event[predictions.PredictionError]) -> None:
    features = {"salience": event.salience, "contradiction": 0.5, "affect": 0.5}
    propose(state, "curiosity", event.record_id, features, event)


@rules.on(attention.WarningRaised)
def _warned(state: Cognition, event: Event[attention.WarningRaised]) -> None:
    propose(state, "metacognition", event.id, {"salience": 0.6, "consequence": 0.4}, event)


@rules.on(wants.WantCreated)
def _wanted(state: Cognition, event: Event[wants.WantCreated]) -> None:
    want = event.payload
    features = {
        "salience": want.strength,
        "urgency": want.urgency,
        "consequence": want.commitment_weight,
        "confidence": event.confidence,
        "goal_relevance": want.goal_priority,
        "operator_priority": float(want.operator_asked),
    }
    # A question already has a `retrieve` thought.
    if want.origin != "question":
        protected = want.origin in _PROTECTED
        propose(state, "intend", event.id, features, event, owed=True, protected=protected)


@rules.on(wants.WantRepeated, wants.WantReinforced)
def _wanted_again(state: Cognition, event: Event[wants.WantRepeated]) -> None:
    want = event.payload
    features = {"salience": want.strength, "operator_priority": float(want.operator_asked)}
    waiting = state.candidates.get(thought_id("intend", want.want_id))
    # A request may have been merged into a want that the mind already had.
    asked_for = want.observation_id is not None or (waiting is not None and waiting.protected)
    protected = asked_for or state.wants[want.want_id].origin in _PROTECTED
    propose(state, "intend", want.want_id, features, event, owed=True, protected=protected)


@rules.on(intentions.FormationDecided)
def _want_decided(state: Cognition, event: Event[intentions.FormationDecided]) -> None:
    # Volition decides on an uncontested one itself. Any other kind may have come up again since.
    want = state.wants.get(event.payload.want_id)
    if want and want.origin == "commitment_due":
        state.candidates.remove(thought_id("intend", want.id))


@rules.on(wants.WantClosed)
def _want_closed(state: Cognition, event: Event[wants.WantClosed]) -> None:
    state.candidates.remove(thought_id("intend", event.record_id))


@rules.on(attention.CycleCompleted)
def _admitted(state: Cognition, event: Event[attention.CycleCompleted]) -> None:
    for thought in event.payload.admitted:
        state.candidates.remove(thought_id(thought.process, thought.record_id))
