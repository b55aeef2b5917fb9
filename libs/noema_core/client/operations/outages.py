from collections.abc import Iterable
from typing import Unpack

from noema_core.api import models
from noema_core.client.methods import listing, operation
from noema_core.client.paths import under
from noema_core.client.requests import PageOptions, Request, WriteOptions, given, pages, write


class OutageOperations:
    """Outages, and an operator's corrections to them."""

    @listing
    def outages(
        self, mind: str, *, status: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Outage]:
        return pages(under(mind, "outages"), models.Outage, paging, status=status)

    @operation
    def postmortem(self, mind: str, id: str) -> Request[models.Postmortem]:
        """By an outage's id or an incident's."""
        return Request("GET", under(mind, "incidents", id, "postmortem"), models.Postmortem)

    @listing
    def downtimes(self, mind: str, **paging: Unpack[PageOptions]) -> Request[models.Downtime]:
        """When Noema itself was down."""
        return pages(under(mind, "downtimes"), models.Downtime, paging)

    @operation
    def split_outage(
        self, mind: str, id: str, incident_ids: Iterable[str], **options: Unpack[WriteOptions]
    ) -> Request[models.Outage]:
        """Moves the incidents to a new outage, and returns that."""
        body = {"incident_ids": list(incident_ids)}
        return write("POST", under(mind, "outages", id, "split"), models.Outage, body, **options)

    @operation
    def merge_outages(
        self, mind: str, id: str, other_id: str, **options: Unpack[WriteOptions]
    ) -> Request[models.Outage]:
        """The first keeps its id."""
        body = {"other_id": other_id}
        return write("POST", under(mind, "outages", id, "merge"), models.Outage, body, **options)

    @operation
    def correct_cause(
        self,
        mind: str,
        id: str,
        subject: str | None,
        *,
        note: str | None = None,
        force: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Outage]:
        """None withdraws the cause that was named. A name that is not known needs `force`."""
        body = {"subject": subject} | given(note=note, force=force or None)
        return write("POST", under(mind, "outages", id, "cause"), models.Outage, body, **options)

    @operation
    def acknowledge_outage(
        self,
        mind: str,
        id: str,
        *,
        note: str | None = None,
        take_over: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Outage]:
        """Whoever has acknowledged it keeps it, unless you `take_over`. See `acknowledged_by`."""
        path = under(mind, "outages", id, "acknowledge")
        body = given(note=note, take_over=take_over or None)
        return write("POST", path, models.Outage, body, **options)
