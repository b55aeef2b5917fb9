from collections.abc import Sequence
from typing import Unpack

from noema_core.api import models
from noema_core.base.values import Json
from noema_core.client.methods import listing, operation
from noema_core.client.paths import route, under
from noema_core.client.requests import Request, WriteOptions, given, pages, write


def _policies(mind: str | None, *parts: str) -> str:
    return route("policies", *parts) if mind is None else under(mind, "policies", *parts)


class PolicyOperations:
    """Policy rules. With no mind, these concern the global ones."""

    @listing
    def capabilities(self) -> Request[models.Capability]:
        return Request("GET", "/capabilities", models.Capability)

    @listing
    def permissions(
        self, mind: str, *, capability: str | None = None, target: str | None = None
    ) -> Request[models.Permission]:
        """The verdicts that rules, grants and commitments add up to."""
        path = under(mind, "permissions")
        return pages(path, models.Permission, {}, capability=capability, target=target)

    @listing
    def rules(self, mind: str | None, *, in_force: bool = False) -> Request[models.Rule]:
        """With `in_force`, a mind's and the global ones that bind it, each with its `overrides`."""
        return Request("GET", _policies(mind), models.Rule, query=given(in_force=in_force or None))

    @operation
    def add_rule(
        self, mind: str | None, rule: Json, **options: Unpack[WriteOptions]
    ) -> Request[models.Rule]:
        return write("POST", _policies(mind), models.Rule, rule, **options)

    @operation
    def check(
        self,
        mind: str | None,
        file: Json | None = None,
        *,
        global_policies: Sequence[Json] | None = None,
        other_than: Sequence[str] | None = None,
    ) -> Request[models.Review]:
        """Fails if applying the file or rules would. With neither, it checks what is stored."""
        path = route("policies", "check") if mind is None else under(mind, "check")
        body = given(file=file, global_policies=global_policies, other_than=other_than)
        return Request("POST", path, models.Review, body)

    @operation
    def revoke_rule(
        self, mind: str | None, id: str, **options: Unpack[WriteOptions]
    ) -> Request[models.Rule]:
        return write("DELETE", _policies(mind, id), models.Rule, **options)

    @operation
    def put_global_rules(self, rules: Sequence[Json]) -> "Request[models.Page[models.Rule]]":
        """Replaces those that files made."""
        return write("PUT", "/policies", models.Page[models.Rule], {"global_policies": rules})

    @operation
    def backtest(
        self,
        mind: str,
        *,
        policies: Sequence[Json] | None = None,
        global_policies: Sequence[Json] | None = None,
        add: Sequence[Json] | None = None,
        revoke: Sequence[str] | None = None,
        add_global: Sequence[Json] | None = None,
        revoke_global: Sequence[str] | None = None,
        add_refrains: Sequence[Json] | None = None,
        lift: Sequence[str] | None = None,
    ) -> Request[models.Backtest]:
        """Which recorded requests these rules would have decided differently."""
        body = given(policies=policies, add=add, revoke=revoke) | given(
            global_policies=global_policies, add_global=add_global, revoke_global=revoke_global
        )
        body |= given(add_refrains=add_refrains, lift=lift)
        return Request("POST", _policies(mind, "backtest"), models.Backtest, body)

    @listing
    def backtest_all(
        self,
        global_policies: Sequence[Json] | None = None,
        *,
        add_global: Sequence[Json] | None = None,
        revoke_global: Sequence[str] | None = None,
    ) -> Request[models.Backtest]:
        body = given(
            global_policies=global_policies, add_global=add_global, revoke_global=revoke_global
        )
        return Request("POST", _policies(None, "backtest"), models.Backtest, body)
