"""What policy and the mind's commitments will say of a want's means. Policy itself decides."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from noema_core.authority.capabilities import BadParameters, Capability
from noema_core.authority.policy import Request, verdict_of_rules
from noema_core.deciding.turn import Turn
from noema_core.definition import commitments as written
from noema_core.events.wants import Means
from noema_volition.decider.state import Volition


@dataclass(slots=True)
class Prospects:
    capabilities: list[Capability] = field(default_factory=list)
    unavailable: str | None = None
    denied: str | None = None
    forbidden: str | None = None
    must_ask: str | None = None
    asks_by_rule: bool = False
    commitment_ids: list[str] = field(default_factory=list)

    @property
    def unhindered(self) -> bool:
        hindrances = (self.unavailable, self.denied, self.forbidden, self.must_ask)
        return not (any(hindrances) or self.asks_by_rule)


def prospects_of(turn: Turn[Volition], means: Sequence[Means]) -> Prospects:
    found = Prospects()
    for each in means:
        capability = turn.world.capabilities.get(each.capability)
        if capability is None or capability.locked:
            found.unavailable = f"{each.capability} is {'locked' if capability else 'unknown'}"
            continue
        found.capabilities.append(capability)
        try:
            target = capability.target_of(each.parameters)
        except BadParameters as error:
            found.unavailable = f"{each.capability} cannot take the {error}"
            continue
        _anticipate(turn, Request(turn.state.mind, capability, target, turn.now), found)
    return found


def _anticipate(turn: Turn[Volition], request: Request, found: Prospects) -> None:
    verdict = verdict_of_rules(turn.policy_rules, request)
    if verdict.effect == "DENY":
        found.denied = f"policy denies it ({verdict.rule})"
    found.asks_by_rule |= verdict.effect == "ASK"
    for commitment in turn.state.commitments:
        terms = commitment.terms
        if isinstance(terms, written.Commitment) and terms.match.covers(request):
            found.commitment_ids.append(commitment.id)
            if terms.unless:
                found.must_ask = f"the commitment {terms.name} requires approval"
            else:
                found.forbidden = f"the commitment {terms.name} forbids it"
