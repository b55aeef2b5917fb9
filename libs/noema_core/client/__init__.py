"""A typed client for the HTTP API, blocking or asynchronous."""

from collections.abc import Iterator
from typing import Any

from noema_core.base.values import Json
from noema_core.client import errors, models
from noema_core.client.operations.actions import ActionOperations
from noema_core.client.operations.history import HistoryOperations
from noema_core.client.operations.inputs import InputOperations
from noema_core.client.operations.knowledge import KnowledgeOperations
from noema_core.client.operations.minds import MindOperations
from noema_core.client.operations.on_call import OnCallOperations
from noema_core.client.operations.outages import OutageOperations
from noema_core.client.operations.policy import PolicyOperations
from noema_core.client.operations.proposals import ProposalOperations
from noema_core.client.operations.records import RecordOperations
from noema_core.client.paths import route
from noema_core.client.requests import Request
from noema_core.client.transports import AsyncTransport, SyncTransport

__all__ = ["AsyncClient", "Client", "errors", "models", "route"]


class _Operations(
    MindOperations,
    InputOperations,
    KnowledgeOperations,
    OnCallOperations,
    OutageOperations,
    ProposalOperations,
    ActionOperations,
    PolicyOperations,
    HistoryOperations,
    RecordOperations,
):
    pass


def _untyped(method: str, path: str, body: Any, query: Json) -> Request[models.Model]:
    return Request(method, path, models.Model, body, query, repeatable=method.upper() == "GET")


class Client(_Operations, SyncTransport):
    """The blocking client. It retries temporary failures for `patience_s`, where that is safe."""

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Json:
        """Any route, as plain JSON. Bytes are sent as they are, and a write is sent once."""
        return self._answer(_untyped(method, path, body, query)).as_json()

    def download(self, path: str, **query: Any) -> bytes:
        return self._answer(Request("GET", path, bytes, query=query))

    def items(self, path: str, after: str | None = None, **query: Any) -> Iterator[Json]:
        """Every item of any list, as plain JSON."""
        request = _untyped("GET", path, None, {"limit": 1000, "after": after, **query})
        return (item.as_json() for item in self._items(request))


class AsyncClient(_Operations, AsyncTransport):
    """As Client, with answers to await and lists for `async for`."""

    async def call(self, method: str, path: str, body: Any = None, **query: Any) -> Json:
        return (await self._answer(_untyped(method, path, body, query))).as_json()
