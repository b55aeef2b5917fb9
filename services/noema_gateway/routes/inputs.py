"""What people say to a mind, facts and documents."""

import asyncio
from dataclasses import replace
from typing import Annotated

from fastapi import Body, Query, Request
from pydantic import Discriminator, Field, Tag
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from noema_core.api import models
from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.names import derive_id
from noema_core.base.values import StrictModel
from noema_core.hosting.queries import Page
from noema_gateway.backend.deliveries import receipts
from noema_gateway.http.calls import Call, M, Mind, Writing, api_router
from noema_gateway.http.guard import needs, takes
from noema_gateway.ingest.bodies import parse_json
from noema_gateway.ingest.formats.documents import Document, DocumentReader, kind_of
from noema_gateway.ingest.formats.facts import StatedFact
from noema_gateway.ingest.formats.messages import Message
from noema_gateway.ingest.formats.text import media_type
from noema_gateway.limits import DOCUMENT_BYTES, MOST_ITEMS

router = api_router("inputs")

Messages = Annotated[
    Annotated[Message, Tag("message")]
    | Annotated[list[Message], Field(max_length=MOST_ITEMS), Tag("messages")],
    Discriminator(lambda sent: "messages" if isinstance(sent, list) else "message"),
    Body(),
]
Facts = Annotated[
    Annotated[StatedFact, Tag("fact")]
    | Annotated[list[StatedFact], Field(max_length=MOST_ITEMS), Tag("facts")],
    Discriminator(lambda sent: "facts" if isinstance(sent, list) else "fact"),
    Body(),
]
_NAME_CHARACTERS = 500
Name = Annotated[str, Query(max_length=_NAME_CHARACTERS)]


class DocumentMetadata(StrictModel):
    """A document's optional source and title."""

    source: str | None = Field(default=None, max_length=_NAME_CHARACTERS)
    title: str | None = Field(default=None, max_length=_NAME_CHARACTERS)


class TypedDocument(DocumentMetadata):
    """A document that is sent as JSON."""

    text: str


@router.post(f"{M}/messages", openapi_extra=needs("talk", DOCUMENT_BYTES))
async def send_messages(
    mind: Mind, sent: Messages, call: Writing
) -> models.Receipt | models.Receipts:
    """With `wait=settled`, each message at user or operator trust comes with its reply."""
    messages = sent if isinstance(sent, list) else [sent]
    outcome = await call.write(mind, [message.observed(call.credential) for message in messages])
    answered = await _answered(call, mind, outcome.event_ids) if call.settle_within_s else {}
    items = [answered.get(each.observation_id, each) for each in receipts(outcome)]
    return models.Receipts(items=items) if isinstance(sent, list) else items[0]


async def _answered(call: Call, mind: str, observation_ids: list[str]) -> dict[str, models.Receipt]:
    """The receipts of the messages that have a reply."""
    page = Page(keys=tuple(observation_ids), limit=MOST_ITEMS)
    try:
        found = await call.listed(mind, models.REPLIES, page)
    except Unavailable:
        # The messages are already in the log, so the request must not fail.
        return {}
    return {
        each.observation_id: models.Receipt(observation_id=each.observation_id, reply=each)
        for each in found.items
    }


@router.post(f"{M}/facts", openapi_extra=needs("talk", DOCUMENT_BYTES))
async def send_facts(mind: Mind, sent: Facts, call: Writing) -> models.Receipt | models.Receipts:
    facts = sent if isinstance(sent, list) else [sent]
    outcome = await call.write(mind, [fact.observed(call.credential) for fact in facts])
    items = receipts(outcome)
    return models.Receipts(items=items) if isinstance(sent, list) else items[0]


@router.post(
    f"{M}/documents",
    openapi_extra=needs("talk", DOCUMENT_BYTES, "raw")
    | takes(
        *("text/plain", "text/markdown", "text/html", "application/pdf"),
        *("application/json", "multipart/form-data"),
    ),
)
async def send_document(
    mind: Mind, request: Request, call: Writing, source: Name = "", title: Name = ""
) -> models.DocumentReceipt:
    """Always at low trust. A document replaces the earlier one with the same `source`."""
    await call.gateway.minds.require(mind, "perception")
    document, named = await _read(request, call.gateway.documents, source)
    source, title = source or named.source or "", title or named.title or ""
    observations = await asyncio.to_thread(document.observed, call.by, source, title)
    if call.idempotency:
        # An upload's bytes differ from one try to the next.
        fingerprint = derive_id(request.url.path, document.digest, source, title)
        call = replace(call, idempotency=replace(call.idempotency, fingerprint=fingerprint))
    outcome = await call.write(mind, observations)
    excerpt = observations[0].excerpt
    assert excerpt
    return models.DocumentReceipt(
        **excerpt.model_dump(exclude={"part"}),
        pages_without_text=list(document.pages_without_text),
        items=receipts(outcome),
    )


async def _read(
    request: Request, reader: DocumentReader, source: str
) -> tuple[Document, DocumentMetadata]:
    media, charset = media_type(request.headers.get("content-type", ""))
    body = await request.body()
    if media == "application/json":
        typed = TypedDocument.model_validate(parse_json(body, lenient=False))
        return await asyncio.to_thread(Document.of, typed.text), typed
    if media == "multipart/form-data":
        return await _read_upload(request, reader)
    return await reader.read(body, kind_of(media, source), charset), DocumentMetadata()


async def _read_upload(
    request: Request, reader: DocumentReader
) -> tuple[Document, DocumentMetadata]:
    try:
        async with request.form(max_files=1, max_fields=2) as form:
            fields = {name: text for name, text in form.items() if isinstance(text, str)}
            upload = next((each for each in form.values() if isinstance(each, UploadFile)), None)
            if upload is None:
                raise Refusal(422, "the form holds no file")
            data, name = await upload.read(), upload.filename or ""
    except HTTPException as error:
        raise Refusal(400, f"the form cannot be read: {error.detail}") from None
    named = DocumentMetadata.model_validate({"source": name, **fields})
    media, charset = media_type(upload.content_type or "")
    return await reader.read(data, kind_of(media, name), charset), named
