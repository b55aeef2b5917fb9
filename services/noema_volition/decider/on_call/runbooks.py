"""Fills an incident's subject and labels into a runbook. What is filled in stays a value."""

import re
from typing import Any

import orjson

from noema_core.definition.commitments import PLACEHOLDER, Responsibility
from noema_core.events.perception import AlertState
from noema_core.events.wants import Means

_MAX_FILLED_BYTES = 64 * 1024


class Unfillable(Exception):
    pass


def fill(responsibility: Responsibility, alert: AlertState) -> tuple[Means, ...]:
    def value_of(placeholder: re.Match[str]) -> str:
        label = placeholder["label"]
        if label is not None and label not in alert.labels:
            raise Unfillable(f"the runbook needs the label {label}, which the alert lacks")
        return alert.subject if label is None else alert.labels[label]

    def filled(template: Any) -> Any:
        if isinstance(template, dict):
            return {name: filled(item) for name, item in template.items()}
        if isinstance(template, list):
            return [filled(item) for item in template]
        return PLACEHOLDER.sub(value_of, template) if isinstance(template, str) else template

    means = tuple(
        Means(
            capability=step.capability,
            parameters=filled(step.parameters),
            verify_within=step.verify.within,
        )
        for step in responsibility.runbook
    )
    if len(orjson.dumps([each.parameters for each in means])) > _MAX_FILLED_BYTES:
        raise Unfillable("the runbook's parameters come to more than 64 KiB for this alert")
    return means
