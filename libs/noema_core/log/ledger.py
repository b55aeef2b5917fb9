"""The record of destroyed keys. It holds no content, so it can be kept beside the backups."""

import hashlib
import secrets
from datetime import datetime

from noema_core.events.history import Untouched
from noema_core.values import Value

KEY_BYTES = 32
DESTROYED = bytes(KEY_BYTES)

# A block's id and a place in it.
KeyId = tuple[str, int]


def salted_hash(removed: bytes) -> dict[str, str]:
    """An erasure's `salt` and `hash`."""
    salt = secrets.token_hex(16)
    return {"salt": salt, "hash": hashlib.sha256(salt.encode() + removed).hexdigest()}


class Erasure(Value):
    """One round of a redaction. A later round takes what was derived while this one spread.

    An abandoned import has a round for each commit, under the name that those were logged with.
    """

    redaction_id: str
    round: int
    mind: str
    at: datetime
    # SHA-256 of the salt and then of all that was removed.
    salt: str
    hash: str
    # By event id.
    key_ids: dict[str, KeyId]
    untouched: tuple[Untouched, ...] = ()

    @property
    def salt_digest(self) -> str:
        """What the log shows. With the salt itself, any reader could test guesses at the text."""
        return hashlib.sha256(self.salt.encode()).hexdigest()

    def applied_to(self, blocks: dict[str, bytes]) -> dict[str, bytes]:
        """The blocks with this entry's keys overwritten."""
        changed = {block_id: bytearray(block) for block_id, block in blocks.items()}
        for block_id, index in self.key_ids.values():
            if block_id in changed:
                changed[block_id][index * KEY_BYTES : (index + 1) * KEY_BYTES] = DESTROYED
        return {block_id: bytes(block) for block_id, block in changed.items()}
