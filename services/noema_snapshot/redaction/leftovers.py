"""Finds where a redaction's target stays readable: in unsealed fields, such as targets."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from noema_core.base.sealing import REDACTED, take_sealed
from noema_core.base.term_search import holds_any
from noema_core.base.values import Json
from noema_core.events.envelope import Event, Payload
from noema_core.events.history import AimKind
from noema_snapshot.redaction.family import ForkFamily, Ref
from noema_snapshot.redaction.targets import sealed_values, texts_in

_NAMING_FIELDS = ("target", "targets", "subject", "labels")
# Of the inputs whose threads one pass looks at.
_BYTES_AT_ONCE = 16_000_000
_SHORT_TEXT = 200

Finder = Callable[[str], bool]


async def in_plain_fields(
    family: ForkFamily, kind: AimKind, terms: list[str], aimed: Collection[str], enough: int
) -> list[Ref]:
    found: dict[str, Ref] = {}

    async def search(finder_for: Callable[[str], Finder | None]) -> None:
        async for event in family.events(only_aimed=True):
            finds = finder_for(event.correlation_id)
            if finds and event.id not in found and any(map(finds, set(_plain_texts(event)))):
                found[event.id] = Ref.to(event)
                if len(found) >= enough:
                    return

    if kind in ("term", "entity"):
        mentions = _remembering(holds_any(terms))
        await search(lambda thread: mentions)
        return list(found.values())
    # An id or an actor gives no words to search for, so use the names in each input's thread.
    for threads in await _threads_in_lots(family, aimed):
        if len(found) < enough and (finders := await _finders(family, threads, aimed)):
            await search(finders.get)
    return list(found.values())


def _remembering(finds: Finder) -> Finder:
    """Labels and other short texts repeat from event to event."""
    remembered = lru_cache(20_000)(finds)
    return lambda text: remembered(text) if len(text) <= _SHORT_TEXT else finds(text)


async def _threads_in_lots(family: ForkFamily, aimed: Collection[str]) -> list[list[str]]:
    sizes: dict[str, int] = {}
    async for event in family.events(only_aimed=True):
        if event.id in aimed:
            thread = event.correlation_id
            sizes[thread] = sizes.get(thread, 0) + len(event.payload.model_dump_json())
    lots: dict[int, list[str]] = {}
    total = 0
    for thread, size in sizes.items():
        lots.setdefault(total // _BYTES_AT_ONCE, []).append(thread)
        total += size
    return list(lots.values())


@dataclass
class _Thread:
    # The words and the names that were sent, and the names that any event used.
    words: dict[str, str] = field(default_factory=dict)
    sent: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)


async def _finders(family: ForkFamily, ids: list[str], aimed: Collection[str]) -> dict[str, Finder]:
    threads = {id: _Thread() for id in ids}
    async for event in family.events():
        if thread := threads.get(event.correlation_id):
            names = set(_names(_plain(event)))
            # A Kubernetes target is a path, and the input had only its last part.
            thread.used.update(name.rpartition("/")[2] for name in names)
            if event.id in aimed:
                thread.words[event.id] = " ".join(texts_in(sealed_values(event)))
                thread.sent |= names
    finders = {}
    for id, thread in threads.items():
        words = " ".join(thread.words.values())
        said = {name for name in thread.used - thread.sent if holds_any([name])(words)}
        if names := said | thread.sent:
            finders[id] = holds_any(names)
        await asyncio.sleep(0)
    return finders


def _plain(event: Event[Payload]) -> Json:
    payload = event.payload.model_dump(mode="json")
    take_sealed(type(event.payload), payload)
    return payload


def _plain_texts(event: Event[Payload]) -> Iterator[str]:
    return texts_in(_plain(event), with_keys=False)


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            found = texts_in(inner, with_keys=False) if key in _NAMING_FIELDS else _names(inner)
            yield from (name for name in found if name and name != REDACTED)
    elif isinstance(value, list):
        for each in value:
            yield from _names(each)
