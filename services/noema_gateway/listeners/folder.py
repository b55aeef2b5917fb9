import asyncio
import os
import re
import stat
from collections.abc import Iterator
from datetime import timedelta
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

import structlog

from noema_core.api.models import DOCUMENTS, EVENTS
from noema_core.base.errors import Refusal, Unavailable, error_location
from noema_core.base.names import SLUG_PATTERN
from noema_core.base.sealing import REDACTED
from noema_core.base.values import Json
from noema_core.events.minds import Caller
from noema_core.hosting.queries import Page
from noema_gateway.gateway import Gateway
from noema_gateway.ingest.formats.documents import KIND_OF_SUFFIX, DocumentReader, source_name
from noema_gateway.limits import DOCUMENT_BYTES

_FOLDER = Caller(id="folder", name="folder", role="source")
# Hidden files, and those that editors and downloads keep beside the real one.
_IGNORED = re.compile(r"^[.~#]|(~|\.(tmp|swp|part|partial|crdownload|bak))$", re.IGNORECASE)

logger = structlog.get_logger()


class _Version(NamedTuple):
    inode: int
    size: int
    # Unlike mtime, ctime also changes with permissions, and no copy preserves it.
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> "_Version":
        return cls(status.st_ino, status.st_size, status.st_ctime_ns)


class FolderDocuments:
    """Tracks which of the folder's documents a mind has received, including redacted ones."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._database = gateway.database

    async def is_new(self, mind: str, source: str, digest: str) -> bool:
        latest = Page(filters={"source": source}, order="newest", limit=1)
        for held in await self._items(mind, latest.of(DOCUMENTS)):
            if held["digest"] == digest:
                # A crash may have come before it was recorded, or have left parts missing.
                await self.record(digest, held["id"])
                return not held["complete"]
        query = "SELECT document_id FROM folder_documents WHERE digest = $1"
        for (id,) in await self._database.fetch(query, digest):
            if await self._was_redacted(mind, id):
                return False
        return True

    async def record(self, digest: str, document_id: str) -> None:
        await self._database.fetch(
            "INSERT INTO folder_documents VALUES ($1, $2) ON CONFLICT DO NOTHING",
            digest,
            document_id,
        )

    async def _was_redacted(self, mind: str, id: str) -> bool:
        """A document has the id of its first part's event, and the digest of its last part's."""
        first_part = await self._items(mind, Page(id=id).of(EVENTS))
        document = await self._items(mind, Page(id=id).of(DOCUMENTS))
        return any(each["redacted"] for each in first_part) or any(
            each["digest"] == REDACTED for each in document
        )

    async def _items(self, mind: str, page: Page) -> list[Json]:
        head = await self._gateway.log.head()
        return (await self._gateway.services.ask(page, mind, position=head)).items


class WatchedFolder:
    """Turns new and changed files in a folder into documents. Each mind has a subfolder."""

    def __init__(self, root: Path, gateway: Gateway, reader: DocumentReader) -> None:
        self._root = root
        self._gateway = gateway
        self._reader = reader
        self._documents = FolderDocuments(gateway)
        # All three are keyed by the path relative to the root.
        self._last_seen: dict[Path, _Version] = {}
        self._handled: dict[Path, _Version] = {}
        self._warnings: dict[Path, tuple[_Version | None, str]] = {}

    async def watch(self, every: timedelta) -> None:
        """Polls, since network shares and mounted volumes do not notify of changes."""
        while True:
            try:
                await self.scan()
            except Exception as error:
                # Nothing in a folder may stop the gateway.
                self._warn(Path(), None, error_location(error))
            await asyncio.sleep(every.total_seconds())

    async def scan(self) -> None:
        """Ingests the files that have not changed since the previous scan."""
        before, self._last_seen = self._last_seen, await asyncio.to_thread(dict, self._files())
        seen = self._last_seen
        self._handled = {path: it for path, it in self._handled.items() if path in seen}
        waiting: set[str] = set()
        for path, version in seen.items():
            mind = path.parts[0]
            if mind in waiting or version != before.get(path):
                continue
            if version == self._handled.get(path):
                continue
            try:
                await self._gateway.minds.require_active(mind, "perception")
            except (Refusal, Unavailable) as error:
                waiting.add(mind)
                self._warn(Path(mind), None, str(error))
            else:
                await self._handle(path, version)

    async def _handle(self, path: Path, version: _Version) -> None:
        try:
            await self._ingest(path, version)
        except Unavailable as error:
            return self._warn(path, version, str(error))
        except Refusal as refusal:
            self._warn(path, version, refusal.detail)
            # The mind is disabled or quarantined, so try the file again later.
            if refusal.status in (HTTPStatus.CONFLICT, HTTPStatus.LOCKED):
                return None
        except OSError as error:
            self._warn(path, version, error.strerror or error_location(error))
        except Exception as error:
            self._warn(path, version, error_location(error))
        self._handled[path] = version
        return None

    async def _ingest(self, path: Path, version: _Version) -> None:
        mind, source = path.parts[0], source_name(Path(*path.parts[1:]).as_posix())
        data = await asyncio.to_thread(self._read, path, version)
        if data is None:
            return
        document = await self._reader.read(data, KIND_OF_SUFFIX[path.suffix.lower()])
        if await self._documents.is_new(mind, source, document.digest):
            sent = await self._gateway.writer.write(mind, document.observed(_FOLDER, source))
            await self._documents.record(document.digest, sent.event_ids[0])
            if pages := document.pages_without_text[:100]:
                logger.warning("pages of this PDF have no text", path=str(path), pages=pages)

    def _files(self) -> Iterator[tuple[Path, _Version]]:
        def unreadable(error: OSError) -> None:
            place = Path(os.path.relpath(error.filename, self._root))
            self._warn(place, None, error.strerror or "it cannot be listed")

        _, folders, files = next(os.walk(self._root, onerror=unreadable), ("", [], []))
        for name in _visible(files):
            self._warn(Path(name), None, "a file belongs in a subfolder named for its mind")
        for mind in _visible(folders):
            if not re.fullmatch(SLUG_PATTERN, mind):
                self._warn(Path(mind), None, "a subfolder must have the name of a mind")
                continue
            if self._root.resolve() not in (self._root / mind).resolve().parents:
                self._warn(Path(mind), None, "it is a link that leads out of the folder")
                continue
            for folder, inner, names in os.walk(self._root / mind, onerror=unreadable):
                inner[:] = _visible(inner)
                links = [name for name in inner if os.path.islink(Path(folder, name))]
                for file in (Path(folder, name) for name in (*_visible(names), *links)):
                    path = file.relative_to(self._root)
                    try:
                        yield path, _Version.of(file.stat())
                    except OSError as error:
                        self._warn(path, None, error.strerror or "it cannot be read")

    def _read(self, path: Path, version: _Version) -> bytes | None:
        """None if the file has changed since it was listed."""
        root = self._root.resolve()
        home, real = (root / path.parts[0]).resolve(), (root / path).resolve()
        if root not in home.parents or not real.is_relative_to(home):
            raise Refusal(403, "it is a link that leads out of its mind's folder")
        if not stat.S_ISREG(real.stat().st_mode):
            raise Refusal(415, "it is not a regular file, and links to folders are not followed")
        if path.suffix.lower() not in KIND_OF_SUFFIX:
            raise Refusal(415, f"its name must end in one of {', '.join(KIND_OF_SUFFIX)}")
        if version.size > DOCUMENT_BYTES:
            raise Refusal(413, "a document is at most 10 MiB")
        with open(os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(version.size)
            return data if _Version.of(os.fstat(file.fileno())) == version else None

    def _warn(self, path: Path, version: _Version | None, cause: str) -> None:
        if self._warnings.get(path) != (version, cause):
            self._warnings[path] = version, cause
            logger.warning("the watched folder passed over this", path=str(path), cause=cause)


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not _IGNORED.search(name))
