"""The first commit of a fork or an import. Until it is in the log, the mind does not exist."""

from datetime import datetime

import orjson

from noema_core.definition.mind_file import MindFile
from noema_core.events.envelope import Event, Payload
from noema_core.events.history import MindBegun, MindImported
from noema_core.events.minds import Caller, MindConfigured, OperatorCommand
from noema_core.exports import Export
from noema_core.log.codec import Codec
from noema_core.log.commit import Appender, in_commits
from noema_core.names import random_id

_COMMIT_EVENTS = 500


def beginning(begun: MindBegun, definition: MindFile, slug: str) -> list[OperatorCommand]:
    renamed = definition.display_name != definition.mind
    own = definition.but(
        mind=None, display_name=definition.display_name * renamed, status="active", policies=()
    )
    return [begun, MindConfigured(definition=own.named(slug), by=begun.by)]


async def carry_in(
    log: Appender, codec: Codec, export: Export, slug: str, by: Caller, now: datetime
) -> MindImported:
    """Logs the file's events under a name that no mind can have, and that no service follows."""
    holder, position = f"_import-{random_id()}", 0
    for events in in_commits(export.events(), _size, _COMMIT_EVENTS):
        data = await codec.encode_carried(events, now)
        position = await log.append(holder, "gateway", data, random_id(), position)
    return MindImported(
        parent=holder,
        through=position,
        root=slug,
        exported_as=export.heading.mind,
        checksum=export.checksum,
        by=by,
    )


def _size(event: Event[Payload]) -> int:
    envelope = (event.parents, event.evidence, event.derived_from, event.metadata)
    return len(event.payload.model_dump_json().encode()) + len(orjson.dumps(envelope))
