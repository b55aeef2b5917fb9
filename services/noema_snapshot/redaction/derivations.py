"""Finds every event that derives, directly or not, from a redaction's targets, as they go by."""

from collections.abc import Collection

from noema_core.events import assertions, commitments, entities, minds, perception
from noema_core.events.envelope import Event, Payload


class InForce:
    """The events that still define a mind. Erasing them would change its behaviour."""

    def __init__(self) -> None:
        self._standing: set[str] = set()
        self._definition = ""

    @property
    def ids(self) -> set[str]:
        return {*self._standing, self._definition}

    def note(self, event: Event[Payload]) -> None:
        kind = type(event.payload)
        if kind is minds.MindConfigured:
            self._definition = event.id
        elif kind in (commitments.CommitmentGiven, commitments.CommitmentCreated):
            self._standing.add(event.id)
        elif kind in (
            commitments.CommitmentRevoked,
            commitments.CommitmentDischarged,
            commitments.CommitmentBroken,
        ):
            self._standing.discard(event.record_id)
        elif type(event.payload) is commitments.CommitmentWithdrawn:
            self._standing.discard(event.payload.given_id)


class Derivations:
    """Follows derivations through one mind's events, which it must be given in order."""

    def __init__(self, in_force: set[str], erased: set[str], spared: Collection[str] = ()) -> None:
        self._in_force, self._erased, self._spared = in_force, erased, spared
        # Events, and the records that they put text in.
        self._sources: set[str] = set()
        # Entities' names, and those among them whose first source was erased earlier.
        self._names: set[str] = set()
        self._outlived: set[str] = set()
        # The entities that the events which stay mention, and those which go.
        self._staying: set[str | None] = set()
        self._going: set[str | None] = set()

    @property
    def names_kept(self) -> set[str]:
        """Entity names that another event still mentions."""
        return self._names & self._staying

    @property
    def names_orphaned(self) -> set[str]:
        """Entity names whose last mention now goes."""
        return (self._outlived & self._going) - self._staying

    def reaches(self, event: Event[Payload], *, is_aimed: bool) -> bool:
        payload, sources = event.payload, self._sources
        if type(payload) is entities.EntityNamed:
            self._names.add(event.id)
            if not self._erased.isdisjoint(event.derived_from):
                self._outlived.add(event.id)
        derived = event.id not in self._spared and not (
            sources.isdisjoint(event.derived_from) and sources.isdisjoint(payload.copies())
        )
        if derived or is_aimed:
            if event.id not in self._in_force or type(payload) is minds.MindConfigured:
                sources.update((event.id, event.record_id, *payload.copied_to()))
            self._going.update(_entities_in(payload))
        # A reading that holds only ids is never marked as erased, so check its observation.
        elif (mentioned := _entities_in(payload)) and self._erased.isdisjoint(
            (event.id, getattr(payload, "observation_id", None))
        ):
            self._staying.update(mentioned)
        return derived or is_aimed


def _entities_in(payload: Payload) -> tuple[str | None, ...]:
    match payload:
        case assertions.ObservationRead(speaker_id=speaker_id, entity_ids=ids):
            return (speaker_id, *ids)
        case assertions.AssertionRead(attributed_id=id) | perception.AlertRead(entity_id=id):
            return (id,)
    return ()
