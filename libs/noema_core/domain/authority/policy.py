"""Whether an action may run: rules, then grants, then commitments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from noema_core.base.names import Slug, derive_id
from noema_core.base.values import Json, Value
from noema_core.domain.authority.capabilities import RISK_LEVELS, Access, Capability, Effect, Risk
from noema_core.domain.authority.matching import Glob, Window, glob_matches, target_matches
from noema_core.domain.diagnosis import KUBERNETES_INSPECT, LOGS_PATTERNS, METRICS_RANGE

STRICTNESS: dict[Effect, int] = {"ALLOW": 0, "ASK": 1, "DENY": 2}
# By capability, another that reads the same source. What forbids that one forbids this one too.
SAME_SOURCE = {
    METRICS_RANGE: "metrics.query",
    LOGS_PATTERNS: "logs.query",
    KUBERNETES_INSPECT: "service.status",
    "pod.status": "service.status",
}


@dataclass(frozen=True, slots=True)
class Request:
    """An action for policy to judge."""

    mind: str
    capability: Capability
    target: str
    # In wall time, which time windows use.
    at: datetime

    @property
    def on_same_source(self) -> "Request | None":
        name = SAME_SOURCE.get(self.capability.name)
        return replace(self, capability=self.capability.but(name=name)) if name else None


class Rule(Window):
    """A policy rule. Of those that match an action, the most specific decides."""

    effect: Annotated[Effect, BeforeValidator(lambda effect: str(effect).upper())]
    """Whether a matching action runs, needs a person's approval, or is refused."""
    mind: Slug | None = None
    """The mind that it binds. Under `policies`, this is always the file's own mind."""
    capability: Glob = "*"
    """A glob on the capability's name."""
    target: Glob = "*"
    """A glob on the action's target, such as a service's name or a URL's host."""
    access: Access | None = None
    """Limits the rule to capabilities that read, or to those that write."""
    final: bool = False
    """Makes a DENY win over every other rule."""

    @model_validator(mode="after")
    def _only_deny_is_final(self) -> Self:
        if self.final and self.effect != "DENY":
            raise ValueError("only a DENY can be final")
        return self

    def passes_over(self, capability: Capability) -> bool:
        """Whether it is an ALLOW that is too broad for the capability."""
        in_full = self.capability.lower() == capability.name
        return self.effect == "ALLOW" and capability.explicit_allow and not in_full

    def matches(self, request: Request) -> bool:
        return (
            self.mind in (None, request.mind)
            and glob_matches(self.capability, request.capability.name)
            and not self.passes_over(request.capability)
            and target_matches(self.target, request.target)
            and self.access in (None, request.capability.access)
            and self.holds_at(request.at)
        )

    @property
    def specificity(self) -> int:
        return (
            8 * (self.mind is not None)
            + 4 * (self.capability != "*")
            + 2 * (self.target != "*")
            + 1 * (self.access is not None)
            + 1 * self.is_limited
        )

    @property
    def rank(self) -> tuple[bool, int, int]:
        """Among the rules that match, the one with the highest rank decides."""
        return self.final, self.specificity, STRICTNESS[self.effect]

    @property
    def matcher(self) -> "Matcher":
        window = {name: getattr(self, name) for name in Window.model_fields}
        return Matcher.model_construct(
            capabilities=(self.capability,), targets=(self.target,), access=self.access, **window
        )

    def listed(self, origin: Literal["file", "api"]) -> Json:
        """As the API lists it. The id is derived from the terms, so a repeat adds nothing."""
        terms = self.model_dump(mode="json")
        return {"id": derive_id("rule", origin, terms), "origin": origin, **terms}

    def __str__(self) -> str:
        scope = f"rule of {self.mind}" if self.mind else "global rule"
        final = "final " if self.final else ""
        window = ", ".join(filter(None, (self.hours, *self.days)))
        limits = ", ".join(filter(None, (self.access, window and f"{window} {self.timezone}")))
        text = f"{scope}: {final}{self.effect} {self.capability} on {self.target}"
        return f"{text} ({limits})" if limits else text


class _SandboxRule(Rule):
    def __str__(self) -> str:
        return "this fork is a sandbox, and does nothing until a mind file is applied to it"


# The only rule of a fork or an import that has not been made live.
SANDBOX: Rule = _SandboxRule(effect="DENY", final=True)


class Matcher(Window):
    """The actions that a commitment covers. A field that is left out covers all."""

    capabilities: tuple[Glob, ...] = ()
    """Globs on the capability's name."""
    targets: tuple[Glob, ...] = ()
    """Globs on the action's target."""
    access: Access | None = None
    """Covers only capabilities that read, or only those that write."""
    min_risk: Risk = "low"
    """Covers only capabilities of at least this risk."""

    def admits(self, capability: Capability) -> bool:
        return (
            any(glob_matches(glob, capability.name) for glob in self.capabilities or ("*",))
            and self.access in (None, capability.access)
            and RISK_LEVELS[capability.risk] >= RISK_LEVELS[self.min_risk]
        )

    def covers(self, request: Request) -> bool:
        alike = request.on_same_source
        return (
            (self.admits(request.capability) or bool(alike and self.admits(alike.capability)))
            and any(target_matches(glob, request.target) for glob in self.targets or ("*",))
            and self.holds_at(request.at)
        )


@dataclass(frozen=True, slots=True)
class Refrain:
    """A commitment that forbids the actions that it matches, or requires approval for them."""

    name: str
    match: Matcher
    unless: Literal["approval"] | None


class Verdict(Value):
    """Policy's answer, and the rule, grant or commitment that gave it."""

    effect: Effect
    rule: str
    grant_id: str | None = None


def _winner(rules: Sequence[Rule], request: Request) -> Rule | None:
    matching = (rule for rule in rules if rule.matches(request))
    return max(matching, key=lambda rule: rule.rank, default=None)


def _deciding_rule(rules: Sequence[Rule], request: Request) -> Rule | None:
    own, alike = _winner(rules, request), request.on_same_source
    other = _winner(rules, alike) if alike else None
    # A rule that matches both has been weighed already.
    if other is None or other.matches(request):
        return own
    if other.effect == "DENY":
        return other
    # Raw log lines need approval by default, so asking for it says nothing about templates.
    if other.effect == "ASK" and request.capability.name != LOGS_PATTERNS:
        is_overruled = own and (own.effect == "DENY" or own.specificity >= other.specificity)
        return own if is_overruled else other
    return own


def verdict_of_rules(rules: Sequence[Rule], request: Request) -> Verdict:
    capability = request.capability
    if capability.locked:
        return Verdict(effect="DENY", rule=f"{capability.name} is locked")
    winner = _deciding_rule(rules, request)
    if winner is None:
        return Verdict(effect=capability.default_effect, rule=f"default of {capability.name}")
    return Verdict(effect=winner.effect, rule=str(winner))


def tightened(verdict: Verdict, refrains: Iterable[Refrain], request: Request) -> Verdict:
    for refrain in refrains:
        demanded: Effect = "ASK" if refrain.unless else "DENY"
        # If a rule also says ASK, name the commitment, because no grant can lift it.
        if verdict.effect != "DENY" and refrain.match.covers(request):
            verdict = Verdict(effect=demanded, rule=f"commitment {refrain.name}")
    return verdict


def evaluate(
    request: Request, rules: Sequence[Rule], refrains: Iterable[Refrain], grant: str | None = None
) -> Verdict:
    """`grant` is the id of a live grant that covers the request."""
    verdict = verdict_of_rules(rules, request)
    if grant and verdict.effect == "ASK":
        verdict = Verdict(effect="ALLOW", rule=f"grant {grant}", grant_id=grant)
    return tightened(verdict, refrains, request)
