"""Commitments that have expired, been broken, cannot be kept, or conflict."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from noema_core.decider.rules import Rules
from noema_core.decider.warnings import DAY, warn
from noema_core.domain.authority.capabilities import BadParameters
from noema_core.domain.authority.policy import Request, verdict_of_rules
from noema_core.domain.definition import commitments as written
from noema_core.events.commitments import CommitmentBroken, CommitmentConflict, CommitmentRevoked
from noema_core.events.envelope import Event
from noema_volition.decider.analysis.runbooks import means_of
from noema_volition.decider.commitments.conditions import supporting_beliefs
from noema_volition.decider.operations.escalation import escalate, escalate_new
from noema_volition.decider.records.commitments import Clash, Commitment
from noema_volition.decider.state import Volition, VolitionContext

_BROKEN_AFTER = timedelta(minutes=15)

rules = Rules[Volition](__name__, owns="clashes", decides_after="schedules")


def _with_terms(state: Volition) -> Iterator[tuple[Commitment, written.Commitment]]:
    for each in state.commitments.find(written.Commitment):
        assert isinstance(each.terms, written.Commitment)
        yield each, each.terms


@rules.step_even_if_paused
def _end_overdue(ctx: VolitionContext) -> None:
    for commitment, terms in ctx.until_full(_with_terms(ctx.state)):
        ctx.set_cause(commitment.cause)
        if terms.expires_at and ctx.wall >= terms.expires_at:
            ctx.emit(CommitmentRevoked(commitment_id=commitment.id, status="expired"))
        elif terms.due_at and terms.due_at < (commitment.scheduled_at or commitment.made_at):
            _warn_impossible(ctx, commitment, "it was given after its deadline")
            ctx.emit(CommitmentRevoked(commitment_id=commitment.id, status="impossible"))
        elif terms.due_at and ctx.wall >= terms.due_at + _BROKEN_AFTER:
            ctx.emit(CommitmentBroken(commitment_id=commitment.id))
            reason = f"the commitment {terms.name} is broken: its deadline has passed"
            if incident := ctx.state.incidents.first(("commitment", commitment.id)):
                escalate(ctx, incident, reason, [commitment.id])
            else:
                escalate_new(ctx, terms.subject or terms.name, reason, commitment.id, terms.route)


@rules.wakes_at_wall_time
def _deadlines(state: Volition) -> Iterator[datetime | None]:
    for _, terms in _with_terms(state):
        yield terms.expires_at
        yield terms.due_at + _BROKEN_AFTER if terms.due_at else None


@rules.step
def _review_daily(ctx: VolitionContext) -> None:
    # No timer triggers this, so an idle mind logs nothing. A responsibility's faults show in
    # its incidents, so it is reviewed only when commitments change.
    conditional = ctx.state.commitments.find(("conditional", "refrain"))
    if any(each.imposed_at == ctx.now for each in conditional):
        review(ctx)
    else:
        review(ctx, [each for each, terms in _with_terms(ctx.state) if terms.polarity == "do"])


def review(ctx: VolitionContext, duties: list[Commitment] | None = None) -> None:
    state = ctx.state
    if duties is None:
        duties = [each for each in state.commitments if each.polarity == "do"]
    for duty in ctx.until_full(duties):
        actions = list(_actions(ctx, duty))
        for refrain, terms in ctx.until_full(_with_terms(state)):
            earlier = state.clashes.get(f"{duty.id}-{refrain.id}")
            if terms.polarity == "do" or (earlier and ctx.now < earlier.at + DAY):
                continue
            if reason := _conflict_reason(state, duty, actions, terms):
                conflict = CommitmentConflict(do_id=duty.id, refrain_id=refrain.id, reason=reason)
                ctx.emit(conflict, parents=[duty.id, refrain.id])


def _actions(ctx: VolitionContext, duty: Commitment) -> Iterator[Request]:
    """A target that is not known yet is left empty, so only rules for all targets match it."""
    at = getattr(duty.terms, "due_at", None) or ctx.wall
    for step in means_of(duty.terms, ctx.global_state):
        if step.capability is None:
            continue
        capability, target = ctx.global_state.capabilities.get(step.capability), ""
        if capability is None:
            _warn_impossible(ctx, duty, f"{step.capability} is unknown")
            continue
        with suppress(BadParameters):
            target = capability.target_of(step.parameters)
        request = Request(ctx.state.mind, capability, target, at)
        verdict = verdict_of_rules(ctx.policy_rules, request)
        if verdict.effect == "DENY" and (target or not _allows_some_target(ctx, request)):
            _warn_impossible(ctx, duty, f"policy denies {step.capability} ({verdict.rule})")
        yield request


def _allows_some_target(ctx: VolitionContext, request: Request) -> bool:
    lenient = (rule for rule in ctx.policy_rules if rule.effect != "DENY")
    return any(rule.but(target="*").matches(request) for rule in lenient)


def _warn_impossible(ctx: VolitionContext, duty: Commitment, reason: str) -> None:
    warn(ctx, "commitment_impossible", duty.id, f"{duty.name} cannot be kept: {reason}", duty.id)


def _conflict_reason(
    state: Volition, duty: Commitment, actions: list[Request], refrain: written.Commitment
) -> str | None:
    subject = getattr(duty.terms, "subject", None)
    if subject and subject.lower() == (refrain.subject or "").lower():
        return f"{duty.name} and {refrain.name} pull both ways on {subject}"
    covered = (each for each in actions if refrain.match.covers(each))
    action = None if refrain.unless else next(covered, None)
    if action and supporting_beliefs(state, refrain) is not None:
        return f"{duty.name} needs {action.capability.name}, which {refrain.name} forbids"
    return None


@rules.on(CommitmentConflict)
def _conflict_reported(state: Volition, event: Event[CommitmentConflict]) -> None:
    state.clashes.remove_all(old for old in state.clashes if old.at + DAY <= event.at)
    state.clashes.put(Clash(id=f"{event.payload.do_id}-{event.payload.refrain_id}", at=event.at))
