"""The file of a backup or a ledger: JSON lines, from a heading to a checksum of them all."""

from base64 import b64decode, b64encode
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

import orjson
from pydantic import Field

from noema_app.private_files import private_file
from noema_core.base.checksummed_lines import Altered, ChecksummedLines, TrailingData, Truncated
from noema_core.base.errors import NoemaError
from noema_core.base.values import Value
from noema_core.log.commit import Message
from noema_core.log.ledger import Erasure

VERSION = 1
_MAX_HEADING_BYTES = 4096
# One round of a redaction is one line, at about 60 bytes for each event that it erased.
_MAX_LINE_BYTES = 256 * 2**20


class BackupHeading(Value):
    """The first line of a backup or a ledger."""

    noema: Literal["backup", "ledger"]
    version: int = VERSION
    made_at: datetime
    partitions: int = Field(default=1, ge=1, le=1024)
    commits: int = 0


class KeyBlock(Value):
    """One block of the vault's keys."""

    id: str
    keys: bytes


GatewayTable = Literal["callers", "tokens", "folder_documents"]
# Each comes after those that it refers to.
GATEWAY_TABLES: tuple[GatewayTable, ...] = get_args(GatewayTable)


class Credential(Value):
    """One row of the gateway's tables, which the log does not hold."""

    table: GatewayTable
    row: dict[str, Any]


Entry = Message | KeyBlock | Erasure | Credential


@contextmanager
def writing(path: Path, heading: BackupHeading) -> Iterator[Callable[[Entry], object]]:
    """Yields a function that adds an entry."""
    lines = ChecksummedLines(hash_newlines=True)
    with private_file(path) as file:
        file.write(lines.add(orjson.dumps(heading.model_dump(mode="json"))))
        yield lambda entry: file.write(lines.add(orjson.dumps(_as_json(entry))))
        file.write(lines.trailer())


def _as_json(entry: Entry) -> dict[str, Any]:
    match entry:
        case Message(seq, subject, attempt, data):
            return {"commit": [seq, subject, attempt, b64encode(data).decode()]}
        case KeyBlock():
            return {"key_block": [entry.id, b64encode(entry.keys).decode()]}
        case Erasure():
            return {"erasure": entry.model_dump(mode="json", exclude_unset=True)}
        case Credential():
            return {"credential": entry.model_dump()}


def _entry(line: bytes) -> Entry:
    match orjson.loads(line):
        case {"commit": [int(seq), str(subject), str() | None as attempt, str(data)]}:
            return Message(seq, subject, attempt, b64decode(data, validate=True))
        case {"key_block": [str(id), str(keys)]}:
            return KeyBlock(id=id, keys=b64decode(keys, validate=True))
        case {"erasure": erasure}:
            return Erasure.model_validate(erasure)
        case {"credential": credential}:
            return Credential.model_validate(credential)
    raise ValueError("no kind of entry")


class BackupFile:
    """A backup or a ledger. Opening it reads all of it, to check that it is whole and unaltered."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise NoemaError(f"there is no file {path}")
        self.heading = self._read_heading()
        self.checksum = ""
        for _ in self._lines():
            pass

    def _read_heading(self) -> BackupHeading:
        with self.path.open("rb") as file:
            line = file.readline(_MAX_HEADING_BYTES).removeprefix(BOM_UTF8)
        if line.startswith(b"\x1f\x8b"):
            raise NoemaError(f"{self.path} is compressed; unpack it first")
        try:
            match orjson.loads(line):
                case {"noema": str(), "version": int(version)} if version > VERSION:
                    raise NoemaError(
                        f"{self.path} is of version {version}, which a newer Noema wrote; this "
                        f"one reads up to version {VERSION}"
                    )
            return BackupHeading.model_validate_json(line)
        except ValueError:
            raise NoemaError(
                f"{self.path} does not begin as a Noema backup or ledger does, in UTF-8"
            ) from None

    def _lines(self) -> Iterator[bytes]:
        """All but the checksum, which is checked at the end."""
        lines = ChecksummedLines(hash_newlines=True)
        try:
            with self.path.open("rb") as file:
                raw = iter(partial(file.readline, _MAX_LINE_BYTES), b"")
                yield from lines.read(each.removeprefix(BOM_UTF8).rstrip(b"\r\n") for each in raw)
            # The file may have been replaced since it was opened.
            if self.checksum not in ("", lines.checksum):
                raise Altered
        except Truncated:
            raise NoemaError(
                f"{self.path} is truncated: it does not end with its checksum"
            ) from None
        except (Altered, TrailingData):
            raise NoemaError(f"{self.path} was altered: it does not match its checksum") from None
        self.checksum = lines.checksum

    def entries(self) -> Iterator[Entry]:
        lines = enumerate(self._lines(), 1)
        next(lines)
        for number, line in lines:
            try:
                entry = _entry(line)
            except ValueError:
                raise NoemaError(f"line {number} of {self.path} is no entry of a backup") from None
            yield entry

    def erasures(self) -> list[Erasure]:
        return [entry for entry in self.entries() if isinstance(entry, Erasure)]
