"""Policy rules that are given one at a time, for one mind or for all. No file removes them."""

from noema_core.domain.authority.policy import Rule
from noema_core.events.minds import OperatorCommand


class _RuleChange(OperatorCommand, record="rule", id="rule_id"):
    owner = "policy"

    rule_id: str


class RuleAdded(_RuleChange, event="rule_added"):
    """An operator added one policy rule through the API."""

    summary_template = "Added the {rule}"

    rule: Rule

    def describe(self) -> str:
        return f"{self.by.name} added the {self.rule}"


class RuleRevoked(_RuleChange, event="rule_revoked"):
    """An operator revoked a policy rule that was added through the API."""

    summary_template = "The rule was revoked"

    def describe(self) -> str:
        return f"{self.by.name} revoked the rule"
