"""Tells people about an incident. This needs no attention or intention; the executor sends it."""

from collections.abc import Iterable
from itertools import islice

from noema_core.domain.alerts.facts import FLAPS, nth_time, roughly
from noema_core.events.commitments import IncidentEscalated, IncidentReported
from noema_core.events.incidents import IncidentOpened
from noema_volition.decider.analysis.incident_facts import facts_of, unsilenced
from noema_volition.decider.analysis.rate_limits import limits_of, next_opening
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.records.plans import Plan
from noema_volition.decider.state import Volition, VolitionContext

_MAX_NAMED = 5
PAUSED = "the mind is paused"
_LIMITED = "its responsibility has reached its cooldown or its cap"
_WAITS = {"requested": "policy", "authorised": "the executor", "asking": "an approval"}


def escalate(
    ctx: VolitionContext,
    incident: Incident | None,
    reason: str,
    parents: Iterable[str | None] = (),
    *,
    stalled: bool = False,
) -> None:
    """Set `stalled` if the reason is only the current wait, which each reminder recomputes."""
    if incident is None:
        return
    state = ctx.state
    incident = state.incidents[incident.id]
    # Name what fires now: the first alarm may have cleared, and others may have joined.
    named = dict(islice({e.what: e.id for e in unsilenced(state, incident)}.items(), _MAX_NAMED))
    facts, sources = facts_of(state, incident)
    notice = IncidentEscalated(
        incident_id=incident.id,
        subject=incident.plain_subject,
        reason=reason,
        stalled=stalled,
        rose_from=incident.rose_from,
        route=incident.route,
        seen=f"{' and '.join(named)} for {incident.subject}" if named else incident.seen,
        tried=facts.tried,
        found=facts.found,
        repeat=incident.repeats,
        facts=facts.but(seen="", tried=(), found=()),
        paused=state.paused and not is_turned_off(state),
    )
    if (plan := _plan_awaiting_approval(state, incident)) and plan.step:
        notice = notice.but(approval_id=plan.run.news_id, awaits=plan.step.action)
        if plan.run.dry_run and plan.run.news_id:
            notice = notice.but(dry_run=plan.run.dry_run)
            sources.append(plan.run.news_id)
    ctx.emit(notice, parents=parents, derived_from=[*sources, *named.values()], salience=1.0)


def _plan_awaiting_approval(state: Volition, incident: Incident) -> Plan | None:
    """The plan whose approval the incident waits for: its own, or one that holds its target."""
    intention = state.intention_of(incident)
    own = state.plans.get(intention.plan_id) if intention else None
    if not (intention and own and own.step):
        return None
    busy = intention.blocked_kind == "target_busy"
    plans = state.plans.find(("holds", own.step.target)) if busy else [own]
    return next((each for each in plans if each.run.news == "asking"), None)


def escalate_new(
    ctx: VolitionContext, subject: str, reason: str, source_id: str, route: str | None = None
) -> None:
    """Opens an incident for a problem that has none, so that it can be acknowledged."""
    opened = IncidentOpened(origin="request", subject=subject, route=route, source_id=source_id)
    escalate(ctx, ctx.state.incidents[ctx.emit(opened, parents=[source_id])], reason)


def report(ctx: VolitionContext, incident: Incident, news: IncidentReported) -> None:
    """Adds the facts and emits it, unless the incident is inherited from another mind."""
    if not incident.inherited:
        facts, sources = facts_of(ctx.state, incident)
        ctx.emit(news.but(facts=facts, route=incident.route), derived_from=sources)


def is_turned_off(state: Volition) -> bool:
    """A paused mind still sends notices. One that is turned off sends only monitoring ones."""
    return state.definition.status != "active"


def _held_back_reason(ctx: VolitionContext, incident: Incident) -> str:
    state, commitment = ctx.state, ctx.state.commitments.first(incident.responsibility)
    if commitment is None:
        return _LIMITED
    limits = limits_of(ctx.global_state, commitment.terms)
    alarm = next(iter(unsilenced(state, incident)), None)
    wait = roughly(next_opening(state.recurrences.get(incident.key), limits, alarm) - ctx.now)
    restarts = any(step.capability == "service.restart" for step in commitment.terms.runbook)
    again = "restarting" if restarts and incident.attempts else "starting its runbook"
    if incident.occurrence == 1:
        return f"{_LIMITED}; not {again} again for {wait}"
    how = "is flapping" if incident.occurrence >= FLAPS else "is back"
    return f"it {how}: {nth_time(incident.occurrence)}; not {again} again for {wait}"


def status_reason(ctx: VolitionContext, incident: Incident) -> str:
    state = ctx.state
    waited = ctx.now >= incident.opened_at + state.configuration.escalate_after
    if state.paused:
        return PAUSED
    if incident.held:
        return incident.held
    if incident.origin == "held_back":
        return _held_back_reason(ctx, incident)
    want, intention = state.wants.get(incident.want_id), state.intention_of(incident)
    plan = state.plans.get(intention.plan_id) if intention else None
    if intention is None or plan is None:
        waits = "a free place" if want and want.stage == "awaits_place" else "attention"
    elif intention.blocked_kind == "target_busy":
        asks = _plan_awaiting_approval(state, incident)
        waits = f"another incident's {'approval' if asks else 'write'} for the same target"
    else:
        waits = _WAITS.get(plan.run.news or "", "its turn")
    if incident.rose_from or incident.untold_ids or not (incident.told or waited):
        return f"the mind is at work on it{f', and waits for {waits}' * (waits != 'its turn')}"
    return f"it has stalled, waiting for {waits}"
