"""What is open across minds, and which of it needs a person."""

from datetime import datetime

from noema_core.api.models.authority import Approval, CapabilityRequest
from noema_core.api.models.base import Model
from noema_core.api.models.outages import Outage
from noema_core.api.models.proposals import Proposal
from noema_core.api.models.volition import Incident


class InboxItem(Model):
    """An outage, or else one incident, approval, request for a grant or proposal: see `kind`.

    A person is needed if `state` is approval, escalated, grant_request or proposal. Otherwise it is
    taken, by a person, or working, while the mind has it. `incidents` and `approvals` have the most
    urgent few, and `alike` counts the other approvals that are like the first.
    """

    id: str
    mind: str
    mind_origin: str | None = None
    kind: str
    state: str
    title: str
    severity: str
    since: datetime
    outage: Outage | None = None
    incidents: list[Incident] = []
    incident_count: int = 0
    approvals: list[Approval] = []
    approval_count: int = 0
    alike: int = 0
    grant_request: CapabilityRequest | None = None
    proposal: Proposal | None = None


class FiringAlert(Model):
    """An alert that fires with no incident open, as after a fix or under a silence."""

    mind: str
    name: str
    subject: str
    silenced: bool


class Inbox(Model):
    """A page of the `total` items that match. `counts` is of all, by state, whatever the filters.

    While `unread` names anything, items may be missing. `firing` is filled only if no incident is
    open. It and `paused` stop at 20.
    """

    items: list[InboxItem]
    next: str | None
    total: int
    counts: dict[str, int]
    needing_a_person: int
    critical: int
    firing: list[FiringAlert]
    paused: list[str]
    unread: list[str]
