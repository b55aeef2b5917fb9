"""Describes requests without sending them."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Generic, Literal, Self, TypedDict, TypeVar, Unpack

from pydantic_core import to_jsonable_python

from noema_core.base.values import Json, Order, format_duration

T = TypeVar("T")


class WriteOptions(TypedDict, total=False):
    """The options that a write takes."""

    wait: Literal["settled"] | None
    # Seconds, for `wait`.
    timeout: float | None
    # Without one, each call makes its own.
    idempotency_key: str | None


class PageOptions(TypedDict, total=False):
    """The options that a list takes."""

    since: datetime | None
    until: datetime | None
    after: str | int | None
    page_size: int
    order: Order


@dataclass(frozen=True)
class Request(Generic[T]):
    """A request as a value, which either client can send."""

    method: str
    path: str
    # A model or `bytes`. For a list or a stream, that of an item.
    answer: type[T]
    # Bytes are sent as they are.
    body: Any = None
    query: Json = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    # Whether sending it twice does no more than sending it once.
    repeatable: bool = True
    # Whether the answer is a page, to which the items of all later ones are to be added.
    joined: bool = False

    def after(self, cursor: str | int) -> Self:
        return replace(self, query=self.query | {"after": cursor})


def as_sent(value: Any) -> Any:
    """As JSON, with durations at any depth as the API writes them."""
    match value:
        case str() | float():
            return value
        case timedelta():
            return format_duration(value)
        case Mapping():
            return {name: as_sent(each) for name, each in value.items()}
        case list() | tuple():
            return [as_sent(each) for each in value]
    return to_jsonable_python(value)


def given(**fields: Any) -> Json:
    """Drops the fields that are None, so that the API's defaults apply."""
    return {name: value for name, value in fields.items() if value is not None}


def write(
    method: str, path: str, answer: type[T], body: Any = None, **options: Unpack[WriteOptions]
) -> Request[T]:
    key = options.get("idempotency_key") or secrets.token_hex(16)
    query = given(wait=options.get("wait"), timeout=options.get("timeout"))
    return Request(method, path, answer, body, query, {"Idempotency-Key": key})


def pages(path: str, item: type[T], paging: PageOptions, **filters: Any) -> Request[T]:
    query = given(**paging, **filters)
    query["limit"] = query.pop("page_size", 1000)
    return Request("GET", path, item, query=query)
