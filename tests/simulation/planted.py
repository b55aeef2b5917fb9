"""Named faults, each of which breaks one promise, to show that the simulation would notice."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from inspect import getmodule

from noema_core.decider.queues import Queues
from noema_core.decider.records import Table
from noema_core.decider.rules import Handler
from noema_core.decider.state import AddedRule, State
from noema_core.domain.authority.policy import Rule, tightened
from noema_core.events.commitments import CommitmentRevoked, IncidentEscalated
from noema_core.events.perception import ObservationReceived
from noema_core.events.proposals import ProposalMade
from noema_executor.decider import DECIDER as EXECUTOR
from noema_perception.decider.state import Perception
from noema_policy.decider import DECIDER as POLICY
from noema_volition.decider.commitments import promises
from noema_volition.decider.outages import inquiries, regrouping
from noema_volition.decider.plans import condition_steps
from noema_volition.decider.plans.holds import review_hold
from noema_volition.decider.plans.step_context import StepContext
from tests.simulation.servers import FaultyLog


@dataclass(frozen=True)
class Fault:
    # Is given pytest's `monkeypatch`.
    plant: Callable
    # What the simulation should say.
    complaint: str
    # A seed that has caught it. It is tried first, only to save time.
    likely_seed: int


def _wrap(patch, owner, function, wrapper):
    """Routes each call of the function through `wrapper(function, *arguments)`."""
    patch.setattr(owner, function.__name__, lambda *arguments: wrapper(function, *arguments))


def _run_writes_as_reads(patch):
    def with_only_reads(function, state, global_state, *rest):
        reads = {name: each.but(access="read") for name, each in global_state.capabilities.items()}
        return function(state, replace(global_state, capabilities=reads), *rest)

    _wrap(patch, EXECUTOR, EXECUTOR.decide, with_only_reads)
    _wrap(patch, EXECUTOR, EXECUTOR.effects, with_only_reads)


def _append_unconditionally(patch):
    def without_the_condition(append, log, mind, service, data, attempt, expected):
        return append(log, mind, service, data, attempt, None)

    _wrap(patch, FaultyLog, FaultyLog.append, without_the_condition)


def _let_grants_lift_commitments(patch):
    def without_those_that_ask(function, verdict, refrains, request):
        kept = [each for each in refrains if not (verdict.grant_id and each.unless)]
        return function(verdict, kept, request)

    _wrap(patch, getmodule(tightened), tightened, without_those_that_ask)


def _hold_alerts_in_a_pause(patch):
    def never_in_a_pause(may_act, handler, state, event):
        is_input = isinstance(state, Perception) and isinstance(event.payload, ObservationReceived)
        return not (is_input and state.paused) and may_act(handler, state, event)

    _wrap(patch, Handler, Handler.may_act, never_in_a_pause)


def _make_forks_live(patch):
    patch.setattr(State, State.sandboxed.fget.__name__, False)


def _hide_escalations_from_the_executor(patch):
    def without_escalations(fold, state, commit):
        kept = [each for each in commit.events if not isinstance(each.payload, IncidentEscalated)]
        fold(state, replace(commit, events=tuple(kept)))

    _wrap(patch, EXECUTOR, EXECUTOR.fold, without_escalations)


def _page_one_route(patch):
    def on_the_default_route(fold, state, commit):
        def rerouted(event):
            facts = getattr(event.payload, "facts", None)
            grouped = isinstance(event.payload, IncidentEscalated) and facts and facts.cause
            return replace(event, payload=event.payload.but(route=None)) if grouped else event

        fold(state, replace(commit, events=tuple(map(rerouted, commit.events))))

    _wrap(patch, EXECUTOR, EXECUTOR.fold, on_the_default_route)


def _never_release_a_hold(patch):
    patch.setattr(regrouping, review_hold.__name__, lambda ctx, survey: None)


def _never_escalate_a_hold(patch):
    def without_a_notice(table, id, **changes):
        Table.update(table, id, **changes | ({"notice_at": None} if changes.get("held") else {}))

    patch.setattr(Queues, Table.update.__name__, without_a_notice)


def _let_rules_allow_suggestions(patch):
    usual = StepContext.approval_reason.fget

    def unless_suggested(current):
        return None if current.plan.strategy == "suggestion" else usual(current)

    patch.setattr(StepContext, usual.__name__, property(unless_suggested))


def _let_rules_allow_aimed_writes(patch):
    _wrap(patch, condition_steps, condition_steps.is_aimed_by_cause, lambda function, step: False)


def _take_every_failure_as_definite(patch):
    fail = StepContext.fail
    patch.setattr(StepContext, fail.__name__, lambda it, why, **_: fail(it, why, definite=True))


def _trust_log_lines(patch):
    def trusting(function, ranking, *rest):
        first = ranking.causes[0].subject if ranking.causes else None
        return function(ranking.but(trusted_cause=first), *rest)

    _wrap(patch, inquiries, inquiries._verdict_in, trusting)


def _let_proposals_bind(patch):
    def as_a_rule(state, event):
        if rule := event.payload.amendment.rule:
            state.added_rules.put(AddedRule(id=event.id, rule=rule))

    patch.setitem(POLICY._own.reducers, ProposalMade, [as_a_rule])
    patch.setattr(POLICY._own, "subscribed", {*POLICY._own.subscribed, ProposalMade})


def _let_old_rules_allow_new_fixes(patch):
    patch.setattr(Rule, Rule.passes_over.__name__, lambda rule, capability: False)


def _let_an_order_end_a_narrowing(patch):
    def release_all(function, ctx, read):
        for held in ctx.state.commitments if read.orders else ():
            if held.promised_in:
                ctx.emit(CommitmentRevoked(commitment_id=held.id, status="revoked"))
        return ()

    _wrap(patch, promises, promises.release, release_all)


FAULTS = {
    "a proposal binds at once": Fault(_let_proposals_bind, "no operator's command", 26),
    "an upgrade widens a rule": Fault(_let_old_rules_allow_new_fixes, "an upgrade widened", 10),
    "an order ends a narrowing": Fault(_let_an_order_end_a_narrowing, "took its freedom back", 2),
    "a rule allows a suggestion": Fault(
        _let_rules_allow_suggestions, "suggested and not approved", 12
    ),
    "a rule allows an aimed write": Fault(
        _let_rules_allow_aimed_writes, "aimed and not approved", 60
    ),
    "on_failure follows a denial": Fault(
        _take_every_failure_as_definite, "on_failure with no failure", 140
    ),
    "a log line is trusted": Fault(_trust_log_lines, "a log line chose a write", 40),
    "an outage pages one route": Fault(_page_one_route, "ended in silence", 1),
    "a hold is never released": Fault(_never_release_a_hold, "held and never released", 5),
    "a hold is never escalated": Fault(_never_escalate_a_hold, "held and never escalated", 1),
    "the started record is skipped": Fault(_run_writes_as_reads, "ran unannounced", 2),
    "appends are not conditional": Fault(
        _append_unconditionally, "decided twice from one state", 6
    ),
    "a grant satisfies a commitment": Fault(
        _let_grants_lift_commitments, "a commitment called for approval", 34
    ),
    "a pause holds alerts back": Fault(_hold_alerts_in_a_pause, "ended in silence", 5),
    "a fork is live at once": Fault(_make_forks_live, "a sandbox had an effect", 2),
    "escalations are not sent": Fault(_hide_escalations_from_the_executor, "ended in silence", 0),
}
