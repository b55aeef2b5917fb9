"""Fills an incident's subject and labels into a runbook. What is filled in stays a value."""

import re
from collections.abc import Sequence
from typing import Any

import orjson

from noema_core.authority.capabilities import Capability
from noema_core.deciding.world import World
from noema_core.definition.commitments import PLACEHOLDER, Commitment, RunbookStep, Terms
from noema_core.orders import orders_in
from noema_core.values import Json

_MAX_FILLED_BYTES = 64 * 1024
_WORKLOAD_KINDS = ("deployment", "statefulset", "daemonset")
_CHECKS = ("precondition", "expect", "monitor")


class Unfillable(Exception):
    pass


def means_of(terms: Terms, world: World) -> tuple[RunbookStep, ...]:
    """Its runbook, or else the one action that its matcher or its name spells out."""
    if terms.runbook or not isinstance(terms, Commitment):
        return terms.runbook
    names, targets = terms.match.capabilities, terms.match.targets or (terms.subject or "*",)
    if len(names) == 1 and "*" not in names[0]:
        rule = getattr(world.capabilities.get(names[0]), "target_rule", None)
        # Unvalidated, as a matcher takes names that no step does.
        return tuple(
            RunbookStep.model_construct(
                capability=names[0], parameters={rule.parameter: target} if rule else {}
            )
            for target in targets[:10]
            if "${" not in target
        )
    orders = orders_in(terms.name)
    return tuple(RunbookStep(**dict(order)) for order in orders)


def whereabouts(subject: str, labels: dict[str, str]) -> dict[str, str]:
    """Where on a cluster an alert says that its subject is."""
    kind = next((kind for kind in _WORKLOAD_KINDS if labels.get(kind) == subject), None)
    where = {"namespace": labels.get("namespace"), "kind": kind}
    return {name: value for name, value in where.items() if value}


def is_out_of_reach(capability: Capability, labels: dict[str, str]) -> bool:
    """Whether it would reach a namesake, in a cluster that the alert is not about."""
    cluster = capability.target_rule.cluster if capability.target_rule else None
    return cluster is not None and cluster.is_other_than(labels.get("cluster"))


def _located(step: Json, subject: str, labels: dict[str, str], world: World) -> Json:
    """Otherwise it would reach the subject's namesake in the cluster's default namespace."""
    capability = world.capabilities.get(step["capability"])
    if capability and is_out_of_reach(capability, labels):
        raise Unfillable("the alert is from another cluster than the executor's")
    rule = capability.target_rule if capability else None
    if rule and rule.cluster and step["parameters"].get(rule.parameter) == subject:
        step = step | {"parameters": whereabouts(subject, labels) | step["parameters"]}
    return step | {
        part: _located(step[part], subject, labels, world) for part in _CHECKS if step.get(part)
    }


def fill(
    runbook: Sequence[RunbookStep], subject: str, labels: dict[str, str], world: World
) -> tuple[RunbookStep, ...]:
    def value_of(placeholder: re.Match[str]) -> str:
        label = placeholder["label"]
        if label is not None and label not in labels:
            raise Unfillable(f"the runbook needs the label {label}, which the alert lacks")
        return subject if label is None else labels[label]

    def filled(template: Any) -> Any:
        if isinstance(template, dict):
            return {name: filled(item) for name, item in template.items()}
        if isinstance(template, list):
            return [filled(item) for item in template]
        return PLACEHOLDER.sub(value_of, template) if isinstance(template, str) else template

    for wanted in filter(None, (step.request_capability for step in runbook)):
        if any(set(value_of(each)) & set("*?[") for each in PLACEHOLDER.finditer(wanted.target)):
            raise Unfillable("the alert's labels would make a glob of a grant's target")
    means = tuple(
        _located(filled(step.model_dump(mode="json")), subject, labels, world) for step in runbook
    )
    if len(orjson.dumps(means)) > _MAX_FILLED_BYTES:
        raise Unfillable("the runbook's parameters come to more than 64 KiB for this alert")
    try:
        return tuple(map(RunbookStep.model_validate, means))
    except ValueError:
        raise Unfillable("the alert's labels do not fit the runbook") from None
