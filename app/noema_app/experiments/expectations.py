"""What an experiment expects. An unknown field or value is refused, since it would count 0."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal, Self, get_args

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from noema_app.experiments.script import Name, Text
from noema_app.wiring import folding_services
from noema_core.api.models import RESOURCES
from noema_core.base.errors import explain
from noema_core.base.printable import printable
from noema_core.base.values import Json, StrictModel
from noema_core.events.envelope import EVENT_TYPES

ListName = Literal[
    "incidents",
    "wants",
    "decisions",
    "intentions",
    "plans",
    "commitments",
    "approvals",
    "capability-requests",
    "executions",
    "notices",
    "beliefs",
    "contradictions",
    "predictions",
    "goals",
    "warnings",
    "replies",
    "events",
]
LISTS: tuple[ListName, ...] = get_args(ListName)


@cache
def _types_of_fields(records: str) -> Mapping[str, Any]:
    """The list's declared fields, with their stored types, which name the possible values."""
    if records == "events":
        return {"type": str}
    resource = RESOURCES[records]
    service = next(each for each in folding_services() if each.name == resource.service)
    stored = service.decider.new_state("").tables[resource.kind].model.model_fields
    declared = resource.model.model_fields
    return {name: field.annotation for name, field in stored.items() if name in declared}


class Expectation(StrictModel):
    """With no count, at least one such record is expected."""

    variant: Name | None = Field(default=None, description="Without it, each variant.")
    records: ListName
    where: dict[str, bool | int | float | str | None] = {}
    containing: Text | None = Field(default=None, description="In a reply's or a notice's text.")
    count: int | None = Field(default=None, ge=0)
    at_least: int | None = Field(default=None, ge=0)
    at_most: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _can_be_met_and_missed(self) -> Self:
        types = _types_of_fields(self.records)
        for name, value in self.where.items():
            if name not in types:
                raise ValueError(f"where.{name}: {self.records} have only {', '.join(types)}")
            try:
                read = TypeAdapter(types[name]).validate_python(value)
            except ValidationError as error:
                raise ValueError(f"where.{name}: {explain(error.errors())}") from None
            if read != value:
                raise ValueError(f"where.{name}: no record's {name} can equal that")
        if self.records == "events" and self.where and self.where["type"] not in EVENT_TYPES:
            raise ValueError("where.type: no event has that type")
        if self.containing and "text" not in types:
            raise ValueError(f"containing: {self.records} have no text")
        if self.count is not None and (self.at_least, self.at_most) != (None, None):
            raise ValueError("give count, or else at_least and at_most")
        if self.at_most is not None and (self.at_least or 0) > self.at_most:
            raise ValueError("at_least is more than at_most")
        return self

    @property
    def bounds(self) -> tuple[int, int | None]:
        if self.count is not None:
            return self.count, self.count
        return int(self.at_most is None) if self.at_least is None else self.at_least, self.at_most

    def found_in(self, records: Sequence[Json]) -> int:
        words = (self.containing or "").casefold()
        return sum(
            all(record[name] == value for name, value in self.where.items())
            and words in record.get("text", "").casefold()
            for record in records
        )

    def is_met_by(self, found: int) -> bool:
        least, most = self.bounds
        return least <= found and (most is None or found <= most)

    def __str__(self) -> str:
        least, most = self.bounds
        amount = f"{least} to {most}" if least else f"at most {most}"
        if most in (None, least):
            amount = f"{'at least' if most is None else 'exactly'} {least}"
        terms = [f"{name} {printable(value)}" for name, value in self.where.items()]
        terms += [f'"{self.containing}"'] if self.containing else []
        return f"{amount} of the {self.records}" + (f" with {', '.join(terms)}" if terms else "")
