"""Tries an import in one service before its mind exists. A file can hold any events at all."""

import asyncio

from noema_core.errors import Refusal, whereabouts
from noema_core.events.envelope import EVENTS_PER_COMMIT, Event
from noema_core.events.history import MindImported
from noema_core.hosting.queries import Asked
from noema_core.log.beginnings import beginning
from noema_core.loop.following import inherited


async def rehearse(asked: Asked) -> None:
    """Folds the carried events and makes the first decision, on a state that is thrown away."""
    loop, mind = asked.loop, asked.query.mind
    imported = MindImported.model_validate(asked.query.arguments)
    decider, state, folded = loop.decider, loop.decider.new_state(mind), 0
    for carrier in await loop.source.recorded(imported.parent, imported.through):
        commit = inherited(carrier, mind)
        if commit.fault:
            raise Refusal(422, f"the file's events after number {folded} are {commit.fault}")
        try:
            if decider.heeds(commit):
                decider.fold(state, commit)
        except Exception as error:
            index = state.journal.seq % EVENTS_PER_COMMIT
            event = f"event {folded + index + 1} ({commit.events[index].payload.event_type})"
            raise Refusal(
                422,
                f"{event} does not follow from those before it: the {decider.service} service "
                f"cannot fold it ({whereabouts(error)})",
            ) from None
        folded += len(commit.events)
        state.journal.take_changes()
        await asyncio.sleep(0)
    position = imported.through + 1
    try:
        now = loop.clock()
        for index, payload in enumerate(beginning(imported, state.definition, mind)):
            id, seq = f"rehearsal-{index}", position * EVENTS_PER_COMMIT + index
            decider.evolve(state, Event(id, mind, "gateway", seq, now, payload, id))
        decider.effects(state, loop.world, now)
        decider.decide(state, loop.world, now, position)
        decider.next_wake(state, now)
    except Exception as error:
        raise Refusal(
            422,
            f"the file's events do not fit together: the {decider.service} service cannot go on "
            f"from them ({whereabouts(error)})",
        ) from None
