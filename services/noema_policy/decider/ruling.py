"""What policy says of a request now, and the events that say it."""

from dataclasses import dataclass
from datetime import timedelta

from noema_core.authority.capabilities import BadParameters, parameters_hash
from noema_core.authority.policy import Request, Verdict, evaluate
from noema_core.deciding.turn import Turn
from noema_core.events.approvals import Action, ActionAuthorised, ActionDenied
from noema_core.names import derive_id
from noema_policy.decider.state import OpenRequest, Policy

AUTHORISATION_LIFE = timedelta(minutes=5)
UNREGISTERED = "no such capability is registered"


@dataclass(frozen=True, slots=True)
class Ruling:
    verdict: Verdict
    action: Action
    malformed: bool = False


def verdict_on(turn: Turn[Policy], asked: Request, grant_id: str | None) -> Verdict:
    # Commitments come from the mind's definition, so they bind even while volition is down.
    return evaluate(asked, turn.policy_rules, turn.state.refrains(turn.now), grant_id)


def _grant_behind(turn: Turn[Policy], request: OpenRequest, asked: Request) -> str | None:
    """A request takes up a grant only as it is answered, and then rests on that one alone."""
    if request.stage in ("new", "returned"):
        return turn.state.grant_for(asked)
    grant = turn.state.grants.get(request.grant_id) if request.stage == "authorised" else None
    return grant.id if grant and turn.now < grant.expires_at else None


def rule_on(turn: Turn[Policy], request: OpenRequest) -> Ruling:
    mind, name = turn.state.mind, request.capability
    action = Action(
        request_id=request.id,
        capability=name,
        target="",
        parameters=request.parameters,
        parameters_hash="",
    )
    capability = turn.world.capabilities.get(name)
    if capability is None:
        return Ruling(Verdict(effect="DENY", rule=UNREGISTERED), action)
    if request.erased:
        return Ruling(Verdict(effect="DENY", rule="its parameters were redacted"), action)
    try:
        action = action.but(
            target=capability.target_of(request.parameters),
            parameters_hash=parameters_hash(mind, name, request.parameters),
        )
    except BadParameters as error:
        return Ruling(Verdict(effect="DENY", rule=str(error)), action, malformed=True)
    if request.voided:
        return Ruling(Verdict(effect="DENY", rule="a restore voided it"), action)
    asked = Request(mind, capability, action.target, turn.now)
    verdict = verdict_on(turn, asked, _grant_behind(turn, request, asked))
    if verdict.effect == "ALLOW" and request.needs_approval:
        verdict = Verdict(effect="ASK", rule="the mind's own caution")
    return Ruling(verdict, action)


def authorise(turn: Turn[Policy], ruling: Ruling, approval_id: str | None = None) -> None:
    request_id = ruling.action.request_id
    request, grant_id = turn.state.requests[request_id], ruling.verdict.grant_id
    authorised = ActionAuthorised(
        action=ruling.action,
        rule=ruling.verdict.rule,
        execution_id=derive_id("execution", request_id, request.authorisation_id),
        expires_at=turn.now + AUTHORISATION_LIFE,
        approval_id=approval_id,
        grant_id=grant_id,
    )
    turn.emit(authorised, parents=[approval_id, grant_id, request_id], derived_from=request.sources)


def deny(turn: Turn[Policy], ruling: Ruling) -> None:
    action = ruling.action
    denied = ActionDenied(
        request_id=action.request_id,
        capability=action.capability,
        target=action.target,
        rule=ruling.verdict.rule,
    )
    turn.emit(denied, parents=[action.request_id])
