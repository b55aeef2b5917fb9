"""Where no runbook answers an outage, its diagnosis suggests a fix. That always needs approval."""

from datetime import datetime
from typing import Any

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.places import Place
from noema_core.domain.definition.commitments import RunbookStep
from noema_core.events.approvals import ApprovalDenied
from noema_core.events.envelope import Event
from noema_core.events.execution import ToolStarted
from noema_core.events.plans import ActionRequested, ActionWithdrawn
from noema_core.events.wants import WantClosed, WantCreated
from noema_volition.decider.analysis.causes import TrustedCause, trusted_cause
from noema_volition.decider.analysis.rate_limits import HOUR
from noema_volition.decider.analysis.remedies import remedy_for, remedy_step
from noema_volition.decider.outages.assessment import leading_incidents
from noema_volition.decider.plans.strategies import end_suggestion
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.records.outages import Outage
from noema_volition.decider.records.wants import Suggestion, Want
from noema_volition.decider.state import Volition, VolitionContext
from noema_volition.decider.wants.want_state import create_want

_MAX_KEPT = 1000
# Of one fix in one outage, however often its diagnosis or its alerts change.
_MAX_WITHDRAWN = 2
_STRENGTH = 0.9

# Decides after the notices, so that a suggestion never comes before the page.
rules = Rules[Volition](
    __name__,
    owns="suggestions",
    reads="incidents intentions",
    folds_after="attempts incident_state",
    decides_after="investigations",
)


@rules.on(WantCreated)
def _made(state: Volition, event: Event[WantCreated]) -> None:
    want = event.payload
    if want.suggested_for and (incident := state.incidents.get(want.incident_id)):
        about = {"incident_id": incident.id, "outage_id": incident.outage_id, "at": event.at}
        made = Suggestion(id=event.id, capability=want.aim, place=want.suggested_for, **about)
        state.suggestions.put_latest(made, _MAX_KEPT)


@rules.on(ActionRequested, ActionWithdrawn, ApprovalDenied, ToolStarted)
def _progressed(state: Volition, event: Event[Any]) -> None:
    request_id = getattr(event.payload, "request_id", event.id)
    if state.suggestions and (intention := state.intentions.first(("request", request_id))):
        unanswered = not any(each.decided_by for each in intention.attempts)
        withdrawn = unanswered and isinstance(event.payload, ActionWithdrawn)
        state.suggestions.update(intention.want_id, withdrawn=withdrawn, at=event.at)


def has_runbook(state: Volition, responsibility: str) -> bool:
    return any(each.terms.runbook for each in state.commitments.find(responsibility))


def _is_spoken_for(state: Volition, place: Place) -> bool:
    """Whether an operator has said what to do about it, with a runbook or a silence."""
    alarms = (each for key in place.lookups("alerting") for each in state.alarms.find(key))
    return state.silence_of(place.name) is not None or any(
        each.silenced or any(has_runbook(state, name) for name in each.matching)
        for each in alarms
        if any(map(place.matches, each.places))
    )


def _is_a_repeat(state: Volition, outage: Outage, place: Place, name: str, now: datetime) -> bool:
    withdrawn = 0
    for each in state.suggestions.find(place.key):
        if each.capability != name or not each.place.matches(place):
            continue
        is_current = each.outage_id == outage.id or each.incident_id in state.incidents
        if each.id in state.wants or (not each.withdrawn and (is_current or now < each.at + HOUR)):
            return True
        withdrawn += is_current
    return withdrawn >= _MAX_WITHDRAWN


def is_idle(state: Volition, incident: Incident) -> bool:
    want = state.wants.get(incident.want_id)
    return want is None or (want.stage == "decided" and not state.intention_of(incident))


def _can_ask(state: Volition, incident: Incident) -> bool:
    """Whether it has been left to people, and nobody has taken it over."""
    return (
        incident.status == "escalated"
        and incident.origin in ("alert", "unmatched")
        and not (incident.acknowledged_at or incident.cleared or incident.flaps)
        and not has_runbook(state, incident.responsibility)
        and is_idle(state, incident)
    )


def _host(state: Volition, outage: Outage, found: TrustedCause) -> Incident | None:
    """The incident to ask under: the cause's own, or a victim's if the cause has none."""
    incidents = leading_incidents(state, outage)
    own = [each for each in incidents if each.place and each.place.matches(found.place)]
    return next((each for each in own or incidents if _can_ask(state, each)), None)


def _objection(state: Volition, want: Want, incident: Incident) -> str | None:
    assert want.suggested_for
    outage, name = state.outages.get(incident.outage_id), want.suggested_for.name
    if want.proposed_by:
        now = outage.at_fault if outage else None
        return (
            f"{now.name} is now the cause" if now and not now.matches(want.suggested_for) else None
        )
    found = trusted_cause(state, outage)
    if found is None or not found.place.matches(want.suggested_for):
        return f"{name} is no longer the cause"
    if remedy_for(state, found) != want.means[0].capability:
        return f"the diagnosis of {name} has changed"
    return f"{name} now has a runbook or a silence" if _is_spoken_for(state, found.place) else None


@rules.step_even_if_paused
def _withdraw_outdated(ctx: VolitionContext) -> None:
    state = ctx.state
    for want in ctx.until_full(state.wants.find("suggested")):
        incident, intention = state.incident_of(want.id), state.intentions.get(want.intention_id)
        answered = intention and any(each.decided_by for each in intention.attempts)
        if not incident or incident.inherited or answered:
            continue
        if reason := _objection(state, want, incident):
            outage = state.outages[incident.outage_id or ""]
            ctx.set_cause(outage.last_event)
            if intention:
                end_suggestion(ctx, intention, reason, [outage.assessed_in])
            else:
                ctx.emit(WantClosed(want_id=want.id, status="closed"))


@rules.step
def _suggest(ctx: VolitionContext) -> None:
    state = ctx.state
    for outage in () if state.sandboxed else ctx.until_full(state.outages.find("diagnosed")):
        found = trusted_cause(state, outage)
        if not (found and (name := remedy_for(state, found))) or outage.acknowledged_at:
            continue
        if _is_a_repeat(state, outage, found.place, name, ctx.now):
            continue
        asking = (state.incident_of(each.id) for each in state.wants.find("suggested"))
        if any(each and each.outage_id == outage.id for each in asking):
            continue
        if not _is_spoken_for(state, found.place) and (incident := _host(state, outage, found)):
            _want(ctx, incident, found, name)


def _want(ctx: VolitionContext, incident: Incident, found: TrustedCause, name: str) -> None:
    state, step = ctx.state, remedy_step(ctx, name, found, incident)
    if step is None:
        return
    # A runbook or a model may be about to make the same fix, or may have made it.
    action = f"{name} on {ctx.global_state.capabilities[name].target_of(step.parameters)}"
    members = leading_incidents(state, state.outages[incident.outage_id or ""])
    tried = (e for member in members for e in member.attempts if e.ran or e.outcome == "denied")
    if state.intentions.count(("write", action)) or any(each.action == action for each in tried):
        return
    ctx.set_cause(incident.cause)
    suggest(ctx, incident, found.place, (step,), found.source_id)


def suggest(
    ctx: VolitionContext,
    incident: Incident,
    place: Place,
    means: tuple[RunbookStep, ...],
    source_id: str,
    proposed_by: str | None = None,
) -> None:
    if incident.want_id in ctx.state.wants:
        ctx.emit(WantClosed(want_id=incident.want_id or "", status="closed"))
    create_want(
        ctx,
        "suggestion",
        _STRENGTH,
        [incident.id, source_id],
        subject=place.name,
        means=means,
        incident_id=incident.id,
        suggested_for=place,
        proposed_by=proposed_by,
    )
