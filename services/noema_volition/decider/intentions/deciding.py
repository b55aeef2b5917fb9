"""Decides on each want that has won attention, and records how."""

from noema_core.authority.capabilities import RISK_LEVELS
from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.envelope import Event
from noema_core.events.intentions import FormationDecided, IntentionFormed, IntentionSuspended
from noema_core.events.wants import Resolution, WantConflictDetected, WantSuppressed
from noema_volition.decider import wants
from noema_volition.decider.intentions import weighing
from noema_volition.decider.intentions.formation import (
    FORMING,
    SUPPRESSING,
    Circumstances,
    outcome_of,
)
from noema_volition.decider.intentions.prospects import Prospects, prospects_of
from noema_volition.decider.on_call.escalation import escalate
from noema_volition.decider.plans import strategies
from noema_volition.decider.state import Intention, Volition, Want

rules = Rules[Volition]()


@rules.step
def _decide_on_wants(turn: Turn[Volition]) -> None:
    state = turn.state
    if state.has_free_place:
        waiting = sorted(state.wants.find("awaits_place"), key=lambda want: -want.strength)
        for want in turn.each(waiting):
            if state.has_free_place:
                _decide(turn, want)
    for want in turn.each(state.wants.find("attended")):
        _decide(turn, want)


@rules.on(FormationDecided)
def _decided(state: Volition, event: Event[FormationDecided]) -> None:
    stage = "awaits_place" if event.payload.outcome == "capacity" else "decided"
    state.wants.update(event.payload.want_id, stage=stage)


def _decide(turn: Turn[Volition], want: Want) -> None:
    state, values = turn.state, turn.state.definition.personality.values
    turn.because(want.cause)
    prospects = prospects_of(turn, want.means)
    stakes = _stakes(turn, want, prospects)
    conflict_id, resolution = _weigh_against_values(turn, want, stakes)
    terms = weighing.formation_terms(stakes, values)
    holders = [] if state.has_free_place else state.intentions.find("active")
    weakest = min(holders, key=lambda holder: holder.priority, default=None)
    case = Circumstances(
        score=sum(terms.values()),
        threshold=state.configuration.formation_threshold,
        conflict=resolution,
        already_intended=want.intention_id in state.intentions,
        unavailable=prospects.unavailable,
        denied=prospects.denied,
        forbidden=prospects.forbidden,
        must_ask=prospects.must_ask,
        unplannable=None
        if want.means or strategies.diagnosis(turn, want)
        else "nothing can be read",
        weakest_holder=weakest.priority if weakest else None,
    )
    outcome, reason = outcome_of(case)
    decision_id = turn.emit(
        FormationDecided(
            want_id=want.id, outcome=outcome, score=case.score, terms=terms, reason=reason
        ),
        parents=[want.id, want.attention_id, conflict_id, *prospects.commitment_ids],
    )
    if outcome in SUPPRESSING:
        turn.emit(WantSuppressed(want_id=want.id, reason=reason), parents=[decision_id])
    if outcome == "displacing" and weakest:
        _displace(turn, want, case.score, weakest)
    if outcome in FORMING:
        _form(turn, want, case, stakes, decision_id, asks=outcome == "request_approval")
    elif outcome not in ("capacity", "duplicate"):
        escalate(turn, state.incident_of(want.id), reason, [decision_id])


def _stakes(turn: Turn[Volition], want: Want, prospects: Prospects) -> weighing.Stakes:
    used, strength = prospects.capabilities, want.strength
    # An incident's want does not fade while its trigger holds.
    if want.incident_id is None:
        age = turn.now - want.reinforced_at
        strength = wants.faded(strength, age, turn.state.configuration.want_half_life)
    return weighing.Stakes(
        effective_strength=strength,
        urgency=want.urgency,
        commitment_weight=want.commitment_weight,
        writing=any(each.access == "write" for each in used),
        risk=max((RISK_LEVELS[each.risk] for each in used), default=RISK_LEVELS["low"]),
        minutes=sum(each.minutes for each in used),
        personal_data=any(each.personal_output for each in used),
    )


def _weigh_against_values(
    turn: Turn[Volition], want: Want, stakes: weighing.Stakes
) -> tuple[str, Resolution] | tuple[None, None]:
    avoid_wants = weighing.avoid_wants(stakes, turn.state.definition.personality.values)
    if not avoid_wants:
        return None, None
    against, avoid = max(avoid_wants.items(), key=lambda raised: raised[1])
    terms = weighing.approach_terms(stakes)
    approach = sum(terms.values())
    conflict = WantConflictDetected(
        want_id=want.id,
        against=against,
        approach=approach,
        avoid=avoid,
        terms=terms | avoid_wants,
        rule=weighing.RESOLUTION_RULE,
        resolution=weighing.resolve(approach, avoid),
    )
    return turn.emit(conflict, parents=[want.id]), conflict.resolution


def _displace(turn: Turn[Volition], want: Want, score: float, weakest: Intention) -> None:
    conflict = WantConflictDetected(
        want_id=want.id,
        against=f"the intention {weakest.id}",
        approach=score,
        avoid=weakest.priority,
        terms={},
        rule="with all places taken, a lead of over 0.1 displaces the weakest",
        resolution="preferred",
    )
    suspended = IntentionSuspended(
        intention_id=weakest.id,
        reason="a stronger intention took its place",
        until_place_frees=True,
    )
    turn.emit(suspended, parents=[turn.emit(conflict, parents=[want.id])])


def _form(
    turn: Turn[Volition],
    want: Want,
    case: Circumstances,
    stakes: weighing.Stakes,
    decision_id: str,
    *,
    asks: bool,
) -> None:
    incident = turn.state.incident_of(want.id)
    belief_ids = incident.belief_ids if incident else ()
    how = " and ".join(dict.fromkeys(each.capability for each in want.means))
    aim = f"run {how} for {want.subject}" if how else f"diagnose {want.subject}"
    formed = IntentionFormed(
        outcome=f"{aim}, if approved" if asks else aim,
        # One that must ask first takes no place until it has its answer.
        status="proposed" if asks else "active",
        priority=case.score,
        confidence=stakes.chance_of_success,
        want_id=want.id,
        commitment_id=want.commitment_id,
        belief_ids=belief_ids,
        needs_approval=case.conflict == "preferred_with_constraint",
    )
    intention_id = turn.emit(
        formed, parents=[decision_id, want.id, *belief_ids], confidence=formed.confidence
    )
    strategies.plan_first(turn, turn.state.intentions[intention_id], want)
