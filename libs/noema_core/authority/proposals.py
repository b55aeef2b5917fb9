"""Rules that are not in force yet, to be tried on recorded requests."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from noema_core.authority.policy import Rule
from noema_core.values import Moment, Written

Rules = Annotated[tuple[Rule, ...], Field(max_length=1000)]


class Proposal(Written):
    """Each list stands in for the rules that files made. One that is left out changes nothing."""

    policies: Rules | None = None
    global_policies: Rules | None = None
    since: Moment | None = None

    @model_validator(mode="after")
    def _proposes_rules(self) -> Self:
        if self.policies is None and self.global_policies is None:
            raise ValueError("give policies, global_policies or both")
        return self


class GlobalProposal(Written):
    global_policies: Rules
    since: Moment | None = None
