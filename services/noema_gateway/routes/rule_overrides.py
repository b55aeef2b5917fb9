"""Says what overrides a rule or a grant that is being made, and which DENY a rule overrides."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from noema_core.api import models
from noema_core.api.models import Override, WithOverrides
from noema_core.base.clock import wall_clock
from noema_core.base.errors import NoemaError, Refusal
from noema_core.domain.authority.overriding import Precedence
from noema_core.domain.authority.policy import SANDBOX, Refrain, Rule
from noema_core.domain.definition.commitments import Commitment
from noema_core.hosting.internal_lists import PROFILES
from noema_core.hosting.queries import Binding, PolicyTerms, Ready
from noema_gateway.http.calls import Call
from noema_gateway.routes.rule_validation import registered

_MAX_OVERRIDES = 100
_TIMEOUT_S = 20
_LIST_TIMEOUT_S = 5
_MAX_FOR_A_LISTED_RULE = 5
_QUICK_TIMEOUT_S = 1.0

# Pairs of what is overridden and what overrides it.
Overrides = AsyncIterator[tuple[str, str]]
W = TypeVar("W", bound=WithOverrides)


def _precedence(held: PolicyTerms, mind: str, of_all: Precedence) -> Precedence:
    refrains = [
        Refrain(each.name, each.match, each.unless)
        for each in (*held.definition.commitments, *held.given)
        if isinstance(each, Commitment) and each.binds_at(of_all.now)
    ]
    in_force = (SANDBOX,) if held.sandboxed else held.stored
    rules = [rule for rule in in_force if not mind or rule.mind in (None, mind)]
    return replace(of_all, mind=mind, rules=rules, refrains=refrains)


@dataclass(frozen=True)
class Change:
    """The new rules whose overrides are reported."""

    new: Collection[Rule]
    # Whether to report every ALLOW that overrides a DENY, even if neither is new.
    every_denial: bool = False


def _named(rule: Rule) -> str:
    return "sandbox of a fork that is not live" if rule is SANDBOX else str(rule)


async def _unbound(call: Call) -> Precedence:
    return Precedence("", (await registered(call)).known.values(), (), (), wall_clock())


async def _of_rules(terms: Precedence, change: Change) -> Overrides:
    new = set(change.new)
    for rule in dict.fromkeys([*terms.rules, *change.new]):
        if terms.mind and rule.mind not in (None, terms.mind):
            continue
        if rule in new:
            async for by in _beyond_rules(terms, rule):
                yield str(rule), by
        elif rule.effect != "DENY":
            continue
        for other in terms.rules:
            opens = other.effect == "ALLOW" and (change.every_denial or other in new)
            if (rule in new or opens) and terms.outranks(other, rule):
                yield str(rule), _named(other)
            # Other requests go on while long lists are compared.
            await asyncio.sleep(0)


async def _beyond_rules(terms: Precedence, rule: Rule) -> AsyncIterator[str]:
    for lock in terms.locks(rule):
        yield lock
    for refrain in terms.refrains:
        if terms.tightens(refrain, rule):
            yield f"commitment {refrain.name}" + (f" of {terms.mind}" if terms.mind else "")
        await asyncio.sleep(0)


async def find_in_mind(
    call: Call, mind: str, change: Change, binding: PolicyTerms | None = None
) -> Overrides:
    binding = binding or await call.ask_at_head(Binding(), mind)
    async for each in _of_rules(_precedence(binding, mind, await _unbound(call)), change):
        yield each


async def in_all_minds(
    call: Call, change: Change, files: Sequence[Rule] | None = None, but: Collection[str] = ()
) -> Overrides:
    """`files` are proposed in place of the global rules that files made."""
    unbound = await _unbound(call)
    async for mind in _everyone(call):
        if mind in but:
            continue
        try:
            binding = await call.ask_at_head(Binding(), mind)
        except Refusal:
            # A quarantined mind decides nothing.
            continue
        if binding.sandboxed:
            continue
        binding = binding if files is None else binding.but(global_from_files=tuple(files))
        async for each in _of_rules(_precedence(binding, mind, unbound), change):
            yield each


async def _everyone(call: Call) -> AsyncIterator[str]:
    yield ""
    async for minds in call.pages("", PROFILES):
        for each in minds:
            if each["definition"]["status"] != "archived" and call.credential.covers(each["mind"]):
                yield each["mind"]


async def find_for_grant(call: Call, mind: str, as_a_rule: Rule) -> Overrides:
    terms = _precedence(await call.ask_at_head(Binding(), mind), mind, await _unbound(call))
    grant = f"grant of {as_a_rule.capability} on {as_a_rule.target}"
    async for by in _beyond_rules(terms, as_a_rule):
        yield grant, by
    for rule in terms.rules:
        if rule.effect == "DENY" and terms.wins(rule, as_a_rule):
            yield grant, _named(rule)
        await asyncio.sleep(0)


async def added_to(answer: W, call: Call, overrides: Overrides) -> W:
    """Leaves `overrides` absent if there is none, and sets it to null if the search fails."""
    found: dict[tuple[str, str], None] = {}
    # The write has succeeded, so a failure here must not fail the request.
    with suppress(NoemaError, TimeoutError):
        await call.gateway.services.ask(Ready(service="policy"), timeout_s=_QUICK_TIMEOUT_S)
        async with asyncio.timeout(_TIMEOUT_S):
            async for pair in overrides:
                found[pair] = None
                if len(found) == _MAX_OVERRIDES:
                    break
        if found:
            answer.overrides = [Override(overridden=loser, by=winner) for loser, winner in found]
        return answer
    answer.overrides = None
    return answer


async def add_to_each(listed: Sequence[models.Rule], call: Call, mind: str) -> None:
    """Sets each rule's `overrides`, or sets it to null if the time runs out first."""
    terms = _precedence(await call.ask_at_head(Binding(), mind), mind, await _unbound(call))
    for shown in listed:
        shown.overrides = None
    with suppress(TimeoutError):
        async with asyncio.timeout(_LIST_TIMEOUT_S):
            for shown in listed:
                rule = Rule.model_validate(shown.as_json(), extra="ignore")
                found = [by async for by in _beyond_rules(terms, rule)]
                for other in terms.rules:
                    if other.effect != rule.effect and len(found) < _MAX_FOR_A_LISTED_RULE:
                        found += [_named(other)] * terms.outranks(other, rule)
                        await asyncio.sleep(0)
                shown.overrides = [Override(overridden=str(rule), by=by) for by in found]
