from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Unpack

from noema_core.api import models
from noema_core.base.values import Json
from noema_core.client.methods import listing, operation
from noema_core.client.paths import under
from noema_core.client.requests import PageOptions, Request, WriteOptions, given, pages, write


class OnCallOperations:
    """Incidents, silences, sources of alerts, commitments and intentions."""

    @operation
    def inbox(
        self,
        mind: str | None = None,
        *,
        q: str | None = None,
        state: str | None = None,
        severity: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> Request[models.Inbox]:
        """A page of what is open, the most urgent first. With no mind, in all that you may see."""
        query = given(mind=mind, q=q, state=state, severity=severity, limit=limit, after=after)
        return Request("GET", "/inbox", models.Inbox, query=query)

    @operation
    def report(self, mind: str, *, since: datetime | None = None) -> Request[models.HandoverReport]:
        """The hand-over. By default it covers the last day."""
        return Request(
            "GET", under(mind, "report"), models.HandoverReport, query=given(since=since)
        )

    @listing
    def incidents(
        self, mind: str, *, status: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Incident]:
        return pages(under(mind, "incidents"), models.Incident, paging, status=status)

    @operation
    def acknowledge(
        self,
        mind: str,
        id: str,
        *,
        note: str | None = None,
        take_over: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Incident]:
        """Whoever has acknowledged it keeps it, unless you `take_over`. See `acknowledged_by`."""
        path = under(mind, "incidents", id, "acknowledge")
        return write(
            "POST", path, models.Incident, given(note=note, take_over=take_over or None), **options
        )

    @operation
    def add_note(
        self, mind: str, id: str, note: str, **options: Unpack[WriteOptions]
    ) -> Request[models.Activity]:
        """On an incident or an outage, even one that has ended."""
        path = under(mind, "incidents", id, "notes")
        return write("POST", path, models.Activity, {"note": note}, **options)

    @operation
    def hand_over(
        self,
        mind: str,
        id: str,
        to: str,
        *,
        note: str | None = None,
        take_over: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Activity]:
        """An incident or an outage. One that someone else has needs `take_over`."""
        body = given(to=to, note=note, take_over=take_over or None)
        path = under(mind, "incidents", id, "hand-over")
        return write("POST", path, models.Activity, body, **options)

    @operation
    def close_incident(
        self,
        mind: str,
        id: str,
        reason: str,
        *,
        take_over: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Activity]:
        """Or an outage. While an alert fires it only acknowledges, with `kind` close_deferred."""
        body = given(reason=reason, take_over=take_over or None)
        return write(
            "POST", under(mind, "incidents", id, "close"), models.Activity, body, **options
        )

    @listing
    def activity(
        self, mind: str, id: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Activity]:
        """What people did about one incident or outage, or about all of them."""
        path = under(mind, "incidents", id, "activity") if id else under(mind, "activity")
        return pages(path, models.Activity, paging)

    @operation
    def test_notice(self, route: str = "default") -> Request[models.NoticeTest]:
        """Sends one real message by the route."""
        return write("POST", "/notices/test", models.NoticeTest, {"route": route})

    @listing
    def investigations(
        self, mind: str, *, outage_id: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Investigation]:
        return pages(
            under(mind, "investigations"), models.Investigation, paging, outage_id=outage_id
        )

    @operation
    def diagnosis(self, mind: str, incident_id: str) -> Request[models.Investigation]:
        """The latest completed investigation of an outage, by its id or an incident's."""
        return Request(
            "GET", under(mind, "incidents", incident_id, "diagnosis"), models.Investigation
        )

    @operation
    def evidence(self, mind: str, investigation_id: str) -> Request[bytes]:
        """The file for `noema diagnose --evidence`. Raises NotFound once it is gone."""
        return Request("GET", under(mind, "investigations", investigation_id, "evidence"), bytes)

    @listing
    def silences(
        self, mind: str, *, status: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Silence]:
        return pages(under(mind, "silences"), models.Silence, paging, status=status)

    @operation
    def silence(
        self,
        mind: str,
        subject: str,
        *,
        expires_in: timedelta | str,
        labels: Mapping[str, str] | None = None,
        reason: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Silence]:
        """The subject and the labels' values are globs."""
        body = given(subject=subject, expires_in=expires_in, labels=labels, reason=reason)
        return write("POST", under(mind, "silences"), models.Silence, body, **options)

    @operation
    def lift_silence(
        self, mind: str, id: str, **options: Unpack[WriteOptions]
    ) -> Request[models.Silence]:
        return write("DELETE", under(mind, "silences", id), models.Silence, **options)

    @operation
    def preview(self, mind: str, alerts: Json | list[Json] | bytes) -> Request[models.Preview]:
        """What the mind would do with a webhook body or a list of alerts. Nothing is changed."""
        return Request("POST", under(mind, "preview"), models.Preview, alerts)

    @listing
    def sources(
        self, mind: str, *, status: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Source]:
        """The senders of Watchdogs."""
        return pages(under(mind, "sources"), models.Source, paging, status=status)

    @operation
    def retire_source(
        self, mind: str, id: str, **options: Unpack[WriteOptions]
    ) -> Request[models.Source]:
        return write("DELETE", under(mind, "sources", id), models.Source, **options)

    @operation
    def commit(
        self, mind: str, terms: Json, **options: Unpack[WriteOptions]
    ) -> Request[models.Commitment]:
        """A commitment or a responsibility, as in a mind file."""
        return write(
            "POST", under(mind, "commitments"), models.Commitment, given(**terms), **options
        )

    @operation
    def revoke_commitment(
        self, mind: str, id: str, **options: Unpack[WriteOptions]
    ) -> Request[models.Commitment]:
        return write("DELETE", under(mind, "commitments", id), models.Commitment, **options)

    @operation
    def abandon_intention(
        self, mind: str, id: str, *, note: str | None = None, **options: Unpack[WriteOptions]
    ) -> Request[models.Intention]:
        path = under(mind, "intentions", id, "abandon")
        return write("POST", path, models.Intention, given(note=note), **options)
