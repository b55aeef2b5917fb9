from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal, Unpack

from noema_core.api import models
from noema_core.base.values import Json
from noema_core.client.methods import operation
from noema_core.client.paths import under
from noema_core.client.requests import Request, WriteOptions, given, write


class InputOperations:
    """Sending messages, facts, documents and webhooks to a mind."""

    @operation
    def say(
        self,
        mind: str,
        text: str,
        *,
        actor: str | None = None,
        trust: str | None = None,
        conversation: str | None = None,
        occurred_at: datetime | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Receipt]:
        """With `wait="settled"`, the receipt holds the reply."""
        body = given(actor=actor, trust=trust, conversation=conversation, occurred_at=occurred_at)
        return write(
            "POST", under(mind, "messages"), models.Receipt, body | {"text": text}, **options
        )

    @operation
    def send_messages(
        self, mind: str, messages: Sequence[Json], **options: Unpack[WriteOptions]
    ) -> Request[models.Receipts]:
        """Up to 1,000, each with the fields of `say`."""
        body = [given(**message) for message in messages]
        return write("POST", under(mind, "messages"), models.Receipts, body, **options)

    @operation
    def send_facts(
        self, mind: str, facts: Sequence[Json], **options: Unpack[WriteOptions]
    ) -> Request[models.Receipts]:
        """Up to 1,000, each with `subject`, `predicate` and `value`."""
        body = [given(**fact) for fact in facts]
        return write("POST", under(mind, "facts"), models.Receipts, body, **options)

    @operation
    def send_document(
        self,
        mind: str,
        content: bytes | str,
        *,
        media_type: str = "text/plain",
        source: str | None = None,
        title: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.DocumentReceipt]:
        """It replaces the earlier one with the same `source`."""
        if isinstance(content, str):
            content, media_type = content.encode(), f"{media_type}; charset=utf-8"
        sent = write("POST", under(mind, "documents"), models.DocumentReceipt, content, **options)
        query = sent.query | given(source=source, title=title)
        return replace(sent, query=query, headers=sent.headers | {"Content-Type": media_type})

    @operation
    def ingest(
        self,
        mind: str,
        format: Literal["alertmanager", "grafana", "webhook"],
        payload: Any,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Receipts]:
        return write("POST", under(mind, "ingest", format), models.Receipts, payload, **options)
