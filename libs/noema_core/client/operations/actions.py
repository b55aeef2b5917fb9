from datetime import timedelta
from typing import Literal, Unpack

from noema_core.api import models
from noema_core.base.values import Json
from noema_core.client.methods import listing, operation
from noema_core.client.paths import under
from noema_core.client.requests import PageOptions, Request, WriteOptions, given, pages, write


class ActionOperations:
    """Requesting actions, answering approvals and giving grants."""

    @operation
    def invoke(
        self,
        mind: str,
        capability: str,
        parameters: Json | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Invocation]:
        """It goes through policy like any other request."""
        body = given(capability=capability, parameters=parameters)
        return write("POST", under(mind, "invocations"), models.Invocation, body, **options)

    @listing
    def approvals(
        self, mind: str | None = None, *, status: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Approval]:
        """With no mind, those of all that the token may see."""
        path = "/approvals" if mind is None else under(mind, "approvals")
        return pages(path, models.Approval, paging, status=status)

    @operation
    def approvals_alike(self, mind: str, id: str) -> Request[models.AlikeApprovals]:
        """The pending approvals that are like this one. Decide each with its own hash."""
        return Request("GET", under(mind, "approvals", id, "alike"), models.AlikeApprovals)

    @operation
    def approve(
        self,
        mind: str,
        id: str,
        parameters_hash: str,
        *,
        note: str | None = None,
        parameters: Json | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Approval]:
        """Give the hash that you were shown. `parameters` are run in place of those."""
        body = given(parameters_hash=parameters_hash, note=note, parameters=parameters)
        path = under(mind, "approvals", id, "approve")
        return write("POST", path, models.Approval, body, **options)

    @operation
    def deny(
        self,
        mind: str,
        id: str,
        parameters_hash: str,
        *,
        note: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Approval]:
        body = given(parameters_hash=parameters_hash, note=note)
        return write("POST", under(mind, "approvals", id, "deny"), models.Approval, body, **options)

    @listing
    def executions(
        self, mind: str, *, status: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Execution]:
        return pages(under(mind, "executions"), models.Execution, paging, status=status)

    @operation
    def settle(
        self,
        mind: str,
        id: str,
        outcome: Literal["executed", "failed"],
        *,
        note: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Execution]:
        """Says what an unknown outcome was."""
        path, body = under(mind, "executions", id, "settle"), given(outcome=outcome, note=note)
        return write("POST", path, models.Execution, body, **options)

    @listing
    def grants(
        self, mind: str, *, status: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Grant]:
        return pages(under(mind, "grants"), models.Grant, paging, status=status)

    @operation
    def grant(
        self,
        mind: str,
        capability: str,
        target: str,
        *,
        expires_in: timedelta | str,
        count: int | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Grant]:
        body = given(capability=capability, target=target, expires_in=expires_in, count=count)
        return write("POST", under(mind, "grants"), models.Grant, body, **options)

    @operation
    def revoke_grant(
        self, mind: str, id: str, **options: Unpack[WriteOptions]
    ) -> Request[models.Grant]:
        return write("DELETE", under(mind, "grants", id), models.Grant, **options)

    @operation
    def grant_request(
        self,
        mind: str,
        id: str,
        *,
        expires_in: timedelta | str,
        count: int | None = None,
        note: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.CapabilityRequest]:
        """Gives the grant that the mind asked for."""
        path = under(mind, "capability-requests", id, "grant")
        body = given(expires_in=expires_in, count=count, note=note)
        return write("POST", path, models.CapabilityRequest, body, **options)

    @operation
    def deny_request(
        self, mind: str, id: str, *, note: str | None = None, **options: Unpack[WriteOptions]
    ) -> Request[models.CapabilityRequest]:
        path = under(mind, "capability-requests", id, "deny")
        return write("POST", path, models.CapabilityRequest, given(note=note), **options)
