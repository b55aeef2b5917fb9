"""A mind's effective permissions, computed by the same function that decides requests."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from noema_core.api.models import Permission, UndatedPage
from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_core.decider.context import rules_in_force
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.authority.matching import Window, glob_matches, service_name, target_matches
from noema_core.domain.authority.overlap import turning_points, typical_match
from noema_core.domain.authority.policy import SAME_SOURCE, Refrain, Request, Rule, evaluate
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noema_policy.decider.state import Grant, Policy, best_grant

_CELLS_A_PAGE = 100
_ALWAYS = {"hours": None, "days": ()}


@dataclass(frozen=True)
class CapabilityPolicy:
    """The rules, refrains and grants that apply to one capability of one mind, at any time."""

    mind: str
    capability: Capability
    # Wall time, as is each grant's expiry here.
    now: datetime
    rules: Sequence[Rule]
    refrains: Sequence[Refrain]
    grants: Sequence[Grant]

    @classmethod
    async def of_each_capability(cls, context: QueryContext) -> list[Self]:
        state: Policy = await context.state()
        global_state, reading = context.loop.global_state, context.loop.clock.read()
        now = reading.wall
        rules = [
            rule for rule in rules_in_force(global_state, state) if rule.mind in (None, state.mind)
        ]
        refrains = state.refrains(now)
        return [
            cls(
                state.mind,
                capability,
                now,
                [
                    rule
                    for rule in rules
                    if any(
                        glob_matches(rule.capability, each)
                        for each in (name, SAME_SOURCE.get(name, name))
                    )
                    and rule.access in (None, capability.access)
                    and not rule.passes_over(capability)
                ],
                [
                    each
                    for each in refrains
                    if each.match.but(targets=(), **_ALWAYS).covers(
                        Request(state.mind, capability, "", now)
                    )
                ],
                [
                    grant.but(expires_at=grant.expires_at - reading.lag)
                    for grant in state.grants.find(name)
                    if grant.is_usable(reading.now)
                ],
            )
            for name, capability in global_state.capabilities.items()
        ]

    @property
    def targets(self) -> list[str]:
        if self.capability.target_rule is None:
            return ["*"]
        named = (
            *(each.target for each in self.rules),
            *(each.target for each in self.grants),
            *(target for each in self.refrains for target in each.match.targets),
        )
        return ["*", *sorted({target.lower() for target in named} - {"*"})]

    def cell(self, target: str) -> Json:
        """What a target gets now, and in each set of windows that the coming week brings."""
        target = target if self.capability.target_rule else ""
        rules = [rule for rule in self.rules if target_matches(rule.target, target)]
        matchers = [
            each.match
            for each in self.refrains
            if any(target_matches(named, target) for named in each.match.targets or ("*",))
        ]
        asked = Request(self.mind, self.capability, target, self.now)
        grant_id = best_grant(self.grants, asked, self.now)
        bearing: list[Window] = [*rules, *matchers]
        windows = {each.period: each for each in bearing if each.is_limited}
        verdicts: dict[tuple[str, ...], Json] = {}
        for moment in turning_points(list(windows.values()), self.now):
            during = tuple(period for period, each in windows.items() if each.holds_at(moment))
            if during not in verdicts:
                request = Request(self.mind, self.capability, target, moment)
                verdict = evaluate(request, rules, self.refrains, grant_id)
                verdicts[during] = {"effect": verdict.effect, "rule": verdict.rule}
        present = next(iter(verdicts.values()))
        varies = any(verdict != present for verdict in verdicts.values())
        periods = [{"during": during, **verdicts[during]} for during in sorted(verdicts) if varies]
        return {"capability": self.capability.name, **present, "windows": periods}

    def exceptions(self) -> list[str]:
        return [
            *(str(rule) for rule in self.rules if rule.target != "*" and rule.holds_at(self.now)),
            *(str(grant) for grant in self.grants if grant.target != "*"),
            *(
                f"commitment {each.name} on {', '.join(each.match.targets)}"
                for each in self.refrains
                if each.match.targets and each.match.holds_at(self.now)
            ),
        ]


async def permissions(context: QueryContext, query: queries.Permissions) -> list[Json]:
    return [
        terms.cell(typical_match("*")) | {"exceptions": terms.exceptions()}
        for terms in await CapabilityPolicy.of_each_capability(context)
    ]


async def matrix(context: QueryContext, query: queries.Matrix) -> UndatedPage[Permission]:
    name, target, start = query.capability, query.target, query.after
    if name and name not in context.loop.global_state.capabilities:
        raise Refusal(422, "capability: none has that name")
    cells = [
        (terms, glob)
        for terms in await CapabilityPolicy.of_each_capability(context)
        if not name or name == terms.capability.name
        for glob in ([target] if target else terms.targets)
    ]
    end, items = start + min(query.limit, _CELLS_A_PAGE), []
    for terms, glob in cells[start:end]:
        cell = terms.cell(service_name(target) if target else typical_match(glob))
        items.append(Permission(target=glob, **cell))
        # Decisions go on while a long list of rules is laid out.
        await asyncio.sleep(0)
    return UndatedPage[Permission](items=items, next=str(end) if end < len(cells) else None)
