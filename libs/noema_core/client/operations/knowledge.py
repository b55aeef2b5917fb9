from datetime import datetime, timedelta
from typing import Literal, Unpack

from noema_core.api import models
from noema_core.base.values import Json
from noema_core.client.methods import listing, operation
from noema_core.client.paths import under
from noema_core.client.requests import PageOptions, Request, WriteOptions, given, pages, write


class KnowledgeOperations:
    """A mind's beliefs, memories, goals, predictions and present state."""

    @listing
    def assertions(
        self, mind: str, *, observation: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Assertion]:
        return pages(under(mind, "assertions"), models.Assertion, paging, observation=observation)

    @listing
    def beliefs(
        self,
        mind: str,
        *,
        subject: str | None = None,
        about: str | None = None,
        predicate: str | None = None,
        status: str | None = None,
        valid_at: datetime | None = None,
        known_at: datetime | None = None,
        **paging: Unpack[PageOptions],
    ) -> Request[models.Belief]:
        """`about` finds a name anywhere in a belief, and `subject` only as its whole subject."""
        filters = given(subject=subject, about=about, predicate=predicate, status=status)
        times = given(valid_at=valid_at, known_at=known_at)
        return pages(under(mind, "beliefs"), models.Belief, paging, **filters, **times)

    @listing
    def map(
        self,
        mind: str,
        *,
        subject: str | None = None,
        target: str | None = None,
        **paging: Unpack[PageOptions],
    ) -> Request[models.MapEdge]:
        """What depends on what."""
        filters = given(subject=subject, target=target)
        return pages(under(mind, "map"), models.MapEdge, paging, **filters)

    @listing
    def memories(
        self, mind: str, *, kind: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Memory]:
        return pages(under(mind, "memories"), models.Memory, paging, kind=kind)

    @listing
    def recall(
        self,
        mind: str,
        query: str,
        *,
        kind: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        page_size: int = 20,
    ) -> Request[models.Memory]:
        """Best first. Searching changes nothing."""
        paging: PageOptions = {"since": since, "until": until, "page_size": page_size}
        return pages(under(mind, "memories"), models.Memory, paging, q=query, kind=kind)

    @operation
    def correct(
        self,
        mind: str,
        target_id: str,
        action: Literal["confirm", "wrong", "forbid", "retract", "merge", "split"],
        *,
        into_id: str | None = None,
        note: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Correction]:
        body = given(target_id=target_id, action=action, into_id=into_id, note=note)
        return write("POST", under(mind, "corrections"), models.Correction, body, **options)

    @operation
    def set_goal(
        self,
        mind: str,
        title: str,
        *,
        priority: float | None = None,
        parent_id: str | None = None,
        criteria: Json | None = None,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Goal]:
        body = given(title=title, priority=priority, parent_id=parent_id, criteria=criteria)
        return write("POST", under(mind, "goals"), models.Goal, body, **options)

    @operation
    def drop_goal(
        self, mind: str, id: str, **options: Unpack[WriteOptions]
    ) -> Request[models.Goal]:
        return write("DELETE", under(mind, "goals", id), models.Goal, **options)

    @operation
    def predict(
        self,
        mind: str,
        criteria: Json,
        *,
        confidence: float,
        within: timedelta | str,
        **options: Unpack[WriteOptions],
    ) -> Request[models.Prediction]:
        body = given(criteria=criteria, confidence=confidence, within=within)
        return write("POST", under(mind, "predictions"), models.Prediction, body, **options)

    @operation
    def revoke_prediction(
        self, mind: str, id: str, **options: Unpack[WriteOptions]
    ) -> Request[models.Prediction]:
        return write("DELETE", under(mind, "predictions", id), models.Prediction, **options)

    @operation
    def self_model(self, mind: str) -> Request[models.SelfModel]:
        return Request("GET", under(mind, "self"), models.SelfModel)

    @operation
    def affect(self, mind: str) -> Request[models.Affect]:
        return Request("GET", under(mind, "affect"), models.Affect)

    @operation
    def calibration(self, mind: str) -> Request[models.Calibration]:
        return Request("GET", under(mind, "calibration"), models.Calibration)
