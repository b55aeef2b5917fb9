"""Rules that are not in force yet, to be tried on recorded requests."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from noema_core.base.values import Moment, StrictModel
from noema_core.domain.authority.policy import Matcher, Rule

Rules = Annotated[tuple[Rule, ...], Field(max_length=1000)]
Ids = Annotated[tuple[Annotated[str, Field(max_length=256)], ...], Field(max_length=1000)]


class ProposedGlobalRules(StrictModel):
    """Changes to the global rules. `global_policies` replaces those that come from files."""

    global_policies: Rules | None = None
    add_global: Rules = Field(default=(), description="As `POST /policies` would.")
    revoke_global: Ids = Field(default=(), description="As `DELETE /policies/{id}` would.")
    since: Moment | None = None

    @model_validator(mode="after")
    def _proposes_a_change(self) -> Self:
        changes = {name: each for name, each in type(self).model_fields.items() if name != "since"}
        if all(getattr(self, name) == field.default for name, field in changes.items()):
            raise ValueError(f"give {' or '.join(sorted(changes, key=_is_global))}")
        return self


class ProposedRefrain(StrictModel):
    """The part of a refrain that bears on a decision."""

    name: str = Field(min_length=1, max_length=120)
    match: Matcher
    unless: Literal["approval"] | None = None


class ProposedRules(ProposedGlobalRules):
    """Also changes to one mind's rules. `policies` replaces those that come from its file."""

    policies: Rules | None = None
    add: Rules = Field(default=(), description="As a POST to the mind's policies would.")
    revoke: Ids = Field(default=(), description="As a DELETE of one of them would.")
    add_refrains: tuple[ProposedRefrain, ...] = Field(
        default=(), max_length=100, description="As if they had always bound."
    )
    lift: Ids = Field(default=(), description="Commitments' names. As if they had never bound.")


def _is_global(name: str) -> bool:
    return "global" in name
