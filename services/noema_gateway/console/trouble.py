"""An incident or an outage, as one page shows either."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from noema_core import briefing
from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_core.domain.authority.matching import glob_matches
from noema_gateway.console.api import ConsoleApi

_MEMBERS_A_PAGE = 50


@dataclass(frozen=True)
class Trouble:
    """The record that a page is about and its forms act on, with the outage around it."""

    record: Json
    outage: Json | None
    # The outage's incidents, open and urgent ones first, and the cursor of any further ones.
    members: list[Json]
    more: str | None = None

    @property
    def is_outage(self) -> bool:
        return self.record is self.outage

    @property
    def is_open(self) -> bool:
        return not self.record["closed_at"]

    @property
    def lead(self) -> Json:
        """The incident whose alerts are shown: the page's own, or else that of the cause."""
        if not self.is_outage:
            return self.record
        return next((e for e in self.members if e["subject"] == self.cause), self.members[0])

    @property
    def cause(self) -> str | None:
        return self.outage["cause"]["subject"] if self.outage and self.outage["cause"] else None

    @property
    def is_shared(self) -> bool:
        return bool(self.outage and len(self.outage["incident_ids"]) > 1)

    @property
    def whole_path(self) -> str:
        """The API's path for the outage, or for the incident if it is alone."""
        whole = self.outage if self.outage and self.is_shared else self.lead
        return f"minds/{whole['mind']}/incidents/{whole['id']}"

    @property
    def title(self) -> str:
        outage = self.outage if self.is_outage or not self.is_shared else None
        lead = models.Incident.model_validate(self.lead)
        return briefing.headline(lead, models.Outage.model_validate(outage) if outage else None)

    @cached_property
    def open_members(self) -> list[Json]:
        return [each for each in self.members if not each["closed_at"]]

    @property
    def owner(self) -> str | None:
        """An outage is with whoever took it, or else took the last incident that it has open."""
        last = self.open_members if self.is_outage and len(self.open_members) == 1 else []
        return next(filter(None, (e["acknowledged_by"] for e in (self.record, *last))), None)

    @property
    def is_escalated(self) -> bool:
        """Whether any of it has called for a person, and had no answer."""
        own = self.open_members if self.is_outage else [self.record]
        return any(each["status"] == "escalated" and not each["acknowledged_at"] for each in own)

    def is_under(self, silence: Json) -> bool:
        """One for the same subject in another cluster does not count."""
        globs = silence["match"].get("labels", {})
        return any(
            glob_matches(silence["subject"], each["subject"])
            and all(glob_matches(globs.get(n, "*"), text) for n, text in each["labels"].items())
            for each in self.members
        )


async def find_trouble(api: ConsoleApi, mind: str, id: str, after: str | None = None) -> Trouble:
    """The id is an incident's or an outage's."""
    path, incident, outage = f"minds/{mind}", None, None
    try:
        incident = await api.get(f"{path}/incidents/{id}")
    except Refusal as refusal:
        if refusal.status != 404:
            raise
    with suppress(Refusal):
        if outage_id := incident["outage_id"] if incident else id:
            outage = await api.get(f"{path}/outages/{outage_id}")
    if not (record := incident or outage):
        raise Refusal(404, f"{mind} has no such incident, or it is an outage that has been merged")
    if not outage or (incident and outage["incident_ids"] == [id]):
        return Trouble(record, outage, [record])
    page = await api.get(
        f"{path}/outages/{outage['id']}/incidents", limit=_MEMBERS_A_PAGE, after=after
    )
    members = {each["id"]: each for each in (*page["items"], *filter(None, [incident]))}
    if not members:
        raise Refusal(404, "that outage has no further incidents")
    return Trouble(record, outage, sorted(members.values(), key=_open_and_urgent), page["next"])


def _open_and_urgent(incident: Json) -> tuple[object, ...]:
    return bool(incident["closed_at"]), briefing.urgency(models.Incident.model_validate(incident))
