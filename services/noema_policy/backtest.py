"""Judges recorded requests again under proposed rules, by the same function that decided them."""

from bisect import insort
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple

from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_core.decider.context import rules_in_force
from noema_core.decider.global_state import GlobalState
from noema_core.decider.state import ONLY, AddedRule
from noema_core.domain.authority.policy import Refrain, Request, Rule, Verdict, evaluate
from noema_core.domain.authority.proposals import ProposedRules
from noema_core.events.approvals import ActionAuthorised, ActionDenied, ApprovalRequested
from noema_core.events.dry_runs import DryRunRequested
from noema_core.events.envelope import Payload
from noema_core.hosting import queries
from noema_core.hosting.query_router import Past, QueryContext
from noema_core.runtime.replay import Outline, Step, steps
from noema_policy.decider import DECIDER
from noema_policy.decider.ruling import Ruling, rule_on
from noema_policy.decider.state import OpenRequest, Policy, PolicyContext
from noema_policy.stopped_requests import stopped_requests

MAX_LISTED = 100
_LONGEST_TARGET = 500
_COUNTS = ("requests", "stopped", "redacted", "already_different")


@dataclass(frozen=True)
class _Terms:
    """Rules to judge by, and changes to the refrains that bound the mind at the time."""

    rules: tuple[Rule, ...]
    refrains: Sequence[Refrain] = ()
    lifted: Collection[str] = ()

    def __call__(self, ctx: PolicyContext, asked: Request, grant_id: str | None) -> Verdict:
        kept = (each for each in ctx.state.refrains(ctx.wall) if each.name not in self.lifted)
        return evaluate(asked, self.rules, (*kept, *self.refrains), grant_id)


class _Case(NamedTuple):
    """A request, with the state, capabilities and time that it had."""

    ctx: PolicyContext
    request: OpenRequest
    recorded: Verdict
    stopped: bool = False


def _context(step: Step[Policy]) -> PolicyContext:
    now, lag = step.commit.now, step.commit.lag
    return PolicyContext("policy", step.state, step.global_state, now, 0, DECIDER.evolve, lag)


async def _cases(past: Past, mind: str) -> AsyncIterator[_Case]:
    async for step in steps(DECIDER, past, past.global_history, await Outline.of(DECIDER, past)):
        for request, recorded in _first_answers(step):
            yield _Case(_context(step), request, recorded)
    async for step, request in stopped_requests(past, mind):
        if (then := rule_on(ctx := _context(step), request).verdict).effect == "DENY":
            yield _Case(ctx, request, then, stopped=True)


async def backtest(context: QueryContext, proposal: queries.Backtest) -> models.Backtest:
    state, global_state = await context.state(), context.loop.global_state
    present = _Terms(rules_in_force(global_state, state))
    proposed = _Terms(
        _once_applied(proposal, global_state, state),
        [Refrain(each.name, each.match, each.unless) for each in proposal.add_refrains],
        proposal.lift,
    )
    counts, changes = Counter[str](), Counter[tuple[str, str]]()
    new = [rule for rule in proposed.rules if rule not in present.rules]
    overridden, latest = Counter[tuple[str, ...]](), list[Json]()
    async for case in _cases(await context.past(context.position), context.mind):
        ctx, request, recorded, stopped = case
        if proposal.since and ctx.wall < proposal.since:
            continue
        if request.erased:
            counts["redacted"] += 1
            continue
        counts.update(requests=1, stopped=stopped)
        ruling = rule_on(ctx, request, proposed)
        effect = ruling.verdict.effect
        overridden.update((rule, effect, ruling.verdict.rule) for rule in _losing(new, ctx, ruling))
        if effect == recorded.effect:
            continue
        if effect == rule_on(ctx, request, present).verdict.effect:
            counts["already_different"] += 1
        else:
            changes[recorded.effect, effect] += 1
            insort(latest, _difference(case, ruling), key=itemgetter("at"))
            del latest[:-MAX_LISTED]
    result = {
        "mind": context.mind,
        **{name: int(counts[name]) for name in _COUNTS},
        "different": changes.total(),
        "changes": [
            {"recorded": was, "proposed": now, "count": count}
            for (was, now), count in sorted(changes.items())
        ],
        "differences": latest,
        "overridden": [
            {"rule": rule, "by": {"effect": effect, "rule": by}, "count": count}
            for (rule, effect, by), count in overridden.most_common(MAX_LISTED)
        ],
    }
    return models.Backtest.model_validate(result)


def _losing(rules: list[Rule], ctx: PolicyContext, ruling: Ruling) -> set[str]:
    """The rules that match the request but are overridden."""
    capability = ctx.global_state.capabilities.get(ruling.action.capability)
    if capability is None or ruling.malformed:
        return set()
    asked = Request(ctx.state.mind, capability, ruling.action.target, ctx.wall)
    return {str(r) for r in rules if r.effect != ruling.verdict.effect and r.matches(asked)}


def _once_applied(
    proposal: ProposedRules, global_state: GlobalState, state: Policy
) -> tuple[Rule, ...]:
    applied, profile = Policy(state.mind), state.profiles[ONLY]
    if proposal.policies is not None:
        # Applying a file also ends a fork's sandbox, so global ALLOW rules then cover it.
        definition = profile.definition.but(policies=proposal.policies).named(state.mind)
        profile = profile.but(definition=definition, origin=None)
    applied.profiles.put(profile)
    held = {each.id: each.rule for each in state.added_rules}
    own = [rule.but(mind=state.mind) for rule in proposal.add]
    for id, rule in _changed(held, own, proposal.revoke, "revoke").items():
        applied.added_rules.put(AddedRule(id=id, rule=rule))
    if proposal.global_policies is not None:
        global_state = replace(global_state, rules=proposal.global_policies)
    shared = _changed(
        global_state.added_rules, proposal.add_global, proposal.revoke_global, "revoke_global"
    )
    return rules_in_force(replace(global_state, added_rules=shared), applied)


def _changed(
    held: Mapping[str, Rule], added: Sequence[Rule], revoked: Sequence[str], field: str
) -> dict[str, Rule]:
    for unknown in sorted(set(revoked) - held.keys()):
        raise Refusal(422, f"{field}: no rule that was added through the API has the id {unknown}")
    kept = {id: rule for id, rule in held.items() if id not in revoked}
    return kept | {rule.listed("api")["id"]: rule for rule in added}


def _first_answers(step: Step[Policy]) -> Iterator[tuple[OpenRequest, Verdict]]:
    """Folds each event after yielding it, since an earlier one may have used up a grant."""
    state = step.state
    with state.journal.tentative():
        for event in step.commit.events:
            if answer := _answer_in(event.payload):
                request = state.requests.get(answer[0])
                if request and request.stage == "new":
                    yield request, answer[1]
            DECIDER.evolve(state, event)


def _answer_in(payload: Payload) -> tuple[str, Verdict] | None:
    match payload:
        case ActionAuthorised(action=action, rule=rule):
            return action.request_id, Verdict(effect="ALLOW", rule=rule)
        case (
            ApprovalRequested(action=action, rule=rule) | DryRunRequested(action=action, rule=rule)
        ):
            return action.request_id, Verdict(effect="ASK", rule=rule)
        case ActionDenied(request_id=request_id, rule=rule):
            return request_id, Verdict(effect="DENY", rule=rule)
    return None


def _difference(case: _Case, ruling: Ruling) -> Json:
    return {
        "request_id": ruling.action.request_id,
        "at": case.ctx.wall,
        "stopped": case.stopped,
        "capability": ruling.action.capability,
        "target": ruling.action.target[:_LONGEST_TARGET],
        "recorded": case.recorded.model_dump(include={"effect", "rule"}),
        "proposed": ruling.verdict.model_dump(include={"effect", "rule"}),
    }
