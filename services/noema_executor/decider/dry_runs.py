"""Makes the dry runs that policy asks for. One changes nothing, so it is not announced."""

from collections.abc import Iterator
from datetime import datetime

from noema_core.decider.global_state import GlobalState
from noema_core.decider.rules import Effect, Rules
from noema_core.events.approvals import ActionDenied
from noema_core.events.dry_runs import DryRunCompleted, DryRunRequested
from noema_core.events.envelope import Event
from noema_core.events.plans import ActionWithdrawn
from noema_executor.decider.state import DryRunJob, Executor

rules = Rules[Executor](__name__, owns="dry_runs", decides_after="service_graph")


@rules.on(DryRunRequested)
def _requested(state: Executor, event: Event[DryRunRequested]) -> None:
    # Policy denies a request whose parameters were erased.
    if not event.erased:
        state.dry_runs.put(
            DryRunJob(
                id=event.id,
                mind=state.mind,
                authorisation_id=event.id,
                **dict(event.payload.action),
                start_by=event.payload.expires_at,
                cause=event.cause,
            )
        )


@rules.effects
def _dry_runs(state: Executor, global_state: GlobalState, now: datetime) -> Iterator[Effect]:
    for job in () if state.paused or global_state.paused else state.dry_runs:
        yield Effect(job.id, job, job.cause, parents=(job.id,))


@rules.on(DryRunCompleted, ActionDenied, ActionWithdrawn)
def _ended(state: Executor, event: Event[DryRunCompleted | ActionDenied | ActionWithdrawn]) -> None:
    if job := state.dry_runs.first(event.payload.request_id):
        state.dry_runs.remove(job.id)
