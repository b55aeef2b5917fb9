"""Finds the events that a redaction targets directly."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from noema_core.base.normalization import normal_name
from noema_core.base.sealing import callers_name, sealed_patterns, take_sealed
from noema_core.base.term_search import folded, holds_any
from noema_core.events.assertions import ObservationRead
from noema_core.events.entities import EntitiesRegrouped, EntityNamed
from noema_core.events.envelope import Event, Payload
from noema_core.events.history import AimKind, RedactionRequested
from noema_core.events.incidents import HandoverRequested
from noema_core.events.minds import Caller
from noema_core.events.perception import ObservationReceived

Hits = Callable[[Event[Payload]], bool]


def aimed_at(kind: AimKind, aim: str, events: Sequence[Event[Payload]]) -> Hits:
    if kind == "target_id":
        return lambda event: aim in (event.id, event.record_id)
    if kind == "actor":
        name = folded(aim)
        return lambda event: bool(name) and name in map(folded, _authors(event.payload))
    names = _names_of_entity(aim, events) if kind == "entity" else {}
    mentions = holds_any(terms_of(kind, aim, events))

    def hits(event: Event[Payload]) -> bool:
        payload = event.payload
        if type(payload) is ObservationRead and not names.keys().isdisjoint(payload.entity_ids):
            return True
        return any(mentions(text) for text in texts_in(sealed_values(event)))

    return hits


def terms_of(kind: AimKind, aim: str, events: Sequence[Event[Payload]]) -> list[str]:
    """The words to search for. For an entity, those are all its names."""
    names = _names_of_entity(aim, events) if kind == "entity" else {}
    return [*names.values()] or [aim]


def names_aimed_at(
    kind: AimKind, aim: str, events: Sequence[Event[Payload]]
) -> Callable[[Caller], bool]:
    """Matches the callers whose names are erased. Other callers' names stay on erased events."""
    merged = _names_of_entity(aim, events).values() if kind == "entity" else ()
    mentions = holds_any([aim, *merged])
    return lambda caller: mentions(caller.name)


def sealed_values(event: Event[Payload]) -> list[Any]:
    kind = type(event.payload)
    # The other fields, such as a metric's samples, can be most of the event.
    fields = {str(pattern[0]) for pattern in sealed_patterns(kind)}
    taken = take_sealed(kind, event.payload.model_dump(mode="json", include=fields))
    return [value for _, value in (callers_name(taken) if event.erased else taken)]


def signer_of(event: Event[Payload]) -> Caller | None:
    """The caller whose name may outlive the event's text.

    An observation's sender is erased with it. A redaction's caller is kept in `RedactionBegan`.
    """
    if type(event.payload) in (ObservationReceived, RedactionRequested):
        return None
    return _caller_of(event.payload)


def _caller_of(payload: Payload) -> Caller | None:
    return getattr(payload, "by", None) or getattr(payload, "settled_by", None)


def _authors(payload: Payload) -> Iterator[str]:
    """Whoever sent it, and whoever they sent it for or handed an incident to."""
    if by := _caller_of(payload):
        yield by.name
    if type(payload) is ObservationReceived:
        yield payload.actor
    elif isinstance(payload, HandoverRequested):
        yield payload.to


def is_naming(event: Event[Payload]) -> bool:
    """Whether it is among the events that finding an entity takes."""
    return type(event.payload) in (EntityNamed, EntitiesRegrouped)


def _names_of_entity(aim: str, events: Sequence[Event[Payload]]) -> dict[str, str]:
    """The names, by id, of the entity with this id or name and of those merged with it."""
    named: dict[str, str] = {}
    groups: dict[str, set[str]] = {}
    for event in events:
        if type(event.payload) is EntityNamed and not event.erased:
            named[event.id] = event.payload.name
        elif type(event.payload) is EntitiesRegrouped:
            for ids in ({name.entity_id for name in group} for group in event.payload.groups):
                groups |= dict.fromkeys(ids, ids)
    found = [id for id, name in named.items() if aim == id or normal_name(aim) == normal_name(name)]
    return {id: named[id] for one in found for id in groups.get(one, {one}) if id in named}


def texts_in(value: Any, *, with_keys: bool = True) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value if with_keys else ()
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from texts_in(each, with_keys=with_keys)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
