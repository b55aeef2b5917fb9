"""Follows recorded derivations from the events that are aimed at, to the end."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from noema_core.events.assertions import AssertionRead, ObservationRead
from noema_core.events.commitments import (
    CommitmentBroken,
    CommitmentCreated,
    CommitmentDischarged,
    CommitmentGiven,
    CommitmentRevoked,
    CommitmentWithdrawn,
)
from noema_core.events.entities import EntityNamed
from noema_core.events.envelope import Event, Payload
from noema_core.events.minds import MindConfigured
from noema_core.events.perception import AlertRead

Events = Sequence[Event[Payload]]


@dataclass(slots=True)
class Reach:
    events: dict[str, Event[Payload]] = field(default_factory=dict)
    # Those that still define a mind. To erase them would change what it does.
    in_force: dict[str, Event[Payload]] = field(default_factory=dict)


def reach(histories: Collection[Events], aimed: Collection[str]) -> Reach:
    found = Reach()
    in_force = {id for events in histories for id in _in_force(events)}
    for events in histories:
        reached = _derived(events, aimed, in_force, set())
        if spared := _names_with_another_source(events, reached).difference(aimed):
            reached = _derived(events, aimed, in_force, spared)
        for id, event in reached.items():
            if id not in in_force:
                found.events.setdefault(id, event)
            elif id in aimed:
                found.in_force.setdefault(id, event)
    return found


def _derived(
    events: Events, aimed: Collection[str], in_force: set[str], spared: set[str]
) -> dict[str, Event[Payload]]:
    reached: dict[str, Event[Payload]] = {}
    # Events, and the records that they put text in.
    sources: set[str] = set()
    for event in events:
        derived = event.id not in spared and not (
            sources.isdisjoint(event.derived_from) and sources.isdisjoint(event.payload.copies())
        )
        if derived or event.id in aimed:
            reached[event.id] = event
            if event.id not in in_force or type(event.payload) is MindConfigured:
                sources.update((event.id, event.record_id, *event.payload.copied_to()))
    return reached


def _names_with_another_source(events: Events, reached: Collection[str]) -> set[str]:
    mentioned: set[str | None] = set()
    for event in events:
        if event.id in reached or event.erased:
            continue
        match event.payload:
            case ObservationRead(speaker_id=speaker_id, entity_ids=ids):
                mentioned.update((speaker_id, *ids))
            case AssertionRead(attributed_id=id) | AlertRead(entity_id=id):
                mentioned.add(id)
    return {e.id for e in events if type(e.payload) is EntityNamed and e.id in mentioned}


def _in_force(events: Events) -> set[str]:
    standing: set[str] = set()
    definition = ""
    for event in events:
        kind = type(event.payload)
        if kind is MindConfigured:
            definition = event.id
        elif kind in (CommitmentGiven, CommitmentCreated):
            standing.add(event.id)
        elif kind in (CommitmentRevoked, CommitmentDischarged, CommitmentBroken):
            standing.discard(event.record_id)
        elif type(event.payload) is CommitmentWithdrawn:
            standing.discard(event.payload.given_id)
    return {*standing, definition}
