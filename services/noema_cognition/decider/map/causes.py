"""An outage's cause is evidence for the hypothesis that it caused each of the outage's alerts."""

from noema_cognition.decider.beliefs.hypotheses import hypothesis_in, hypothesise, own_evidence
from noema_cognition.decider.beliefs.revision import rescore_or_end
from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.records.dependencies import Diagnosis
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.normalization import normal_name
from noema_core.base.values import EPOCH, Trust
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.outage_facts import OutageFacts, OutageMember
from noema_core.domain.diagnosis import OutageCause
from noema_core.events.beliefs import BeliefReworded, Evidence, EvidenceWithdrawn, Proposition
from noema_core.events.envelope import Event
from noema_core.events.investigations import InvestigationCompleted
from noema_core.events.outages import OutageAssessed

_MAX_DIAGNOSES = 200
_MAX_EFFECTS = 10
_MAX_RIVALS = 3
_ALWAYS_POSSIBLE = ("a third thing caused both", "the two are a coincidence")

rules = Rules[Cognition](__name__, owns="diagnoses")


@rules.on(InvestigationCompleted)
def _ranked(state: Cognition, event: Event[InvestigationCompleted]) -> None:
    found = event.payload
    suspects = tuple(each.subject for each in found.ranking.causes[: _MAX_RIVALS + 1])
    made = Diagnosis(id=found.outage_id, investigation_id=found.investigation_id, suspects=suspects)
    state.diagnoses.put_latest(made, _MAX_DIAGNOSES)


def _is_news(state: Cognition, event: Event[OutageAssessed]) -> bool:
    """Most assessments only tell of a hold, or of an incident that has ended."""
    return any(_differs(state, event, each) for each in _effects(state, event.payload.facts))


def _effects(state: Cognition, facts: OutageFacts) -> list[OutageMember]:
    """An alert on one of the cause's dependencies, from long before its own, is none."""
    subject = facts.cause and facts.cause.subject
    own = next((e.alert for e in facts.members if e.subject == subject and e.alert), None)
    earliest = own.since - state.configuration.association_window if own else EPOCH
    return [
        each
        for each in facts.members[:_MAX_EFFECTS]
        if each.depends_on_cause or each.alert is None or each.alert.since >= earliest
    ]


def _differs(state: Cognition, event: Event[OutageAssessed], member: OutageMember) -> bool:
    cause = event.payload.facts.cause
    if cause is None or event.erased:
        return False
    shown, earlier = _proposition(cause, member), _explaining(state, member)
    if shown is None:
        return any(_is_overruled(state, each, member, cause) for each in earlier)
    new, claim = _evidence(state, cause, member), hypothesis_in(shown)
    return not any(
        (piece.weight, piece.trust) == (new.weight, new.trust)
        for belief in earlier
        if belief.claim == claim
        for piece in belief.standing
        if piece.source_id == member.incident_id
    )


@rules.handles(OutageAssessed, when=_is_news)
def _explain(ctx: CognitionContext, event: Event[OutageAssessed]) -> None:
    for member in _effects(ctx.state, event.payload.facts):
        if _differs(ctx.state, event, member):
            _revise(ctx, event, member)


def _revise(ctx: CognitionContext, event: Event[OutageAssessed], member: OutageMember) -> None:
    state, cause = ctx.state, event.payload.facts.cause
    assert cause
    shown, reason = _proposition(cause, member), "The outage's cause was assessed again"
    claim = shown and hypothesis_in(shown)
    earlier = [
        each
        for each in _explaining(state, member)
        if each.claim == claim or _is_overruled(state, each, member, cause)
    ]
    for each in earlier:
        withdrawn = EvidenceWithdrawn(
            belief_id=each.id, source_id=member.incident_id, reason=reason
        )
        ctx.emit(withdrawn, parents=[event.record_id])
    new_id = _suppose(ctx, event, member, shown) if shown else None
    for each in earlier:
        if each.id != new_id:
            rescore_or_end(ctx, each.id, new_id or "")


def _suppose(
    ctx: CognitionContext, event: Event[OutageAssessed], member: OutageMember, shown: Proposition
) -> str | None:
    state, cause = ctx.state, event.payload.facts.cause
    assert cause
    diagnosis = state.diagnoses.get(event.record_id)
    investigation_id = diagnosis.investigation_id if diagnosis else None
    rivals = [name for name in (diagnosis.suspects if diagnosis else ()) if name != cause.subject]
    # Each release of a service bears on the same hypothesis, which names the latest.
    for held in state.group_of(hypothesis_in(shown)) if cause.trusted else ():
        if held.proposition != shown.text and held.vouched_for and not held.pinned:
            reworded = BeliefReworded(belief_id=held.id, proposition=shown, claim=held.claim)
            ctx.emit(reworded.but(restated=True))
    return hypothesise(
        ctx,
        shown,
        _evidence(state, cause, member).but(at=ctx.now),
        parents=[event.record_id, member.incident_id, investigation_id],
        alternatives=[*(f"{name} caused it" for name in rivals[:_MAX_RIVALS]), *_ALWAYS_POSSIBLE],
    )


def _proposition(cause: OutageCause, member: OutageMember) -> Proposition | None:
    """None if it would only say that a subject's trouble caused its own alert."""
    changed = cause.kind == "change"
    own = normal_name(member.subject) == normal_name(cause.subject)
    if own and not changed and cause.kind in ("unknown", "down"):
        return None
    effect = f"{min(member.alert_names, default='trouble')} on {member.subject}"
    what = f"a change to {cause.subject}" if changed else cause.subject
    if own and not changed:
        what = f"{cause.kind} of {cause.subject}"
    # A ranking's sentences may quote a log, so only a reported change is told in full.
    detail = f": {cause.evidence[0]}" if cause.basis == "change" and cause.evidence else ""
    return Proposition(
        text=f"{what} may have caused {effect}{detail}",
        subject=cause.subject,
        predicate="may have caused",
        value=effect,
    )


def _evidence(state: Cognition, cause: OutageCause, member: OutageMember) -> Evidence:
    weights = state.scoring.weights
    # An inconclusive ranking is never `trusted`, since log text may have ordered it.
    trust: Trust = "system" if cause.trusted or cause.basis != "evidence" else "low"
    if cause.basis == "operator":
        trust = "operator"
    weight = weights.direct if cause.conclusive else weights.association
    return own_evidence(state, member.incident_id, "inference", weight, trust)


def _explaining(state: Cognition, member: OutageMember) -> list[Belief]:
    return state.beliefs.find(("inferred from", member.incident_id))


def _is_overruled(state: Cognition, old: Belief, member: OutageMember, cause: OutageCause) -> bool:
    """A cause that has recovered was still the cause, and log text overrules nothing trusted."""
    piece = next(each for each in old.standing if each.source_id == member.incident_id)
    if cause.basis == "operator":
        return True
    recovered = any(
        each.series and each.value == "resolved" and each.updated_at >= piece.at
        for each in state.beliefs_about(old.claim.subject)
    )
    outranked = piece.trust != "low" and _evidence(state, cause, member).trust == "low"
    return not (recovered or outranked)
