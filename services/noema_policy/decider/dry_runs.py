"""Follows a request while the executor makes its dry run. The wait always ends."""

from collections.abc import Iterator
from datetime import datetime

from noema_core.decider.rules import Rules
from noema_core.domain.authority.policy import Verdict
from noema_core.events import dry_runs, minds, system
from noema_core.events.envelope import Event
from noema_policy.decider.ruling import DRY_RUN_TTL, Ruling, deny, rule_on
from noema_policy.decider.state import Policy, PolicyContext

_UNANSWERED = Verdict(effect="DENY", rule="the executor did not answer with its dry run in time")

rules = Rules[Policy](__name__, writes="requests", decides_after="service_graph")


@rules.on(dry_runs.DryRunRequested)
def _requested(state: Policy, event: Event[dry_runs.DryRunRequested]) -> None:
    asked = event.payload
    state.requests.update(
        asked.action.request_id, stage="dry_run", dry_run_id=event.id, dry_run_by=asked.expires_at
    )


@rules.on(dry_runs.DryRunCompleted)
def _completed(state: Policy, event: Event[dry_runs.DryRunCompleted]) -> None:
    request = state.requests.get(event.payload.request_id)
    if request and (request.stage, request.dry_run_id) == ("dry_run", event.payload.dry_run_id):
        state.requests.update(
            request.id,
            stage="returned",
            dry_run=event.payload.dry_run,
            dry_run_id=event.id,
            erased=request.erased or event.erased,
            cause=event.cause,
        )


@rules.on(minds.MindResumed)
def _resumed(state: Policy, event: Event[minds.MindResumed]) -> None:
    # The executor makes no dry run during a pause.
    for request in list(state.requests.find("dry_run")):
        state.requests.update(request.id, dry_run_by=event.at + DRY_RUN_TTL)


@rules.step_even_if_paused
def _end_obsolete(ctx: PolicyContext) -> None:
    for request in ctx.until_full(ctx.state.requests.find("dry_run")):
        ctx.set_cause(request.cause)
        if request.withdrawn_because:
            ctx.set_cause(request.cause._replace(id=request.id))
            ctx.emit(system.WorkDismissed())
        elif (ruling := rule_on(ctx, request)).verdict.effect == "DENY":
            deny(ctx, ruling)
        elif request.dry_run_by and ctx.now >= request.dry_run_by and not ctx.state.paused:
            deny(ctx, Ruling(_UNANSWERED, ruling.action))


@rules.wakes_at
def _deadlines(state: Policy) -> Iterator[datetime | None]:
    return (each.dry_run_by for each in state.requests.find("dry_run") if not state.paused)
