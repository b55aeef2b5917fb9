"""A write may outlive its plan. If its outcome is then unknown, people are still told."""

from datetime import timedelta
from typing import Any

from noema_core.decider.rules import Rules
from noema_core.events.approvals import ActionDenied
from noema_core.events.envelope import Event
from noema_core.events.execution import ToolExecuted, ToolFailed, ToolOutcomeUnknown, ToolWithheld
from noema_core.events.history import MindBegun, MindForked, MindImported
from noema_core.events.incidents import IncidentOpened
from noema_core.events.plans import ActionWithdrawn
from noema_volition.decider.operations.escalation import escalate_new
from noema_volition.decider.records.plans import OrphanedWrite
from noema_volition.decider.state import Volition, VolitionContext

_MAX_ORPHANS = 200
# Older outcomes are not reported, so that a rebuild does not escalate them.
_MAX_REPORT_AGE = timedelta(days=1)

rules = Rules[Volition](__name__, owns="orphans", reads="incidents intentions wants")


@rules.on(ActionWithdrawn)
def _withdrawn(state: Volition, event: Event[ActionWithdrawn]) -> None:
    if intention := state.intentions.first(("request", event.record_id)):
        incident = state.incident_of(intention.want_id)
        route = incident.route if incident else None
        state.orphans.put(OrphanedWrite(id=event.record_id, intention_id=intention.id, route=route))
        state.orphans.keep_latest(_MAX_ORPHANS)


@rules.on(ToolExecuted, ToolFailed, ToolWithheld, ActionDenied)
def _ended(state: Volition, event: Event[Any]) -> None:
    state.orphans.remove(event.payload.request_id)


@rules.on(ToolOutcomeUnknown)
def _unknown(state: Volition, event: Event[ToolOutcomeUnknown]) -> None:
    if orphan := state.orphans.get(event.payload.request_id):
        state.orphans.update(orphan.id, unknown_ids=(*orphan.unknown_ids, event.id))


@rules.on(IncidentOpened)
def _reported(state: Volition, event: Event[IncidentOpened]) -> None:
    for orphan in state.orphans if event.payload.origin == "request" else ():
        if event.causation_id in orphan.unknown_ids:
            state.orphans.remove(orphan.id)


@rules.on(MindForked, MindImported)
def _inherited(state: Volition, event: Event[MindBegun]) -> None:
    state.orphans.clear()


@rules.handles(
    ToolOutcomeUnknown, when=lambda s, e: e.payload.request_id in s.orphans, while_paused=True
)
def _report_unknown(ctx: VolitionContext, event: Event[ToolOutcomeUnknown]) -> None:
    payload, orphan = event.payload, ctx.state.orphans.get(event.payload.request_id)
    silenced = ctx.state.silence_of(payload.target.rpartition("/")[2])
    if orphan and not silenced and ctx.now < event.at + _MAX_REPORT_AGE:
        subject = payload.target or payload.action
        escalate_new(ctx, subject, payload.summary(), orphan.intention_id, orphan.route)
