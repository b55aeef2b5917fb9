"""One service's part of a replay, as the gateway is told it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from noema_core.build import this_build
from noema_core.deciding.decider import Decider
from noema_core.events.envelope import TooNew
from noema_core.hosting.queries import Asked
from noema_core.log.commit import Commit
from noema_core.log.vault import Vault
from noema_core.loop.effects import Perform
from noema_core.loop.replaying import Worlds, replay
from noema_core.values import Json


@dataclass(frozen=True, eq=False)
class Replay:
    decider: Decider[Any]
    history: Sequence[Commit]
    worlds: Worlds
    after: int

    async def run(self, ask_model: Perform | None = None) -> Json:
        history, after = self.history, self.after
        found = await replay(self.decider, history, self.worlds, after=after, ask_model=ask_model)
        own = (each for each in history if each.seq > after and not each.inherited)
        return {
            "build": this_build(),
            "recorded_builds": sorted(found.builds),
            "events": sum(len(commit.events) for commit in own),
            "steps": found.steps,
            "first_divergence": found.first_divergence,
            "unattributed": found.unattributed,
            "first_unattributed": found.first_unattributed,
            "approximations": found.approximations,
        }


# Runs a replay that calls no model, in this process or in another.
Replayer = Callable[[Replay, Vault], Awaitable[Json]]


async def answer_replay(asked: Asked, ask_model: Perform | None, replayer: Replayer | None) -> Json:
    arguments, loop = asked.query.arguments, asked.loop
    try:
        history, worlds = await asked.past(arguments["through"])
    except TooNew as error:
        return {"unreadable": error.what}
    wanted = Replay(loop.decider, history, worlds, arguments["after"])
    if ask_model and arguments["live_models"]:
        return await wanted.run(ask_model)
    return await (replayer(wanted, loop.codec.vault) if replayer else wanted.run())
