"""What all answers share, and how a list is declared."""

from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar, cast

from pydantic import BaseModel, ConfigDict

from noema_core.base.names import ServiceName
from noema_core.base.values import Json


class Model(BaseModel):
    """An answer of the API. Only declared fields are served, and a client keeps any others."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    _finished: bool = True

    @property
    def finished(self) -> bool:
        """False after a 202: the write stands, and what was waited for is still to come."""
        return self._finished

    def as_json(self) -> Json:
        """As the API sent it."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


M = TypeVar("M", bound=Model)


class Page(Model, Generic[M]):
    """Part of a list. `next` is the `after` of the page that follows."""

    items: list[M]
    next: str | None


class UndatedPage(Page[M], Generic[M]):
    """A page of items that have no date. `ignored` names a `since` or `until` that was sent."""

    ignored: list[str] = []


class Record(Model):
    """An item of one mind."""

    id: str
    mind: str
    created_at: datetime


class Acknowledgement(Model):
    """Sent with a 202 in place of a record, while the service that keeps it is down."""

    command_id: str


class Problem(Model):
    """An error, as in RFC 9457."""

    type: str
    title: str
    status: int
    detail: str


@dataclass(frozen=True)
class Resource(Generic[M]):
    """Declares a list. Its view, routes, OpenAPI entries and client methods follow from this."""

    name: str
    model: type[M]
    # The service that keeps its records, and their table's kind, as given to `State.table`.
    service: ServiceName
    kind: str
    _: KW_ONLY
    # Query parameters. A filter's text must equal the field of that name, unless a view reads it.
    filters: tuple[str, ...] = ()
    time_filters: tuple[str, ...] = ()
    # The filter whose value is the stored record's `key`, so that an index can serve it.
    key_filter: str | None = None
    # The statuses that only live records have. An index serves a filter for one of these.
    live_statuses: tuple[str, ...] = ()
    # Whether closed records are left out unless a status or an id is asked for.
    live_by_default: bool = False
    # The field of the record that holds the item, when that is not the record itself.
    inner: str | None = None
    # Whether it is also listed across minds, leaving out sandboxes and what a fork inherited.
    # Its items then have `mind_origin`.
    across_minds: bool = False
    # False for a list that only the gateway reads. It gets no routes.
    public: bool = True
    page: type[Page[Any]] = Page
    # The fields in which the filter `q` looks for its words.
    searched: tuple[str, ...] = ()
    # Whether its items have only what a live record keeps uncompressed, which is fast to read.
    outlined: bool = False

    def __post_init__(self) -> None:
        if RESOURCES.setdefault(self.name, self) is not self:
            raise ValueError(f"two lists are named {self.name}")

    @property
    def page_model(self) -> type[Page[M]]:
        return cast(type[Page[M]], self.page.__class_getitem__(self.model))


# By name. A Resource adds itself when it is made.
RESOURCES: dict[str, Resource[Any]] = {}


def public_resources() -> list[Resource[Any]]:
    return [each for each in RESOURCES.values() if each.public]
