"""Chooses diagnostic reads that need no approval, so they cannot delay an escalation."""

from collections.abc import Iterator

from noema_core.base.values import Json
from noema_core.domain.alerts.subjects import Subject
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.definition.commitments import RunbookStep
from noema_core.events.plans import Step
from noema_volition.decider.analysis import runbooks, scoring
from noema_volition.decider.analysis.policy_forecast import PolicyForecast, forecast_of, stakes_of
from noema_volition.decider.operations.conflicts import weigh_against_values
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.records.intentions import Intention
from noema_volition.decider.records.wants import Want
from noema_volition.decider.state import Volition, VolitionContext


def possible_reads(ctx: VolitionContext, want: Want) -> Iterator[PolicyForecast]:
    """One forecast for each read that policy and the commitments allow without approval."""
    if want.origin == "dream":
        return
    incident = ctx.state.incidents.get(want.incident_id)
    labels = incident.labels if incident else {}
    # Logs may hold personal data, so they are not read out of mere curiosity.
    for name in ("service.status", "logs.query")[: 1 if want.is_own else 2]:
        capability = ctx.global_state.capabilities.get(name)
        if capability is None or runbooks.wrong_cluster(capability, labels):
            continue
        if about := _service_parameters(ctx.state, want, capability, incident):
            schema = capability.parameters_schema["properties"]
            accepted = {"service", "cluster", "namespace", "kind"} & schema.keys()
            parameters = {k: v for k, v in about.items() if k in accepted}
            means = RunbookStep(capability=name).but(parameters=parameters)
            if (forecast := forecast_of(ctx, [means])).allowed:
                yield forecast


def choose_reads(ctx: VolitionContext, intention: Intention) -> list[Step]:
    """Returns the reads to make, and records a conflict for each that the mind's values oppose."""
    want, readings = ctx.state.want_of(intention), list[Step]()
    for forecast in possible_reads(ctx, want):
        if forecast.steps[0].action not in intention.excluded_reads:
            _, resolution = weigh_against_values(ctx, want, forecast)
            if resolution in (None, "preferred"):
                readings += forecast.steps
    return readings


def is_allowed(ctx: VolitionContext, intention: Intention, step: Step) -> bool:
    """Whether policy, the commitments and the mind's values all allow this read."""
    means = RunbookStep(capability=step.capability).but(parameters=step.parameters)
    forecast = forecast_of(ctx, [means])
    stakes = stakes_of(ctx, ctx.state.want_of(intention), forecast)
    approach = sum(scoring.approach_terms(stakes).values())
    avoid = scoring.avoid_wants(stakes, ctx.state.definition.personality.values).values()
    return forecast.allowed and all(scoring.resolve(approach, a) == "preferred" for a in avoid)


def _service_parameters(
    state: Volition, want: Want, capability: Capability, incident: Incident | None
) -> Json | None:
    """The parameters that name what the want is about."""
    if acted_on := next((s.parameters for s in want.means if "service" in s.parameters), None):
        return acted_on
    subject = incident.about if incident else Subject(name=want.subject)
    if runbooks.wrong_kind(capability, subject):
        return None
    labels = incident.labels if incident else {}
    about = (
        runbooks.location_of(subject, labels)
        | runbooks.cluster_of(capability, labels)
        | {"service": want.subject}
    )
    cluster = capability.target_rule.cluster if capability.target_rule else None
    # A prediction's subject is the target of its check.
    match want.subject.split("/"):
        case [name, namespace, kind, workload] if cluster and name in map(str.lower, cluster.names):
            about = {"service": workload, "namespace": namespace, "kind": kind}
            about |= cluster.parameters_for(name)
    return about if _is_a_service(state, want, about["service"]) else None


def _is_a_service(state: Volition, want: Want, name: str) -> bool:
    """Any other name is free text, and must not become a target."""
    incident = state.incidents.get(want.incident_id)
    return (
        bool(incident and incident.origin == "alert")
        or any(belief.is_alert for belief in state.beliefs.find(("about", name)))
        or state.is_operational_name(name)
    )
