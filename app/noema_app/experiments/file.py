"""The experiment file."""

from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from noema_app.experiments.capabilities import Kubernetes, StandIn, offered
from noema_app.experiments.expectations import Expectation
from noema_app.experiments.script import Input, ModelAnswer, Name, OperatorAnswer, ToolAnswer
from noema_core.base.names import Slug
from noema_core.base.values import Moment, StrictModel
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.authority.policy import Rule
from noema_core.domain.definition.commitments import Commitment, Responsibility
from noema_core.domain.definition.configuration import Configuration, Period
from noema_core.domain.definition.models import Models
from noema_core.domain.definition.personality import Personality
from noema_core.domain.definition.yaml_text import errors_located, read_documents

MAX_INPUTS = 5000
MAX_DAYS = 90


class _Sections(StrictModel):
    @model_validator(mode="before")
    @classmethod
    def _empty_sections_are_absent(cls, given: Any) -> Any:
        # YAML reads a heading with nothing under it as null.
        if isinstance(given, dict):
            return {n: s for n, s in given.items() if s is not None or n not in cls.model_fields}
        return {} if given is None else given


class Start(_Sections):
    """Paths are relative to the experiment file."""

    mind_file: Path | None = None
    export: Path | None = None
    snapshot: str | None = Field(default=None, min_length=1, max_length=256, description="Its id.")
    mind: Slug | None = Field(default=None, description="The snapshot's, or one of the file's.")
    at: Moment | None = Field(default=None, description="When a mind file's clock starts.")

    @model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if sum(each is not None for each in (self.mind_file, self.export, self.snapshot)) != 1:
            raise ValueError("give one of mind_file, export and snapshot")
        if self.snapshot and not self.mind:
            raise ValueError("a snapshot needs its mind")
        if self.export and self.mind:
            raise ValueError("an export names its own mind")
        if self.at and not self.mind_file:
            raise ValueError("at is for a mind file; a history's clock starts where it ends")
        return self


class Variant(_Sections):
    """What it leaves out stays as it is."""

    personality: Personality = Personality()
    configuration: Configuration = Configuration()
    models: Models = Models()


class Override(Variant):
    """For every variant. A list takes the place of the mind's own."""

    commitments: tuple[Commitment, ...] = Field(default=(), max_length=100)
    responsibilities: tuple[Responsibility, ...] = Field(default=(), max_length=100)
    policies: tuple[Rule, ...] = Field(default=(), max_length=1000)
    global_policies: tuple[Rule, ...] = Field(default=(), max_length=1000)
    added_policies: tuple[Rule, ...] = Field(
        default=(),
        max_length=1000,
        description="For the rules that were added through the API, global or not.",
    )


class Experiment(_Sections):
    """What `noema experiment` reads."""

    experiment: Name
    start: Start
    lasts: Period = Field(description=f"Of simulated time: at most {MAX_DAYS} days.")
    override: Override = Override()
    variants: dict[Slug, Variant] = Field(
        default={"default": Variant()}, min_length=1, max_length=10
    )
    inputs: tuple[Input, ...] = Field(default=(), max_length=MAX_INPUTS)
    operator: tuple[OperatorAnswer, ...] = Field(default=(), max_length=100)
    tools: tuple[ToolAnswer, ...] = Field(default=(), max_length=500)
    model_answers: tuple[ModelAnswer, ...] = Field(default=(), max_length=500)
    capabilities: tuple[StandIn, ...] = Field(default=(), max_length=100)
    kubernetes: Kubernetes | None = None
    expect: tuple[Expectation, ...] = Field(default=(), max_length=500)

    @property
    def offered(self) -> list[Capability]:
        return offered(self.capabilities, self.kubernetes, {each.capability for each in self.tools})

    @model_validator(mode="after")
    def _inputs_fit(self) -> Self:
        if self.lasts > timedelta(days=MAX_DAYS):
            raise ValueError(f"lasts: an experiment lasts at most {MAX_DAYS} days")
        total = 0
        for index, each in enumerate(self.inputs):
            occurrences = each.occurrences(self.lasts)
            if (total := total + occurrences) > MAX_INPUTS:
                raise ValueError(f"inputs: there are at most {MAX_INPUTS:,}, repeats included")
            if each.at >= self.lasts or each.offset(occurrences - 1) >= self.lasts:
                raise ValueError(
                    f"inputs, item {index + 1}: it would come after the experiment has ended"
                )
        return self

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        names = Counter(each.name for each in self.offered)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"capabilities: there is already one named {repeated[0]}")
        for index, tool in enumerate(self.tools):
            if tool.capability not in names:
                raise ValueError(
                    f"tools, item {index + 1}, capability: it is none of {', '.join(names)}; "
                    "list any other under capabilities"
                )
        for index, expectation in enumerate(self.expect):
            if expectation.variant not in (None, *self.variants):
                variants = ", ".join(self.variants)
                raise ValueError(f"expect, item {index + 1}, variant: the variants are {variants}")
        return self


def read_experiment(path: Path) -> Experiment:
    with errors_located(path):
        found = list(read_documents(path, "an experiment file"))
        if len(found) != 1 or not isinstance(found[0], dict):
            raise ValueError("an experiment file is one mapping, such as `experiment: a-week`")
        return Experiment.model_validate(found[0])
