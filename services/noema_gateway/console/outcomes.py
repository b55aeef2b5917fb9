"""What came of the actions that a mind asked for."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from noema_core import briefing
from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_gateway.console.api import ConsoleApi

_MAX_SHOWN = 20


@dataclass
class Outcome:
    """One request to act, as volition, policy and the executor each know it."""

    mind: str
    action: str
    attempt: Json | None = None
    approval: Json | None = None
    execution: Json | None = None


async def execution_of(api: ConsoleApi, mind: str, request_id: str, since: str) -> Json | None:
    """The latest, since a dry run that failed comes before it."""
    query = {"request_id": request_id, "since": since, "order": "newest", "limit": 1}
    return next(iter(await api.items(f"minds/{mind}/executions", **query)), None)


def outcomes_of(incidents: list[Json], approvals: list[Json]) -> dict[str, Outcome]:
    """By request, the latest few. One that awaits approval has no outcome yet."""
    found = {
        each["request_id"]: Outcome(incident["mind"], each["action"], each)
        for incident in incidents
        for each in incident["attempts"]
    }
    for each in sorted(approvals, key=lambda each: each["created_at"]):
        action = briefing.action_of(models.Approval.model_validate(each))
        found.setdefault(each["request_id"], Outcome(each["mind"], action)).approval = each
    waiting = {each["request_id"] for each in approvals if each["status"] == "pending"}
    return dict([each for each in found.items() if each[0] not in waiting][-_MAX_SHOWN:])


async def add_executions(api: ConsoleApi, outcomes: dict[str, Outcome], since: str) -> None:
    """Only of those that went wrong, whose execution says how."""
    for id, each in outcomes.items():
        if each.attempt and each.attempt["outcome"] in ("failed", "outcome unknown"):
            each.execution = await execution_of(api, each.mind, id, since)


async def denials_of(api: ConsoleApi, incidents: list[Json]) -> dict[str, Json]:
    """By incident, the last approval that a person denied. It has their reason."""
    found: dict[str, Json] = {}

    async def read(incident: Json) -> None:
        with suppress(Refusal):
            path = f"minds/{incident['mind']}/incidents/{incident['id']}/approvals"
            for each in await api.items(path):
                if each["status"] == "denied":
                    found[incident["id"]] = each

    def was_denied(incident: Json) -> bool:
        return any(e["outcome"] == "denied" and e["decided_by"] for e in incident["attempts"])

    await asyncio.gather(*map(read, filter(was_denied, incidents)))
    return found
