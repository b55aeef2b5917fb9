"""What a redaction would erase now, across all the minds that share the events.

It holds ids and keys for the events that it reaches, and nothing for the others.
"""

from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from noema_core.events.envelope import EVENTS_PER_COMMIT, Event, Payload
from noema_core.events.history import AimKind, RedactionRequested, Untouched
from noema_core.events.minds import Caller
from noema_core.log.codec import keys_of
from noema_core.log.ledger import KeyId
from noema_core.runtime.history import History
from noema_snapshot.redaction import targets
from noema_snapshot.redaction.derivations import Derivations
from noema_snapshot.redaction.family import ForkFamily, Ref, Survey
from noema_snapshot.redaction.leftovers import in_plain_fields

MAX_LISTED = 200
_IN_FORCE = "it is part of the mind's present definition; change that, and redact again"
_PLAIN = "it is in an operational name, such as a target or a label, which is not sealed"
_LATER = "it came after the dry run; redact again"
_FOR_ALL = "it was set for all minds, which no redaction reaches"


@dataclass(frozen=True)
class Plan:
    """The events and keys that one round erases, and what it has to leave."""

    # Only those that still have sealed text.
    events: list[Ref]
    keys: dict[str, KeyId]
    # The ids of those that keep their caller's name.
    signed: set[str]
    untouched: list[Untouched]


class _Reached(NamedTuple):
    event: Ref
    # None if there is nothing left to erase.
    key: KeyId | None
    signed: bool


async def first_round(
    family: ForkFamily, kind: AimKind, aim: str, survey: Survey, request_id: str | None = None
) -> Plan:
    """Also erases the request. After a dry run, it covers only the events that that run saw."""
    previewed_at = (request_id and survey.requests[request_id].payload.previewed_at) or inf

    def was_seen(event: Event[Payload]) -> bool:
        is_own = request_id is not None and event.causation_id == request_id
        return is_own or event.seq // EVENTS_PER_COMMIT <= previewed_at

    known = [*filter(was_seen, survey.naming)]
    hits, aimed, later = targets.aimed_at(kind, aim, known), set[str](), dict[str, Ref]()

    def is_aimed(event: Event[Payload]) -> bool:
        # A queued request still needs its aim. It is erased when it runs.
        if family.aimed[event.mind] and type(event.payload) is not RedactionRequested:
            if was_seen(event) and hits(event):
                aimed.add(event.id)
            elif not was_seen(event) and hits(event) and targets.sealed_values(event):
                later.setdefault(event.id, Ref.to(event))
        return event.id in aimed or event.id == request_id

    plan = await _following(family, survey, is_aimed, targets.names_aimed_at(kind, aim, known))
    plan.untouched.extend(_untouched(e, _LATER) for e in later.values() if e.id not in plan.keys)
    async for event in family.global_history.events():
        if hits(event):
            plan.untouched.append(_untouched(Ref.to(event), _FOR_ALL).but(mind=""))
    terms = targets.terms_of(kind, aim, known)
    plain = await in_plain_fields(family, kind, terms, aimed, MAX_LISTED)
    plan.untouched.extend(_untouched(event, _PLAIN) for event in plain)
    return plan


async def later_round(family: ForkFamily, survey: Survey, erased: Collection[str]) -> Plan:
    """The aim is erased by now, so erased names show whose to erase."""
    unnamed = {caller for id, caller in survey.unnamed.items() if id in erased}
    return await _following(
        family, survey, lambda event: event.id in erased, lambda caller: caller.id in unnamed
    )


async def events_of(family: ForkFamily, events: list[Ref]) -> AsyncIterator[Event[Payload]]:
    """Reads again some of a plan's events, in the plan's order."""
    for mind, history in family.histories.items():
        if wanted := {each.id for each in events if each.mind == mind}:
            async for event in history.events():
                if event.id in wanted:
                    wanted.remove(event.id)
                    yield event
                    if not wanted:
                        break


async def _following(
    family: ForkFamily, survey: Survey, is_aimed: targets.Hits, loses_name: Callable[[Caller], bool]
) -> Plan:
    reached: dict[str, dict[str, _Reached]] = {mind: {} for mind in family.aimed}
    in_force: dict[str, Ref] = {}

    async def follow(history: History, derivations: Derivations, orphaned: set[str]) -> None:
        found = reached[history.mind] = {}
        async for commit in history:
            keys = None
            for event in commit.events:
                aimed = is_aimed(event)
                if not derivations.reaches(event, is_aimed=aimed or event.id in orphaned):
                    continue
                if event.id not in survey.in_force:
                    keys = keys_of(commit.message) if keys is None else keys
                    found[event.id] = _reached(event, keys.get(event.id), loses_name)
                elif aimed:
                    in_force.setdefault(event.id, Ref.to(event))

    # The aim's own minds come first, since the others lose what is found in those.
    for mind in sorted(family.aimed, key=lambda mind: not family.aimed[mind]):
        history, erased = family.histories[mind], survey.erased[mind]
        await follow(history, first := Derivations(survey.in_force, erased), set())
        spared, orphaned = first.names_kept, first.names_orphaned
        if orphaned or not spared.isdisjoint(reached[mind]):
            await follow(history, Derivations(survey.in_force, erased, spared), orphaned)
    plan = Plan([], {}, set(), [_untouched(event, _IN_FORCE) for event in in_force.values()])
    for event, key, signed in (each for found in reached.values() for each in found.values()):
        if key and event.id not in plan.keys:
            plan.events.append(event)
            plan.keys[event.id] = key
            if signed:
                plan.signed.add(event.id)
    return plan


def _reached(
    event: Event[Payload], key: KeyId | None, loses_name: Callable[[Caller], bool]
) -> _Reached:
    signed = (caller := targets.signer_of(event)) is not None and not loses_name(caller)
    has_text = not event.erased or (not signed and targets.sealed_values(event))
    return _Reached(Ref.to(event), key if has_text else None, signed)


def _untouched(event: Ref, because: str) -> Untouched:
    return Untouched(**event._asdict(), because=because)
