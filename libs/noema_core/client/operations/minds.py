from collections.abc import Sequence
from datetime import timedelta
from typing import Unpack

from noema_core.api import models
from noema_core.base.values import Json
from noema_core.client.methods import listing, operation
from noema_core.client.paths import route, under
from noema_core.client.requests import PageOptions, Request, WriteOptions, given, pages, write


class MindOperations:
    """Minds, templates and tokens."""

    @operation
    def status(self) -> Request[models.Status]:
        return Request("GET", "/status", models.Status)

    @listing
    def minds(
        self, *, archived: bool = False, **paging: Unpack[PageOptions]
    ) -> Request[models.Mind]:
        return pages("/minds", models.Mind, paging, archived=archived)

    @operation
    def mind(self, mind: str) -> Request[models.Mind]:
        return Request("GET", under(mind), models.Mind)

    @operation
    def put_mind(
        self, mind: str, file: Json | None = None, **options: Unpack[WriteOptions]
    ) -> Request[models.Mind]:
        """Makes the mind match a mind file. With none, it is a default mind."""
        return write("PUT", under(mind), models.Mind, file or {}, **options)

    # These two send no idempotency key: its receipt would make them wait for one more service.

    @operation
    def pause(self, mind: str) -> Request[models.Pause]:
        """Returns once no further action can start."""
        return Request("POST", under(mind, "pause"), models.Pause)

    @operation
    def resume(self, mind: str) -> Request[models.Pause]:
        """It is not sent twice, since that could undo someone's pause."""
        return Request("POST", under(mind, "resume"), models.Pause, repeatable=False)

    @operation
    def pause_all(self, *, idempotency_key: str | None = None) -> Request[models.Pause]:
        return write("POST", "/pause", models.Pause, idempotency_key=idempotency_key)

    @operation
    def resume_all(self, *, idempotency_key: str | None = None) -> Request[models.Pause]:
        return write("POST", "/resume", models.Pause, idempotency_key=idempotency_key)

    @listing
    def templates(self) -> Request[models.Template]:
        return Request("GET", "/templates", models.Template)

    @operation
    def template(self, name: str) -> Request[models.MindDefinition]:
        return Request("GET", route("templates", name), models.MindDefinition)

    @operation
    def create_token(
        self,
        name: str,
        role: str,
        *,
        minds: Sequence[str] | None = None,
        relay: bool = False,
        expires_in: timedelta | str | None = None,
        idempotency_key: str | None = None,
    ) -> Request[models.NewToken]:
        body = given(name=name, role=role, minds=minds, relay=relay, expires_in=expires_in)
        return write("POST", "/tokens", models.NewToken, body, idempotency_key=idempotency_key)

    @listing
    def tokens(self, **paging: Unpack[PageOptions]) -> Request[models.Token]:
        return pages("/tokens", models.Token, paging)

    @operation
    def sign_in_link(self) -> Request[models.SignInLink]:
        """Signs one browser in to the console, as this client's token."""
        return Request("POST", "/sign-in-links", models.SignInLink)

    @operation
    def revoke_token(self, id: str) -> Request[models.Token]:
        return Request("DELETE", route("tokens", id), models.Token)
