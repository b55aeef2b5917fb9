"""Holds: refrains that a mind takes on when an operator tells it not to do something."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice

from noema_core.base.english import series
from noema_core.decider.state import MOST_GIVEN_COMMITMENTS
from noema_core.domain.authority.capabilities import BadParameters
from noema_core.domain.authority.matching import target_matches
from noema_core.domain.authority.policy import Matcher, Request
from noema_core.domain.definition import commitments as written
from noema_core.domain.instructions import ANY, EXAMPLES, Instruction, Prohibition, wording_of
from noema_core.events.assertions import ObservationRead
from noema_core.events.commitments import CommitmentCreated, CommitmentRevoked
from noema_core.events.deliberation import Line
from noema_core.events.replies import Citation
from noema_volition.decider.analysis import named_targets
from noema_volition.decider.commitments.commitment_state import weight_of
from noema_volition.decider.operations.instructions import UNCLEAR_TARGET, local_time, not_done
from noema_volition.decider.records.commitments import Commitment
from noema_volition.decider.state import Volition, VolitionContext

_MAX_NAME_LENGTH = 120
_MAX_LISTED = 5
_VERBS = {
    ANY: "restart or otherwise change",
    "service.restart": "restart",
    "service.rollback": "roll back",
    "service.scale": "scale",
    "pod.evict": "evict pods of",
    "node.cordon": "cordon",
    "node.uncordon": "uncordon",
}
_CALLED_OFF = {
    "requested": "I have withdrawn my request for {}.",
    "asking": "I have withdrawn the approval that was pending for {}.",
    "authorised": "{} was authorised before this. It is called off, unless it has already started.",
}


def _refrains(state: Volition) -> Iterator[tuple[Commitment, written.Commitment]]:
    for each in state.commitments.find(written.Commitment):
        if isinstance(each.terms, written.Commitment) and each.polarity == "refrain":
            yield each, each.terms


def _bare(words: str) -> str:
    """`prod/shop` and `deployment/shop` match no backend's target, and `shop` covers both."""
    return " ".join(each.rpartition("/")[2] for each in words.split())


def _cited(*ids: str) -> tuple[Citation, ...]:
    return tuple(Citation(kind="commitment", id=id) for id in ids)


def _revoke(ctx: VolitionContext, held: Commitment, read: ObservationRead) -> None:
    revoked = CommitmentRevoked(commitment_id=held.id, status="revoked")
    ctx.emit(revoked, parents=[read.observation_id])


def release(ctx: VolitionContext, read: ObservationRead) -> Iterator[Line]:
    """An operator's order ends a hold on just that action, unless the hold said "never"."""
    for order in read.orders if read.by_operator else ():
        with suppress(BadParameters, KeyError):
            target = ctx.global_state.capabilities[order.capability].target_of(order.parameters)
            for held, terms in _refrains(ctx.state):
                is_narrow = terms.match.capabilities == (order.capability,) and any(
                    not each.endswith(ANY) and target_matches(each, target)
                    for each in terms.match.targets
                )
                # An order that waited out a pause is read after the holds that followed it.
                is_earlier = held.made_at <= (read.heard_at or ctx.now)
                if is_narrow and is_earlier and held.may_be_revoked_by_the_mind:
                    _revoke(ctx, held, read)
                    yield Line(
                        text=f"That ends the hold \u201c{held.name}\u201d.", cites=_cited(held.id)
                    )


def _terms(
    ctx: VolitionContext, asked: Prohibition, target: str, source: str
) -> written.Commitment | str:
    """Or why there can be none."""
    capabilities, where = ctx.global_state.capabilities, asked.parameters.get("namespace")
    rule = getattr(capabilities.get("service.restart"), "target_rule", None)
    glob = f"*/{where}/*/{target}" if where and rule and rule.cluster else target
    named = "anything" if glob == ANY else glob
    name = (
        f"no changes to {named}" if asked.capability == ANY else f"no {asked.capability} on {named}"
    )
    if len(name) > _MAX_NAME_LENGTH:
        return "that name is too long"
    if asked.capability not in (ANY, *capabilities):
        return f"{asked.capability} is not an action that I can take"
    if asked.until and asked.until <= ctx.wall:
        return "its end has passed"
    covered = (
        {"access": "write"} if asked.capability == ANY else {"capabilities": [asked.capability]}
    )
    return written.Commitment(
        name=name,
        kind="promise",
        polarity="refrain",
        match=Matcher.model_validate(covered | {"targets": [glob]}),
        unless="approval" if asked.unless_approved else None,
        expires_at=asked.until,
        revocable=not asked.for_good,
        evidence=(source,),
    )


def _stricter(new: written.Commitment, old: written.Commitment) -> written.Commitment:
    """One person's hold never shortens or softens another's."""
    ends: list[datetime] = [each.expires_at for each in (new, old) if each.expires_at]
    return new.but(
        unless=new.unless and old.unless,
        expires_at=max(ends) if len(ends) == 2 else None,
        revocable=new.revocable and old.revocable,
    )


def _declined(asked: Prohibition, read: ObservationRead, reason: str) -> Line:
    if len(read.prohibitions) == 1:
        return not_done("hold", reason)
    named = asked.parameters["service"] or "it"
    return Line(text=f"I have NOT put a hold on \u201c{named}\u201d: {reason}.")


def hold(ctx: VolitionContext, asked: Prohibition, read: ObservationRead) -> Line:
    state, source = ctx.state, read.observation_id
    target = named_targets.target_named(state, _bare(asked.parameters["service"]), read.about)
    terms = _terms(ctx, asked, target, source) if target else UNCLEAR_TARGET
    if target is None or isinstance(terms, str):
        return _declined(
            asked, read, f"{terms}. A wording that works: \u201c{EXAMPLES['hold']}\u201d"
        )
    held, notes = state.commitments.first(terms.name), []
    if held and not (held.promised_in and isinstance(held.terms, written.Commitment)):
        return _declined(asked, read, f"another commitment has the name \u201c{terms.name}\u201d")
    # The other half is reserved for operators' commitments.
    if not held and len(state.given_commitments) >= MOST_GIVEN_COMMITMENTS // 2:
        return _declined(asked, read, "I have too many. Lift some, or use `noema commitment add`")
    old = held.terms if held and isinstance(held.terms, written.Commitment) else None
    merged = _stricter(terms, old) if old else terms
    if merged != terms:
        notes.append("An earlier hold goes further than yours, and I keep to it.")
    notes += islice(_called_off(ctx, merged), _MAX_LISTED)
    made = CommitmentCreated(terms=merged, weight=weight_of(merged), promised_in=source)
    id = ctx.emit(made, parents=[source], evidence=terms.evidence)
    if held:
        ctx.emit(CommitmentRevoked(commitment_id=held.id, status="superseded"))
    if asked.unread:
        notes.append(f"I cannot follow \u201c{asked.unread}\u201d, so the hold applies regardless.")
    notes += filter(None, [named_targets.caveat_on(state, target)])
    named = "anything" if target == ANY else target
    where = (
        f" in namespace {asked.parameters['namespace']}" if "/" in terms.name[: -len(named)] else ""
    )
    end = local_time(ctx, merged.expires_at) if merged.expires_at else "an operator lifts the hold"
    unless = " without approval" * bool(merged.unless)
    promise = f"I will not {_VERBS[asked.capability]} {named}{where}{unless}, from now until {end}."
    how = f"To lift it, say \u201c{wording_of('lift', target)}\u201d."
    return Line(text=" ".join([promise, *notes, how]), cites=_cited(id))


def _called_off(ctx: VolitionContext, terms: written.Commitment) -> Iterator[str]:
    """What policy and `reconsideration` will do with the requests that the hold covers."""
    for plan in ctx.state.plans:
        step, news = plan.step, plan.run.news or ""
        capability = ctx.global_state.capabilities.get(step.capability) if step else None
        if step and capability and news in _CALLED_OFF and not terms.unless:
            request = Request(ctx.state.mind, capability, step.target, ctx.wall)
            yield from [_CALLED_OFF[news].format(step.action)] * terms.match.covers(request)


def lift(ctx: VolitionContext, asked: Instruction, read: ObservationRead) -> Line:
    """It orders nothing: what the hold stopped has gone to people, and stays with them."""
    state = ctx.state
    refrains = [
        (held, terms)
        for held, terms in _refrains(state)
        if asked.capability == ANY or _admits(ctx, terms, asked.capability)
    ]
    holds = [
        (held, terms) for held, terms in refrains if held.promised_in and held.kind == "promise"
    ]
    if not asked.target and len(holds) > 1:
        names = series(held.name for held, _ in holds[:_MAX_LISTED])
        return not_done(
            "lift", f"I have several: {names}. Name one, or say \u201cLift all holds\u201d"
        )
    said = _bare(asked.target).split()
    # A hold is lifted by the name that it was made under, whether or not that is known.
    named = {*said, "-".join(said), named_targets.target_named(state, " ".join(said), read.about)}
    lifted = [
        held
        for held, terms in holds
        if asked.target in ("", ANY) or named & {e.rpartition("/")[2] for e in terms.match.targets}
    ]
    for held in lifted:
        _revoke(ctx, held, read)
    binding = [
        held
        for held, terms in refrains
        if held not in lifted and not held.lifted
        if asked.target in ("", ANY)
        or any(target_matches(g, n or "") for g in terms.match.targets or [ANY] for n in named)
    ][:_MAX_LISTED]
    names = series((f"\u201c{each.name}\u201d" for each in lifted), limit=_MAX_LISTED)
    text = (
        f"I have lifted the hold {names}. That starts nothing: an incident that it stopped "
        "stays with people, so order the action if you want it now."
        if lifted
        else not_done("lift", "none that was made in a message is on just that").text
    )
    if binding:
        names = series(f"\u201c{each.name}\u201d" for each in binding)
        text += f" I am still bound by {names}: see `noema commitment list {state.mind}`."
    return Line(text=text, cites=_cited(*(each.id for each in (*lifted[:_MAX_LISTED], *binding))))


def _admits(ctx: VolitionContext, terms: written.Commitment, name: str) -> bool:
    capability = ctx.global_state.capabilities.get(name)
    return capability is not None and terms.match.admits(capability)
