from typing import Unpack

from noema_core.api import models
from noema_core.client.methods import listing, operation
from noema_core.client.paths import under
from noema_core.client.requests import PageOptions, Request, WriteOptions, given, pages, write


class ProposalOperations:
    """A mind's proposals to run an action without asking."""

    @listing
    def proposals(
        self, mind: str, *, status: str | None = None, **paging: Unpack[PageOptions]
    ) -> Request[models.Proposal]:
        return pages(under(mind, "proposals"), models.Proposal, paging, status=status)

    @operation
    def proof(self, mind: str, id: str) -> Request[models.Proof]:
        """Back-tests an open proposal, and replays its past incidents. Nothing is changed."""
        return Request("GET", under(mind, "proposals", id, "proof"), models.Proof)

    @operation
    def adopt_proposal(
        self, mind: str, id: str, **options: Unpack[WriteOptions]
    ) -> Request[models.Proposal]:
        """Add its `change` to your mind file too: applying the file without it undoes this."""
        path = under(mind, "proposals", id, "adopt")
        return write("POST", path, models.Proposal, None, **options)

    @operation
    def dismiss_proposal(
        self, mind: str, id: str, *, note: str | None = None, **options: Unpack[WriteOptions]
    ) -> Request[models.Proposal]:
        path = under(mind, "proposals", id, "dismiss")
        return write("POST", path, models.Proposal, given(note=note), **options)
