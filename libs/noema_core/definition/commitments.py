"""Commitments and responsibilities, as a mind file gives them."""

import re
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from noema_core.authority.matching import Glob, glob_matches
from noema_core.authority.policy import Matcher
from noema_core.sealing import SealedJson
from noema_core.values import Duration, Fraction, Json, Written

PLACEHOLDER = re.compile(r"\$\{(?:subject|labels\.(?P<label>[\w./-]+))\}")

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
CommitmentKind = Literal[
    "operator_instruction",
    "policy",
    "promise",
    "responsibility",
    "value_rule",
    "relationship",
    "scheduled",
    "prior_decision",
]


class Commitment(Written):
    name: Name
    kind: CommitmentKind = "operator_instruction"
    polarity: Literal["refrain"]
    match: Matcher
    unless: Literal["approval"] | None = None
    strength: Fraction = 1.0
    priority: Fraction = 0.5


class Trigger(Written):
    subject: Glob = "*"
    predicate: Glob = "*"
    value: Glob = "*"
    labels: dict[str, Glob] = {}

    def matches(self, subject: str, predicate: str, value: str, labels: dict[str, str]) -> bool:
        return (
            glob_matches(self.subject, subject)
            and glob_matches(self.predicate, predicate)
            and glob_matches(self.value, value)
            and all(
                name in labels and glob_matches(glob, labels[name])
                for name, glob in self.labels.items()
            )
        )


class Verification(Written):
    within: Duration | None = Field(default=None, ge=timedelta(seconds=1))


class RunbookStep(Written):
    capability: Name
    parameters: SealedJson = {}
    verify: Verification = Verification()

    @field_validator("parameters")
    @classmethod
    def _placeholders_are_known(cls, parameters: Json) -> Json:
        if "${" in PLACEHOLDER.sub("", str(parameters)):
            raise ValueError("the only placeholders are ${subject} and ${labels.NAME}")
        return parameters


class Responsibility(Written):
    name: Name
    when: Trigger
    strength: Fraction = 1.0
    priority: Fraction = 0.5
    cooldown: Duration = timedelta()
    max_per_hour: int | None = Field(default=None, ge=1, le=10_000)
    # A step may bring a verify step, and a plan has at most 30.
    runbook: tuple[RunbookStep, ...] = Field(default=(), max_length=15)
