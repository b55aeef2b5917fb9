"""Fills an incident's subject and labels into a runbook. What is filled in stays a value."""

import re
from collections.abc import Sequence
from typing import Any

import orjson

from noema_core.deciding.world import World
from noema_core.definition.commitments import PLACEHOLDER, Commitment, RunbookStep, Terms
from noema_core.orders import orders_in

_MAX_FILLED_BYTES = 64 * 1024


class Unfillable(Exception):
    pass


def means_of(terms: Terms, world: World) -> tuple[RunbookStep, ...]:
    """Its runbook, or else the one action that its matcher or its name spells out."""
    if terms.runbook or not isinstance(terms, Commitment):
        return terms.runbook
    names, targets = terms.match.capabilities, terms.match.targets or (terms.subject or "*",)
    if len(names) == 1 and "*" not in names[0]:
        rule = getattr(world.capabilities.get(names[0]), "target_rule", None)
        return tuple(
            RunbookStep(capability=names[0]).but(
                parameters={rule.parameter: target} if rule else {}
            )
            for target in targets[:10]
            if "${" not in target
        )
    orders = orders_in(terms.name)
    return tuple(RunbookStep(**dict(order)) for order in orders)


def fill(
    runbook: Sequence[RunbookStep], subject: str, labels: dict[str, str]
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

    means = tuple(filled(step.model_dump(mode="json")) for step in runbook)
    if len(orjson.dumps(means)) > _MAX_FILLED_BYTES:
        raise Unfillable("the runbook's parameters come to more than 64 KiB for this alert")
    try:
        return tuple(map(RunbookStep.model_validate, means))
    except ValueError:
        raise Unfillable("the alert's labels do not fit the runbook") from None
