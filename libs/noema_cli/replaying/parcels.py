"""A history on its way to a worker. To decode it there is quicker than to pickle its events."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from noema_core.hosting.replays import Replay
from noema_core.log.codec import Codec, keys_of
from noema_core.log.commit import Commit, Message
from noema_core.log.ledger import KeyId
from noema_core.log.vault import Vault
from noema_core.loop.following import inherited
from noema_core.loop.refolding import COMMITS_AT_A_TIME
from noema_core.loop.replaying import Worlds

# A message's fields, then its mind, its service, and whether it is inherited.
_Packed = tuple[tuple[Any, ...], str, str, bool]


@dataclass(frozen=True)
class Parcel:
    history: list[_Packed]
    world: list[_Packed]
    # Only those of these events: a worker can reach no server.
    keys: dict[KeyId, bytes]

    @classmethod
    async def of(cls, replay: Replay, vault: Vault) -> "Parcel":
        used: list[KeyId] = []
        for count, commit in enumerate((*replay.history, *replay.worlds.commits), 1):
            if commit.events:
                used += keys_of(commit.message).values()
            if not count % COMMITS_AT_A_TIME:
                await asyncio.sleep(0)
        history, world = ([*map(_packed, each)] for each in (replay.history, replay.worlds.commits))
        return cls(history, world, await vault.keys(used))

    async def opened(self) -> tuple[list[Commit], Worlds]:
        codec = Codec(_GivenKeys(self.keys))
        history = [await _unpacked(each, codec) for each in self.history]
        return history, Worlds([await _unpacked(each, codec) for each in self.world])


class _GivenKeys(Vault):
    def __init__(self, given: dict[KeyId, bytes]) -> None:
        self._given = given

    async def keys(self, key_ids: Iterable[KeyId]) -> dict[KeyId, bytes]:
        return self._given


def _packed(commit: Commit) -> _Packed:
    message = commit.message
    # With no attempt, it is decoded as a message that holds no events.
    fields = message.seq, message.subject, message.attempt if commit.events else None, message.data
    return fields, commit.mind, commit.service, commit.inherited


async def _unpacked(packed: _Packed, codec: Codec) -> Commit:
    fields, mind, service, is_inherited = packed
    commit = await codec.decode(Message(*fields), mind, service)
    return inherited(commit, mind) if is_inherited else commit
