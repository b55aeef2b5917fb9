from collections.abc import Mapping
from typing import Any, Unpack

from noema_core.api import models
from noema_core.api.models.base import M
from noema_core.client.methods import listing, operation
from noema_core.client.paths import under
from noema_core.client.requests import PageOptions, Request, pages

_LIST_OF = {each.model: each.name for each in models.public_resources()}


class RecordOperations:
    """Any of a mind's lists, by the model of its items."""

    @listing
    def records(
        self,
        mind: str,
        kind: type[M],
        filters: Mapping[str, Any] | None = None,
        **paging: Unpack[PageOptions],
    ) -> Request[M]:
        """As `records("atlas", models.Want, {"status": "active"})`."""
        return pages(under(mind, _LIST_OF[kind]), kind, paging, **filters or {})

    @operation
    def record(self, mind: str, kind: type[M], id: str) -> Request[M]:
        return Request("GET", under(mind, _LIST_OF[kind], id), kind)
