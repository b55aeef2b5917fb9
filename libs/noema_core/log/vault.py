"""One key for each sealed event. Destroying the key erases the text from every copy of the log."""

import asyncio
import secrets
from collections import OrderedDict
from collections.abc import Iterable
from typing import Protocol

from noema_core.errors import NoemaError
from noema_core.names import random_id

KEY_BYTES = 32
KEYS_PER_BLOCK = 256
DESTROYED = bytes(KEY_BYTES)
_CACHED_BLOCKS = 1024

# A block's id and a place in it.
KeyId = tuple[str, int]


class KeysMissing(NoemaError):
    pass


class KeyBlocks(Protocol):
    async def add(self, block_id: str, keys: bytes) -> None: ...

    async def get(self, block_ids: list[str]) -> dict[str, bytes]: ...


class Vault:
    def __init__(self, blocks: KeyBlocks) -> None:
        self._blocks = blocks
        self._cache: OrderedDict[str, bytes] = OrderedDict()
        self._unused: list[tuple[KeyId, bytes]] = []
        self._making: asyncio.Task[None] | None = None

    async def take(self, count: int) -> list[tuple[KeyId, bytes]]:
        """Keys that are already stored and that nothing else will be given."""
        while len(self._unused) < count:
            await asyncio.shield(self._make_ahead())
        taken, self._unused = self._unused[:count], self._unused[count:]
        if len(self._unused) < KEYS_PER_BLOCK // 2:
            self._make_ahead()
        return taken

    def _make_ahead(self) -> asyncio.Task[None]:
        if self._making is None or self._making.done():
            self._making = asyncio.create_task(self._make_block())
            # Only a caller who is out of keys needs to hear of a failure.
            self._making.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._making

    async def _make_block(self) -> None:
        block_id, block = random_id(), secrets.token_bytes(KEY_BYTES * KEYS_PER_BLOCK)
        await self._blocks.add(block_id, block)
        self._remember(block_id, block)
        self._unused.extend(((block_id, i), _key_at(block, i)) for i in range(KEYS_PER_BLOCK))

    async def keys(self, key_ids: Iterable[KeyId]) -> dict[KeyId, bytes]:
        wanted = list(key_ids)
        blocks = {block_id: self._cache.get(block_id, b"") for block_id, _ in wanted}
        if absent := [block_id for block_id, block in blocks.items() if not block]:
            blocks.update(await self._blocks.get(absent))
        for block_id, block in blocks.items():
            if not block:
                # A destroyed key is zeroed in place, so a missing block is never a redaction.
                raise KeysMissing(
                    f"the vault lacks the key block {block_id}, which the log uses; "
                    "check that this database belongs with this NATS server"
                )
            self._remember(block_id, block)
        return {key_id: _key_at(blocks[key_id[0]], key_id[1]) for key_id in wanted}

    def _remember(self, block_id: str, block: bytes) -> None:
        self._cache[block_id] = block
        self._cache.move_to_end(block_id)
        if len(self._cache) > _CACHED_BLOCKS:
            self._cache.popitem(last=False)


def _key_at(block: bytes, index: int) -> bytes:
    return block[index * KEY_BYTES : (index + 1) * KEY_BYTES]
