from datetime import datetime
from typing import Unpack

from noema_core.api import models
from noema_core.client.methods import download, listing, operation, subscription
from noema_core.client.paths import under
from noema_core.client.requests import PageOptions, Request, WriteOptions, given, pages, write


class HistoryOperations:
    """A mind's events, and what can be done with its past."""

    @listing
    def events(
        self,
        mind: str,
        *,
        type: str | None = None,
        category: str | None = None,
        causation_id: str | None = None,
        parent: str | None = None,
        record: str | None = None,
        q: str | None = None,
        **paging: Unpack[PageOptions],
    ) -> Request[models.Event]:
        """With `q`, those whose text has all of its words."""
        filters = given(
            type=type, category=category, causation_id=causation_id, parent=parent, record=record
        )
        return pages(under(mind, "events"), models.Event, paging, q=q, **filters)

    @subscription
    def subscribe(
        self,
        mind: str,
        *,
        after: int | None = None,
        since: datetime | None = None,
        type: str | None = None,
        category: str | None = None,
    ) -> Request[models.Event]:
        """Every event after a `seq` or since a time, and then each new one, once and in order."""
        query = given(after=after, since=since, type=type, category=category)
        return Request("GET", under(mind, "events", "stream"), models.Event, query=query)

    @operation
    def why(self, mind: str, id: str) -> Request[models.Why]:
        return Request("GET", under(mind, "why", id), models.Why)

    @operation
    def take_snapshot(
        self,
        mind: str,
        *,
        seq: int | None = None,
        at: datetime | str | None = None,
        label: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Snapshot]:
        body = given(seq=seq, at=at, label=label)
        return write("POST", under(mind, "snapshots"), models.Snapshot, body, **options)

    @operation
    def snapshot_archive(self, mind: str, snapshot_id: str) -> Request[bytes]:
        """JSON Lines: a heading, every record that a service held, and a checksum."""
        return Request("GET", under(mind, "snapshots", snapshot_id, "archive"), bytes)

    @download
    def stream_snapshot_archive(self, mind: str, snapshot_id: str) -> Request[bytes]:
        """The same file, in pieces."""
        return Request("GET", under(mind, "snapshots", snapshot_id, "archive"), bytes)

    @operation
    def drop_snapshot_archive(self, mind: str, snapshot_id: str) -> Request[models.Snapshot]:
        return Request("DELETE", under(mind, "snapshots", snapshot_id, "archive"), models.Snapshot)

    @operation
    def fork(
        self,
        mind: str,
        slug: str,
        *,
        snapshot_id: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Mind]:
        """With no snapshot, a fork of now."""
        source = ("snapshots", snapshot_id, "forks") if snapshot_id else ("clones",)
        return write("POST", under(mind, *source), models.Mind, {"slug": slug}, **options)

    @operation
    def compare(
        self,
        mind: str,
        other: str,
        *,
        snapshot_id: str | None = None,
        other_snapshot_id: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        page_size: int = 1000,
    ) -> Request[models.Comparison]:
        """Each side is as of its snapshot, or else of now. It has the beliefs of all pages."""
        query = given(since=since, until=until, limit=page_size)
        query |= given(snapshot_id=snapshot_id, other_snapshot_id=other_snapshot_id)
        return Request(
            "GET", under(mind, "compare", other), models.Comparison, query=query, joined=True
        )

    @operation
    def replay(
        self, mind: str, *, snapshot_id: str | None = None, live_models: bool = False
    ) -> Request[models.Replay]:
        """One with live models is not sent twice, since their calls are paid for."""
        path, body = under(mind, "replays"), given(snapshot_id=snapshot_id, live_models=live_models)
        return Request("POST", path, models.Replay, body, repeatable=not live_models)

    @operation
    def export(self, mind: str, *, snapshot_id: str | None = None) -> Request[bytes]:
        return Request("GET", under(mind, "export"), bytes, query=given(snapshot_id=snapshot_id))

    @download
    def stream_export(self, mind: str, *, snapshot_id: str | None = None) -> Request[bytes]:
        """The same file, in pieces."""
        return Request("GET", under(mind, "export"), bytes, query=given(snapshot_id=snapshot_id))

    @operation
    def import_mind(
        self, mind: str, file: bytes, **options: Unpack[WriteOptions]
    ) -> Request[models.Mind]:
        return write("POST", under(mind, "import"), models.Mind, file, **options)

    @operation
    def redact(
        self,
        mind: str,
        *,
        reason: str,
        target_id: str | None = None,
        actor: str | None = None,
        entity: str | None = None,
        term: str | None = None,
        dry_run: bool = False,
        preview: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.RedactionProgress]:
        """Give exactly one of `target_id`, `actor`, `entity` and `term`. It is final.

        With a dry run's `preview`, it erases only what that dry run saw.
        """
        aim = given(target_id=target_id, actor=actor, entity=entity, term=term)
        body = aim | {"reason": reason, "dry_run": dry_run} | given(preview=preview)
        return write("POST", under(mind, "redactions"), models.RedactionProgress, body, **options)
