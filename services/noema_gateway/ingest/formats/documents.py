"""Text, Markdown, HTML and PDF, read into parts that a mind remembers one by one."""

import asyncio
import hashlib
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import PurePath
from subprocess import DEVNULL, PIPE
from typing import Literal

from noema_core.base.clock import log_clock
from noema_core.base.errors import Refusal
from noema_core.base.masking.text import masked
from noema_core.base.values import format_duration
from noema_core.events.minds import Caller
from noema_core.events.perception import Excerpt, ObservationReceived
from noema_gateway.ingest.formats import extraction
from noema_gateway.ingest.formats.fields import one_line, shorten
from noema_gateway.ingest.formats.text import decode_text, normalise_text, parts_of

DocumentKind = Literal["text", "html", "pdf"]

KIND_OF_SUFFIX: dict[str, DocumentKind] = {
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".rst"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".pdf": "pdf",
}
_KIND_OF_MEDIA: dict[str, DocumentKind] = {
    **dict.fromkeys(("text/plain", "text/markdown", "text/x-markdown", "text/x-rst"), "text"),
    **dict.fromkeys(("text/html", "application/xhtml+xml"), "html"),
    "application/pdf": "pdf",
}
_UNLABELLED = ("", "application/octet-stream")
_CURL_DEFAULT = "application/x-www-form-urlencoded"
_MAX_EXTRACTIONS = 2


def kind_of(media: str, name: str) -> DocumentKind:
    """By the media type, or where that says nothing, by the file's name."""
    if media in _KIND_OF_MEDIA:
        return _KIND_OF_MEDIA[media]
    by_name = KIND_OF_SUFFIX.get(PurePath(name).suffix.lower())
    if media in _UNLABELLED or (media == _CURL_DEFAULT and by_name):
        return by_name or "text"
    raise Refusal(
        415,
        "set Content-Type to text/plain, text/markdown, text/html, application/pdf, "
        "application/json or multipart/form-data",
    )


def source_name(name: str) -> str:
    return masked(shorten(normalise_text(name)), distinct=True)


@dataclass(frozen=True)
class Document:
    """A document's masked text, split into parts."""

    parts: tuple[str, ...]
    digest: str
    title: str = ""
    pages_without_text: tuple[int, ...] = ()

    @classmethod
    def of(cls, text: str, title: str = "", pages_without_text: Sequence[int] = ()) -> "Document":
        # Mask before splitting, since a private key is longer than a part.
        text = masked(normalise_text(text))
        if not text:
            raise Refusal(422, "the document has no text")
        digest = hashlib.sha256(text.encode()).hexdigest()
        return cls(tuple(parts_of(text)), digest, title, tuple(pages_without_text))

    def observed(self, by: Caller, source: str = "", title: str = "") -> list[ObservationReceived]:
        now = log_clock()
        excerpt = Excerpt(
            source=source_name(source) or self.digest,
            digest=self.digest,
            title=one_line(masked(normalise_text(title or self.title))),
            part=1,
            parts=len(self.parts),
        )
        return [
            ObservationReceived(
                channel="document",
                trust="low",
                by=by,
                actor=by.name,
                occurred_at=now,
                text=text,
                excerpt=excerpt.but(part=number),
            )
            for number, text in enumerate(self.parts, 1)
        ]


class DocumentReader:
    """Reads documents, extracting HTML and PDF in a limited number of subprocesses."""

    def __init__(self, timeout: timedelta) -> None:
        self._timeout = timeout
        self._slots = asyncio.Semaphore(_MAX_EXTRACTIONS)

    async def read(self, data: bytes, kind: DocumentKind, charset: str | None = None) -> Document:
        if kind == "text":
            return await asyncio.to_thread(lambda: Document.of(decode_text(data, charset)))
        async with self._slots:
            output = await self._extract(data, kind, one_line(charset, 40))
        found = json.loads(output)
        if "status" in found:
            raise Refusal(found["status"], found["detail"])
        return await asyncio.to_thread(Document.of, **found)

    async def _extract(self, data: bytes, kind: DocumentKind, charset: str) -> bytes:
        timeout_s = self._timeout.total_seconds()
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", extraction.__name__),
            *(kind, charset, str(int(timeout_s) + 2)),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            # It gets none of the gateway's credentials.
            env={name: text for name, text in os.environ.items() if name.startswith("PYTHON")},
        )
        try:
            async with asyncio.timeout(timeout_s):
                output, _ = await process.communicate(data)
        except TimeoutError:
            allowed = format_duration(self._timeout)
            raise Refusal(413, f"the document took over {allowed} to read; split it") from None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        if process.returncode:
            cause = f"its reader stopped with status {process.returncode}"
            raise Refusal(422, f"the {kind.upper()} could not be read: {cause}")
        return output
