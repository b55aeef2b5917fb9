"""What a redaction would erase now, across all the minds that share the events."""

import asyncio
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from math import inf
from typing import Any

from noema_core.events.envelope import Event, Payload
from noema_core.events.history import AimKind, RedactionRequested, Untouched
from noema_core.hosting.queries import Asked
from noema_core.log.codec import keys_of
from noema_core.log.commit import Commit
from noema_core.log.ledger import KeyId
from noema_core.loop.loop import Loop
from noema_core.loop.refolding import COMMITS_AT_A_TIME
from noema_core.values import Json
from noema_snapshot.kin import family_of
from noema_snapshot.redaction.aims import Hits, aimed_at
from noema_snapshot.redaction.leftovers import in_plain_fields
from noema_snapshot.redaction.reach import reach

MOST_LISTED = 200
_IN_FORCE = "it is part of the mind's present definition; change that, and redact again"
_PLAIN = "it is in an operational name, such as a target or a label, which is not sealed"


@dataclass(frozen=True)
class Plan:
    # Only those that still have text to lose.
    events: list[Event[Payload]]
    keys: dict[str, KeyId]
    untouched: list[Untouched]


@dataclass(frozen=True)
class Family:
    mind: str
    # For each mind, whether the aim applies to it. The others lose only what they share.
    aimed: dict[str, bool]
    histories: dict[str, list[Commit]]

    @classmethod
    async def read(cls, loop: Loop[Any], mind: str, position: int) -> "Family":
        aimed = await family_of(loop, mind)
        return cls(
            mind, aimed, {each: await loop.source.recorded(each, position) for each in aimed}
        )

    def events_of(self, mind: str) -> list[Event[Payload]]:
        return [event for commit in self.histories[mind] for event in commit.events]

    def request(self, id: str) -> RedactionRequested:
        payload = next(event.payload for event in self.events_of(self.mind) if event.id == id)
        assert isinstance(payload, RedactionRequested)
        return payload

    async def _hit_by(self, hits: Hits, enough: float = inf) -> dict[str, Event[Payload]]:
        found: dict[str, Event[Payload]] = {}
        for mind in (mind for mind, aimed in self.aimed.items() if aimed):
            for count, commit in enumerate(self.histories[mind], 1):
                found |= {e.id: e for e in commit.events if e.id not in found and hits(e)}
                if len(found) >= enough:
                    return found
                if not count % COMMITS_AT_A_TIME:
                    await asyncio.sleep(0)
        return found

    async def plan(self, kind: AimKind, aim: str, also: Collection[str] = ()) -> Plan:
        aimed = await self._hit_by(aimed_at(kind, aim, self.events_of(self.mind)))
        # A request that waits its turn still needs its aim, and is erased when that comes.
        others = (
            id for id, event in aimed.items() if type(event.payload) is not RedactionRequested
        )
        plan = self.following({*others, *also})
        events = (event for mind in self.histories for event in self.events_of(mind))
        plain = await self._hit_by(in_plain_fields(kind, aim, aimed, events), MOST_LISTED)
        plan.untouched.extend(_untouched(event, _PLAIN) for event in plain.values())
        return plan

    def following(self, ids: Collection[str]) -> Plan:
        reached = reach([self.events_of(mind) for mind in self.histories], ids)
        wanted = {id for id, event in reached.events.items() if not event.erased}
        keys = {
            id: key
            for history in self.histories.values()
            for commit in history
            if any(event.id in wanted for event in commit.events)
            for id, key in keys_of(commit.message).items()
            if id in wanted
        }
        untouched = [_untouched(event, _IN_FORCE) for event in reached.in_force.values()]
        return Plan([reached.events[id] for id in keys], keys, untouched)


def _untouched(event: Event[Payload], because: str) -> Untouched:
    return Untouched(mind=event.mind, id=event.id, type=event.payload.event_type, because=because)


async def dry_run(asked: Asked) -> Json:
    kind, aim = asked.query.arguments["kind"], asked.query.arguments["aim"]
    family = await Family.read(asked.loop, asked.query.mind, asked.loop.model.position)
    plan = await family.plan(kind, aim)
    return {
        "events": len(plan.events),
        "by_type": Counter(event.payload.event_type for event in plan.events),
        "minds": list(family.aimed),
        "items": [
            {
                "mind": event.mind,
                "id": event.id,
                "type": event.payload.event_type,
                "summary": event.payload.describe()[:300],
            }
            for event in plan.events[:MOST_LISTED]
        ],
        "untouched": [each.model_dump() for each in plan.untouched[:MOST_LISTED]],
    }
