"""Dry runs of a redaction, and suggestions for what else holds the same words."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from typing import Any

import orjson

from noema_core.api import models
from noema_core.base.scratch import ScratchMap
from noema_core.base.term_search import folded, spellings_of
from noema_core.base.values import Json
from noema_core.events.envelope import Event, Payload
from noema_core.events.history import AimKind
from noema_core.events.perception import ObservationReceived
from noema_core.hosting import queries
from noema_core.hosting.internal_lists import PROFILES
from noema_core.hosting.query_router import QueryContext
from noema_core.log.codec import keys_of
from noema_core.log.ledger import KeyId
from noema_core.runtime.history import History
from noema_core.runtime.loop import Loop
from noema_core.runtime.store import Selection
from noema_snapshot.lineage import ALL, family_of
from noema_snapshot.redaction.family import ForkFamily
from noema_snapshot.redaction.planning import MAX_LISTED, events_of, first_round
from noema_snapshot.redaction.targets import aimed_at, is_naming, sealed_values, terms_of, texts_in


async def dry_run(context: QueryContext, query: queries.DryRun) -> queries.RedactionPlan:
    kind, aim = query.kind, query.aim
    position = context.loop.model.position
    family = await ForkFamily.of(context.loop, context.mind, position)
    plan = await first_round(family, kind, aim, await family.survey())
    minds = await family.losing(plan.keys)
    result = {
        "position": position,
        "events": len(plan.events),
        "by_type": Counter(event.type for event in plan.events),
        "minds": minds,
        "shared_with": [mind for mind in minds if not family.aimed[mind]],
        "items": [
            {
                "mind": event.mind,
                "id": event.id,
                "type": event.payload.event_type,
                "summary": event.payload.describe()[:300],
            }
            async for event in events_of(family, plan.events[:MAX_LISTED])
        ],
        "untouched": [each.model_dump() for each in plan.untouched[:MAX_LISTED]],
        "suggestions": await _suggestions(context.loop, family, kind, aim, plan.keys.values()),
    }
    return queries.RedactionPlan.model_validate(result)


async def scope(context: QueryContext, query: queries.RedactionScope) -> queries.Scope:
    loop, mind = context.loop, context.mind
    naming = await _naming(query.kind, loop.source.recorded(mind, loop.model.position))
    return queries.Scope(
        minds=[each for each, is_aimed in (await family_of(loop, mind)).items() if is_aimed],
        terms=terms_of(query.kind, query.aim, naming),
    )


async def _naming(kind: AimKind, history: History) -> list[Event[Payload]]:
    return [each async for each in history.events() if is_naming(each)] if kind == "entity" else []


async def suggestions(
    context: QueryContext, query: queries.Suggestions
) -> list[models.SuggestedRedaction]:
    family = await ForkFamily.of(context.loop, context.mind, context.loop.model.position)
    found = await _suggestions(context.loop, family, query.kind, query.aim, ())
    return [models.SuggestedRedaction(**each) for each in found]


async def _suggestions(
    loop: Loop[Any], family: ForkFamily, kind: AimKind, aim: str, going: Collection[KeyId]
) -> list[Json]:
    """Suggests further redactions. An event that several minds share is counted once."""
    if kind == "target_id":
        return await _sources(family, aim)
    rows = await loop.model.select(Selection(PROFILES.kind, None, limit=ALL))
    counted, found = set(going), Counter[tuple[str, AimKind, str]]()
    for mind in dict.fromkeys([family.mind, *family.aimed, *(row.mind for row in rows)]):
        history = family.histories.get(mind) or loop.source.recorded(mind, loop.model.position)
        naming = await _naming(kind, history)
        aims_for = _finder(kind, aim, naming, is_aimed=family.aimed.get(mind, False))
        async for commit in history:
            for event in commit.events:
                key = (aims := aims_for(event)) and keys_of(commit.message).get(event.id)
                if key and key not in counted:
                    counted.add(key)
                    found.update((mind, *each) for each in aims)
    return [
        {"mind": mind, "kind": by, "aim": words, "events": events}
        for (mind, by, words), events in list(found.items())[:MAX_LISTED]
    ]


def _finder(
    kind: AimKind, aim: str, events: Sequence[Event[Payload]], *, is_aimed: bool
) -> Callable[[Event[Payload]], list[tuple[AimKind, str]]]:
    hits, spellings = aimed_at(kind, aim, events), spellings_of(aim)

    def aims_for(event: Event[Payload]) -> list[tuple[AimKind, str]]:
        if hits(event):
            return [] if is_aimed else [(kind, aim)]
        texts: Iterable[str] = () if kind == "actor" else texts_in(sealed_values(event))
        others = {each for text in texts for each in spellings(text)} - {folded(aim)}
        return [("term", each) for each in sorted(others)]

    return aims_for


async def _sources(family: ForkFamily, id: str) -> list[Json]:
    """Suggests the inputs that a record came from, since redaction only follows derivations."""
    to_follow: set[str] = set()
    with closing(ScratchMap()) as derivations:
        async for event in family.histories[family.mind].events():
            if id in (event.id, event.record_id):
                to_follow.update(event.derived_from)
            is_input = type(event.payload) is ObservationReceived and not event.erased
            if is_input or event.derived_from:
                derivations.put(event.id, orjson.dumps([event.seq, is_input, event.derived_from]))
        followed, inputs = set[str](), dict[int, str]()
        while to_follow:
            followed.add(source := to_follow.pop())
            if noted := derivations.get(source):
                seq, is_input, earlier = orjson.loads(noted)
                to_follow.update(set(earlier) - followed)
                if is_input:
                    inputs[seq] = source
    return [
        {"mind": family.mind, "kind": "target_id", "aim": inputs[seq], "events": 1}
        for seq in sorted(inputs)[:MAX_LISTED]
    ]
