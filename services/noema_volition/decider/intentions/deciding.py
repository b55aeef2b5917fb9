"""Decides on each want that has won attention, and records how."""

from noema_core.authority.capabilities import RISK_LEVELS
from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.deciding.warnings import warn
from noema_core.events.envelope import Event
from noema_core.events.intentions import FormationDecided, IntentionFormed, IntentionSuspended
from noema_core.events.wants import Resolution, WantConflictDetected, WantSuppressed
from noema_core.normal_forms import normal_name
from noema_core.planning.drafting import criteria_of
from noema_volition.decider.intentions import lifecycle, weighing
from noema_volition.decider.intentions.formation import (
    FORMING,
    SUPPRESSING,
    Circumstances,
    outcome_of,
)
from noema_volition.decider.intentions.prospects import Prospects, prospects_of
from noema_volition.decider.intentions.reconsidering import revive
from noema_volition.decider.intentions.records import Intention
from noema_volition.decider.on_call.escalation import escalate
from noema_volition.decider.plans import strategies
from noema_volition.decider.state import Volition
from noema_volition.decider.wants.records import Want
from noema_volition.decider.wants.strength import effective

_MOST_LINKED_BELIEFS = 10
_OFTEN_SUPPRESSED = 3
_STRONG = 0.5
# One that is only requested may have been allowed and started, unheard of as yet.
_UNSTARTED = ("awaits approval", "approval expired", "withdrawn")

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
    conflict_id, resolution = weigh_against_values(turn, want, prospects)
    rival = None if want.intention_id in state.intentions else _rival(state, want, prospects)
    if rival and resolution != "deferred":
        conflict_id, wins = _weigh_against_a_rival(turn, want, stakes, rival)
        resolution = resolution if wins else "deferred"
    terms = weighing.formation_terms(stakes, values)
    holders = [] if state.has_free_place else state.intentions.find("active")
    weakest = min(holders, key=lambda holder: holder.priority, default=None)
    case = Circumstances(
        score=sum(terms.values()),
        threshold=state.configuration.formation_threshold,
        conflict=resolution,
        already_intended=want.intention_id in state.intentions,
        unavailable=prospects.unavailable,
        denied=prospects.denied or _spent(state, want, prospects),
        forbidden=prospects.forbidden,
        must_ask=prospects.must_ask,
        unplannable=None
        if want.means or strategies.may_consult(state, want) or strategies.diagnosis(turn, want)
        else "there is no runbook for it, and nothing can be read",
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
        _suppress(turn, want, reason, stakes, decision_id)
    if outcome in FORMING:
        if rival:
            lifecycle.supersede(turn, rival, "a stronger want has the same action", [conflict_id])
        if outcome == "displacing" and weakest and weakest != rival:
            _displace(turn, want, case.score, weakest)
        _form(turn, want, case, stakes, prospects, decision_id, asks=outcome == "request_approval")
    elif outcome == "duplicate":
        held = state.intentions[want.intention_id or ""]
        if want.operator_asked and held.status == "suspended" and not held.awaits_place:
            revive(turn, held, "an operator asked for it again", decision_id)
    elif outcome != "capacity":
        escalate(turn, state.incident_of(want.id), reason, [decision_id])


def _suppress(
    turn: Turn[Volition], want: Want, reason: str, stakes: weighing.Stakes, decision_id: str
) -> None:
    turn.emit(WantSuppressed(want_id=want.id, reason=reason), parents=[decision_id])
    if want.times_suppressed + 1 >= _OFTEN_SUPPRESSED and stakes.effective_strength >= _STRONG:
        detail = f"a strong want has been set aside {want.times_suppressed + 1} times"
        warn(turn, "want_suppressed_repeatedly", want.id, detail, want.id)


def _spent(state: Volition, want: Want, prospects: Prospects) -> str | None:
    """What was denied or failed in an open incident is not tried again, unless an operator asks."""
    for action in () if want.operator_asked or want.incident_id else prospects.writes:
        if any(incident.has_spent(action) for incident in state.incidents):
            return f"{action} was denied or did not work in an incident that is still open"
    return None


def _rival(state: Volition, want: Want, prospects: Prospects) -> Intention | None:
    """An open intention with the same write. Two incidents each answer for themselves."""
    for action in prospects.writes:
        for other in state.intentions.find(("write", action)):
            rests = other.status == "suspended" and not other.awaits_place
            if not rests and not (want.incident_id and state.incident_of(other.want_id)):
                return other
    return None


def _weigh_against_a_rival(
    turn: Turn[Volition], want: Want, stakes: weighing.Stakes, rival: Intention
) -> tuple[str, bool]:
    state = turn.state
    other = state.wants[rival.want_id or ""]
    terms = weighing.approach_terms(stakes)
    own, theirs = (
        sum(terms.values()),
        sum(weighing.approach_terms(_stakes(turn, other, Prospects())).values()),
    )
    # Once it has authority, to take its place would be to run the action twice.
    settled = other.incident_id or any(a.outcome not in _UNSTARTED for a in rival.attempts)
    wins = own > theirs and not settled
    conflict = WantConflictDetected(
        want_id=want.id,
        against=f"the intention {rival.id}",
        approach=own,
        avoid=theirs,
        terms=terms,
        rule="of two wants for one action the higher wins, unless the other is under way",
        resolution="preferred" if wins else "deferred",
    )
    return turn.emit(conflict, parents=[want.id, rival.id]), wins


def _stakes(turn: Turn[Volition], want: Want, prospects: Prospects) -> weighing.Stakes:
    used = prospects.capabilities
    return weighing.Stakes(
        effective_strength=effective(turn.state, want, turn.now),
        goal_priority=want.goal_priority,
        operator_asked=want.operator_asked,
        own_want=want.is_own,
        urgency=want.urgency,
        commitment_weight=want.commitment_weight,
        writing=any(each.access == "write" for each in used),
        risk=max((RISK_LEVELS[each.risk] for each in used), default=RISK_LEVELS["low"]),
        minutes=sum(each.minutes for each in used),
        personal_data=any(each.personal_output for each in used),
    )


def weigh_against_values(
    turn: Turn[Volition], want: Want, prospects: Prospects
) -> tuple[str, Resolution] | tuple[None, None]:
    stakes = _stakes(turn, want, prospects)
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


def _linked_beliefs(state: Volition, want: Want) -> tuple[str, ...]:
    incident = state.incidents.get(want.incident_id)
    about = state.beliefs.find(("about", normal_name(want.subject.rpartition("/")[2])))
    ids = (*(incident.belief_ids if incident else ()), *(each.id for each in reversed(about)))
    return tuple(dict.fromkeys(ids))[:_MOST_LINKED_BELIEFS]


def _form(
    turn: Turn[Volition],
    want: Want,
    case: Circumstances,
    stakes: weighing.Stakes,
    prospects: Prospects,
    decision_id: str,
    *,
    asks: bool,
) -> None:
    belief_ids = _linked_beliefs(turn.state, want)
    actions = dict.fromkeys(step.action for step in prospects.steps if step.kind == "capability")
    # The want's subject is sealed, and may be people's words.
    read = (step.target for step in ([] if actions else strategies.diagnosis(turn, want)))
    aim = f"run {' and '.join(actions)}" if actions else f"look into {next(read, 'it')}"
    expected = [step for step in prospects.steps if step.expectation and step.checks == "outcome"]
    formed = IntentionFormed(
        outcome=f"ask to {aim}" if asks else aim,
        expects=", and ".join(str(criteria_of(step)) for step in expected)
        or "that every step succeeds",
        writes=tuple(prospects.writes),
        # One that must ask first takes no place until it has its answer.
        status="proposed" if asks else "active",
        priority=case.score,
        confidence=stakes.chance_of_success,
        want_id=want.id,
        commitment_id=want.commitment_id,
        goal_id=want.goal_id,
        belief_ids=belief_ids,
        needs_approval=case.conflict == "preferred_with_constraint",
    )
    id = turn.emit(
        formed, parents=[decision_id, want.id, *belief_ids], confidence=formed.confidence
    )
    intention = turn.state.intentions[id]
    strategies.plan_first(turn, intention, want, prospects.steps)
    asking = len(prospects.writes) if formed.needs_approval else prospects.asks
    strategies.check_cost(turn, intention, prospects.steps, asking)
