"""Fills an incident's subject and labels into a runbook, as values and never as syntax."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import orjson

from noema_core.base.english import with_article
from noema_core.base.names import derive_id
from noema_core.base.values import Json
from noema_core.decider.global_state import GlobalState
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.subjects import WORKLOAD_KINDS, Subject, host_of, own_label
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.definition.commitments import (
    CAUSE_SUBJECT,
    PLACEHOLDER,
    SUBJECT,
    Commitment,
    RunbookStep,
    Terms,
    uses_cause,
)
from noema_core.domain.orders import Order, orders_in
from noema_volition.decider.analysis.causes import TrustedCause
from noema_volition.decider.analysis.typed_values import Unreadable, typed

_MAX_FILLED_BYTES = 64 * 1024
_TOO_LARGE = "the runbook's parameters come to more than 64 KiB for this alert"
_CHECKS = ("precondition", "expect", "monitor")


class RunbookError(Exception):
    """The runbook cannot be run for this alert. The message says why, for people."""


def as_runbook(orders: Iterable[Order]) -> tuple[RunbookStep, ...]:
    return tuple(RunbookStep(**dict(order)) for order in orders)


def means_of(terms: Terms, global_state: GlobalState) -> tuple[RunbookStep, ...]:
    """A commitment's runbook, or else the action that its matcher or its name spells out."""
    if terms.runbook or not isinstance(terms, Commitment):
        return terms.runbook
    names, targets = terms.match.capabilities, terms.match.targets or (terms.subject or "*",)
    if len(names) == 1 and "*" not in names[0]:
        rule = getattr(global_state.capabilities.get(names[0]), "target_rule", None)
        # Not validated, since a matcher accepts names that a step would reject.
        return tuple(
            RunbookStep.model_construct(
                capability=names[0], parameters={rule.parameter: target} if rule else {}
            )
            for target in targets[:10]
            if "${" not in target
        )
    return as_runbook(orders_in(terms.name))


def digest_of(terms: Terms) -> str:
    """Covers the terms that say what is done, and to what."""
    return derive_id(terms.model_dump_json(include={"subject", "runbook"}))


def location_of(subject: Subject, labels: dict[str, str]) -> dict[str, str]:
    """The namespace, kind and pod that an alert gives for its subject."""
    labelled = (kind for kind in WORKLOAD_KINDS if own_label(labels, kind) == subject.name)
    kind = subject.kind if subject.kind in WORKLOAD_KINDS else next(labelled, None)
    where = {"namespace": own_label(labels, "namespace"), "kind": kind, "pod": subject.pod}
    return {name: value for name, value in where.items() if value}


def wrong_cluster(capability: Capability, labels: dict[str, str]) -> str | None:
    """An error if the alert's cluster is not served. The same name may exist in one that is."""
    cluster = capability.target_rule.cluster if capability.target_rule else None
    refusal = cluster.refusal(own_label(labels, "cluster")) if cluster else None
    return refusal and f"the alert is from {refusal}"


def cluster_of(capability: Capability, labels: dict[str, str]) -> dict[str, str]:
    """The parameter that aims the capability at the alert's cluster, if it needs one."""
    cluster = capability.target_rule.cluster if capability.target_rule else None
    return cluster.parameters_for(own_label(labels, "cluster")) if cluster else {}


def guessed_cluster(capability: Capability, parameters: Json, labels: dict[str, str]) -> str | None:
    """Why a write needs approval, if it goes to the first of several clusters only by default."""
    cluster = capability.target_rule.cluster if capability.target_rule else None
    if not (cluster and cluster.others) or "cluster" in parameters or own_label(labels, "cluster"):
        return None
    return f"the alert has no cluster label, and may not be from {cluster.name}"


def _location_of_pod(pod: str, subject: Subject, labels: dict[str, str]) -> dict[str, str]:
    if pod not in (subject.pod, subject.name, own_label(labels, "pod")):
        return {}
    where = location_of(subject, labels)
    if subject.kind in WORKLOAD_KINDS and pod.startswith(f"{subject.name}-"):
        return where | {"service": subject.name}
    return {name: value for name, value in where.items() if name == "namespace"}


def wrong_kind(capability: Capability, subject: Subject) -> str | None:
    if not capability.subject_kinds or subject.kind in capability.subject_kinds:
        return None
    if subject.kind == "unknown":
        return f"its labels do not say what it is about, so {capability.name} has no target"
    return (
        f"its runbook cannot run: {capability.name} does not apply to {with_article(subject.kind)}"
    )


def _locate(
    step: Json,
    capability: Capability,
    subject: Subject,
    labels: dict[str, str],
    *,
    takes_subject: bool,
) -> Json:
    """Pins a step or a check to the subject's location, as names repeat."""
    parameters, rule = step["parameters"], capability.target_rule
    if reason := wrong_cluster(capability, labels):
        raise RunbookError(reason)
    if rule:
        if takes_subject and (reason := wrong_kind(capability, subject)):
            raise RunbookError(reason)
        named = parameters.get(rule.parameter)
        if rule.form == "pod":
            parameters = _location_of_pod(str(named), subject, labels) | parameters
        elif rule.cluster and rule.form == "service" and named == subject.name:
            parameters = location_of(subject, labels) | parameters
        parameters = cluster_of(capability, labels) | parameters
    if capability.own_host_only and (host := host_of(subject, labels)):
        parameters = {"host": host} | parameters
    return step | {"parameters": parameters}


def fill(
    runbook: Sequence[RunbookStep],
    subject: Subject,
    labels: dict[str, str],
    global_state: GlobalState,
) -> tuple[RunbookStep, ...]:
    """Steps that need the cause, and those under `on_failure`, are filled when their turn comes."""
    means = tuple(
        step if step.needs_cause else fill_step(step, subject, labels, global_state)
        for step in runbook
    )
    if sum(len(step.model_dump_json().encode()) for step in means) > _MAX_FILLED_BYTES:
        raise RunbookError(_TOO_LARGE)
    return means


def fill_step(
    step: RunbookStep,
    subject: Subject,
    labels: dict[str, str],
    global_state: GlobalState,
    cause: TrustedCause | None = None,
) -> RunbookStep:
    """Fills every placeholder in one pass, so that no value is ever read as one. Drops `when`."""

    def value_of(placeholder: re.Match[str]) -> str:
        if name := placeholder["cause"]:
            if not (cause and cause.fields[name]):
                raise RunbookError(f"the runbook needs the cause's {name}, which is not known")
            return cause.fields[name]
        label = placeholder["label"]
        if label is not None and label not in labels:
            raise RunbookError(f"the runbook needs the label {label}, which the alert lacks")
        return subject.name if label is None else labels[label]

    def filled(template: Any) -> Any:
        if isinstance(template, dict):
            return {name: filled(item) for name, item in template.items()}
        if isinstance(template, list):
            return [filled(item) for item in template]
        return PLACEHOLDER.sub(value_of, template) if isinstance(template, str) else template

    def prepared(part: Json, given: Json) -> Json:
        capability = global_state.capabilities.get(part["capability"])
        if capability is None:
            return part
        try:
            values = typed(part["parameters"], given["parameters"], capability.parameters_schema)
        except Unreadable as error:
            raise RunbookError(f"its runbook cannot run: {capability.name} {error}") from None
        part, rule = part | {"parameters": values}, capability.target_rule
        aim = str(given["parameters"].get(rule.parameter)) if rule else ""
        if cause and CAUSE_SUBJECT in aim and not cause.place.matches(own):
            return _locate(part, capability, cause.subject, cause.labels, takes_subject=True)
        takes_subject = SUBJECT in aim or CAUSE_SUBJECT in aim
        return _locate(part, capability, subject, labels, takes_subject=takes_subject)

    own, wanted = Place.of(subject.name, subject.kind, labels), step.request_capability
    if wanted and any(set(value_of(e)) & set("*?[") for e in PLACEHOLDER.finditer(wanted.target)):
        raise RunbookError("the alert's labels would make a glob of a grant's target")
    written = step.model_dump(mode="json", exclude={"when", "on_failure"})
    whole = prepared(filled(written), written)
    whole |= {part: prepared(whole[part], written[part]) for part in _CHECKS if whole[part]}
    if len(orjson.dumps(whole)) > _MAX_FILLED_BYTES:
        raise RunbookError(_TOO_LARGE)
    with suppress(ValueError):
        if not (result := RunbookStep.model_validate(whole)).needs_cause:
            return result.but(on_failure=step.on_failure)
    raise RunbookError("the alert's labels do not fit the runbook")


def is_aimed_by_cause(step: RunbookStep) -> bool:
    """Any parameter may steer a write, except the words of a notice."""
    words = ("text",) if step.capability == "notify.send" else ()
    return uses_cause([value for name, value in step.parameters.items() if name not in words])


def as_template(step: RunbookStep, subject: Subject, global_state: GlobalState) -> RunbookStep:
    """Puts `${subject}` in a model's step, so that `fill` checks it as it does a runbook's."""
    rule = getattr(global_state.capabilities.get(step.capability or ""), "target_rule", None)
    if rule and str(step.parameters.get(rule.parameter)).lower() == subject.name.lower():
        return step.but(parameters=step.parameters | {rule.parameter: SUBJECT})
    return step
