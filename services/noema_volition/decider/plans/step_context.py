from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from noema_core.decider.warnings import DAY, warn
from noema_core.domain.alerts.facts import Facts
from noema_core.domain.authority.capabilities import Capability
from noema_core.events.intentions import BlockedKind
from noema_core.events.plans import ActionRequested, Step, StepBegan, StepEnded
from noema_volition.decider.analysis.incident_facts import facts_of, unsilenced
from noema_volition.decider.analysis.runbooks import RunbookError, guessed_cluster
from noema_volition.decider.operations import lifecycle
from noema_volition.decider.plans import branches, strategies
from noema_volition.decider.plans.findings import describe_output
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.records.intentions import Intention
from noema_volition.decider.records.plans import Plan
from noema_volition.decider.state import VolitionContext

_MAX_FINDING_LENGTH = 500
_REPEATED_FAILURES = 3


@dataclass(frozen=True, slots=True)
class StepContext:
    """A plan's current step as this round found it, with the operations that all steps share."""

    ctx: VolitionContext
    intention: Intention
    plan: Plan
    step: Step

    @property
    def incident(self) -> Incident | None:
        return self.ctx.state.incident_of(self.intention.want_id)

    @property
    def capability(self) -> Capability | None:
        return self.ctx.global_state.capabilities.get(self.step.capability)

    @property
    def writes(self) -> bool:
        only_reads = self.capability is not None and self.capability.access != "write"
        return self.step.kind == "capability" and not only_reads

    @property
    def reason(self) -> str:
        if incident := self.incident:
            if self.plan.strategy == "suggestion":
                return incident.seen
            if incident.origin == "belief":
                return f"a belief came to hold, under {incident.responsibility}"
            return incident.seen + f", under {incident.responsibility}" * bool(incident.belief_ids)
        want = self.ctx.state.want_of(self.intention)
        asker = "an operator" if want.operator_asked else "a user"
        reasons = {"request": f"{asker} asked for it", "goal": "an operator set it as a goal"}
        return reasons.get(want.origin, f"to {self.intention.outcome}")

    @property
    def needs_approval(self) -> bool:
        """Whether the step asks for approval even if policy would allow it."""
        personal = self.capability is not None and self.capability.personal_output
        guarded = self.writes or (personal and not self.step.optional)
        cautious = self.plan.needs_approval and self.step.kind == "capability" and guarded
        return cautious or self.approval_reason is not None

    @property
    def approval_reason(self) -> str | None:
        """Why a write must not be made unless a person approves it."""
        state, incident = self.ctx.state, self.incident
        if not self.writes:
            return None
        if caution := state.possibly_done.get(self.intention.want_id):
            return str(caution)
        # A want that has just faded is gone before its intention is abandoned.
        want = state.wants.get(self.intention.want_id)
        if want and want.proposed_by:
            return f"the model {want.proposed_by} proposes this, and a model can be misled"
        if self.plan.strategy == "model":
            return "a model proposes this, and a model can be misled"
        if want and (suggested_for := want.suggested_for):
            return f"the diagnosis suggests this fix for {suggested_for.name}"
        if self.step.aimed_by:
            return f"it is aimed by the diagnosis, which blames {self.step.aimed_by.name}"
        if self.plan.strategy == "suggestion":
            return "the diagnosis suggests this fix"
        if incident and incident.alerts and (capability := self.capability):
            guess = guessed_cluster(capability, self.step.parameters, incident.labels)
            if guess:
                return guess
        alarms = unsilenced(state, incident) if incident else []
        reasons = [each.approval_reason(incident.responsibility) for each in alarms if incident]
        return reasons[0] if reasons and all(reasons) else None

    @property
    def lasts_while_firing(self) -> bool:
        """Whether an approval of it stays open for as long as its alert fires."""
        incident = self.incident
        return self.step.kind == "capability" and incident is not None and bool(incident.alerts)

    def facts(self) -> tuple[Facts | None, list[str]]:
        """The incident's facts for an approver or a model, and the ids of their sources."""
        incident = self.incident
        return facts_of(self.ctx.state, incident) if incident else (None, [])

    def request(self) -> None:
        plan, step, incident = self.plan, self.step, self.incident
        caution = self.approval_reason
        may_ask = self.writes or step.action in (plan.expects_to_ask or ())
        facts, fact_sources = self.facts() if may_ask or self.needs_approval else (None, [])
        failure = self.intention.failure if plan.strategy == "runbook" else ""
        requested = ActionRequested(
            plan_id=plan.id,
            step=plan.step_index,
            intention_id=self.intention.id,
            capability=step.capability,
            target=step.target,
            parameters=step.parameters,
            reason="; ".join(filter(None, (self.reason, failure, caution))),
            writes=self.writes,
            is_check=step.kind != "capability",
            needs_approval=self.needs_approval,
            prediction_id=plan.run.prediction_id,
            route=incident.route if incident else None,
            facts=facts,
            while_firing=self.lasts_while_firing,
        )
        beliefs = self.intention.belief_ids
        # A check has the parameters of the action before it, which an operator may have changed.
        checked = plan.last_record_id if step.kind == "verify" else None
        sources = filter(None, [plan.id, plan.branched_in, checked, *fact_sources])
        self.ctx.emit(requested, parents=[plan.id], evidence=beliefs, derived_from=sources)

    def begin(self, until: datetime) -> None:
        self.ctx.emit(StepBegan(plan_id=self.plan.id, step=self.plan.step_index, until=until))

    def wait(self, kind: BlockedKind, reason: str, period: timedelta) -> None:
        self.begin(self.ctx.now + period)
        self.block(kind, reason, self.ctx.now + period)

    def block(self, kind: BlockedKind, reason: str, until: datetime | None = None) -> bool:
        parents = [self.plan.run.news_id]
        return lifecycle.block(self.ctx, self.intention, kind, reason, until, parents)

    def end(
        self,
        status: Literal["done", "unverified", "failed", "skipped"],
        reason: str,
        finding: str = "",
    ) -> None:
        run = self.plan.run
        max_length = _MAX_FINDING_LENGTH * (3 if self.plan.strategy == "model" else 1)
        lifecycle.withdraw_request(self.ctx, self.plan, "the step is over")
        worth_keeping = status == "failed" or (self.step.kind == "capability" and not self.writes)
        if run.output is not None and worth_keeping:
            finding = f"{self.step.action}: {describe_output(run.output, max_length)}"
        ended = StepEnded(
            plan_id=self.plan.id,
            intention_id=self.intention.id,
            step=self.plan.step_index,
            status=status,
            reason=reason,
            finding=finding,
        )
        # Any other finding derives from the event being handled, such as a model's conclusion.
        read_in = [run.news_id] if run.news_id and run.output is not None else None
        self.ctx.emit(ended, parents=[run.prediction_id or run.news_id], derived_from=read_in)

    def fail(self, reason: str, *, definite: bool = False) -> None:
        """Set `definite` if it is known to have failed. Only then do `on_failure` steps run."""
        ctx, name = self.ctx, self.step.capability
        self.end("failed", reason)
        failures = [f for f in ctx.state.failures if f.capability == name and ctx.now < f.at + DAY]
        if len(failures) >= _REPEATED_FAILURES:
            detail = f"{name} failed in {len(failures)} steps within a day"
            warn(ctx, "repeated_execution_failure", name, detail)
        # A failed read is itself a finding, so a diagnosis continues.
        exploring = self.plan.strategy == "model" and self.plan.steps[-1].kind == "summarise"
        if exploring or self.step.optional or self.plan.strategy.startswith("diagnose"):
            return
        if self.intention.failure and self.plan.strategy == "runbook":
            reason = f"{self.intention.failure}; then {reason}"
        if definite and self.step.on_failure:
            try:
                branches.take_on_failure(ctx, self.intention, self.plan, self.step, reason)
                return
            except RunbookError as error:
                reason = f"{reason}, and its on_failure steps cannot be taken: {error}"
        strategies.plan_fallback(ctx, self.intention, self.plan, reason)
