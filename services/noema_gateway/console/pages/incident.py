"""An incident's page, which is an outage's too, and what people do there."""

import asyncio

from fastapi import Response

from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_core.domain.runbook_sections import key_of
from noema_gateway.console.api import ConsoleApi
from noema_gateway.console.charts import draw
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.optional import OptionalParts
from noema_gateway.console.outcomes import add_executions, outcomes_of
from noema_gateway.console.page_context import Cursor, PageContext, RecordId, Visiting, unchanged
from noema_gateway.console.times import tick
from noema_gateway.console.trouble import Trouble, find_trouble
from noema_gateway.console.trouble_map import lay_out_map
from noema_gateway.http.calls import M, Mind

_MAX_PENDING = 5

router = console_router()


async def _edges(api: ConsoleApi, mind: str) -> list[Json]:
    return [each async for each in api.every(f"minds/{mind}/map", limit=1000)]


async def _runbook_section(api: ConsoleApi, incident: Json) -> Json | None:
    """From a document that the mind was given. The latest that says how to fix it comes first."""
    for alert in incident["alerts"]:
        path = f"minds/{incident['mind']}/runbook-sections"
        if (key := key_of(alert["name"])) and (
            found := await api.items(path, alert=key, order="newest")
        ):
            return next((each for each in found if each["kind"] == "mitigation"), found[0])
    return None


async def _diagnosis(api: ConsoleApi, trouble: Trouble, parts: OptionalParts) -> Json:
    found = await parts.read("the diagnosis", api.get(f"{trouble.whole_path}/diagnosis"))
    if not found:
        return {"ranking": None, "charts": None}
    path = f"minds/{found['mind']}/investigations/{found['id']}/charts"
    series = await parts.read("the charts", api.get(path))
    return {"ranking": found["ranking"], "charts": draw(series) if series else None}


@router.get("/incidents/{mind}/{id}", openapi_extra=open_to("read"))
async def incident_page(
    mind: Mind, id: RecordId, visit: Visiting, after: Cursor = None
) -> Response:
    """Notices link here. Only the incident itself must be read for the page to open."""
    api, at, parts = visit.api, f"minds/{mind}", OptionalParts(visit)
    trouble = await find_trouble(api, mind, id, after)
    asked = f"{trouble.whole_path}/approvals"
    changing = pending, approvals, activity, silences, profile = await asyncio.gather(
        parts.read("the approvals", api.get(asked, status="pending", limit=_MAX_PENDING)),
        parts.read("the approvals", api.items(asked, order="newest")),
        parts.read("the notes", api.items(f"{trouble.whole_path}/activity", order="newest")),
        parts.read("the silences", api.items(f"{at}/silences", status="active")),
        parts.read("the pause", api.get(at)),
    )
    if visit.has_seen(trouble.record, trouble.outage, trouble.members, changing, tick()):
        return unchanged()
    outcomes = outcomes_of(trouble.members, approvals or [])
    opened_at = min(each["opened_at"] for each in trouble.members)
    diagnosis, edges, story, runbook, others, _ = await asyncio.gather(
        _diagnosis(api, trouble, parts),
        parts.read("the map", _edges(api, mind)),
        parts.read("the timeline", api.get(f"{trouble.whole_path}/postmortem")),
        parts.read("the runbook", _runbook_section(api, trouble.lead)),
        parts.read(
            "other outages", api.items(f"{at}/outages", status="open", order="newest", limit=30)
        ),
        parts.read("the results", add_executions(api, outcomes, opened_at)),
    )
    if parts.unread:
        # So that the next poll tries again.
        visit.stamp = ""
    return visit.show(
        "incident",
        trouble=trouble,
        pending=pending,
        outcomes=outcomes.values(),
        activity=activity or [],
        silences=[each for each in silences or [] if trouble.is_under(each)],
        profile=profile,
        runbook=runbook,
        map=lay_out_map(trouble, edges or []),
        timeline=story["timeline"] if story else [],
        others=[e for e in others or [] if trouble.outage and e["id"] != trouble.outage["id"]],
        unread=sorted(parts.unread),
        **diagnosis,
    )


def _takes_over(visit: PageContext, trouble: Trouble) -> bool:
    """Only from the `owner` that the form showed, and not from whoever has it since."""
    return bool(trouble.owner) and visit.form.get("owner") == trouble.owner


@router.post(f"{M}/incidents/{{id}}/acknowledge", openapi_extra=open_to("operate"))
async def acknowledge(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    assert visit.credential
    trouble = await find_trouble(visit.api, mind, id)
    path = f"minds/{mind}/{'outages' if trouble.is_outage else 'incidents'}/{id}/acknowledge"
    taken = await visit.api.send_confirmed("POST", path, {"take_over": _takes_over(visit, trouble)})
    if (taken["acknowledged_by"] or trouble.owner) not in (None, visit.credential.caller.name):
        return visit.go(f"incidents/{mind}/{id}?taken=yes")
    return visit.go(visit.field("back"))


async def _as_owner(visit: PageContext, mind: str, id: str, verb: str, *fields: str) -> Json:
    take_over = _takes_over(visit, await find_trouble(visit.api, mind, id))
    sent = visit.fields(*fields) | {"take_over": take_over}
    return await visit.api.send_confirmed("POST", f"minds/{mind}/incidents/{id}/{verb}", sent)


@router.post(f"{M}/incidents/{{id}}/hand-over", openapi_extra=open_to("operate"))
async def hand_over(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    await _as_owner(visit, mind, id, "hand-over", "to", "note")
    return visit.go(f"incidents/{mind}/{id}")


@router.post(f"{M}/incidents/{{id}}/close", openapi_extra=open_to("operate"))
async def close(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    done = await _as_owner(visit, mind, id, "close", "reason")
    return visit.go(f"incidents/{mind}/{id}" + "?deferred=yes" * (done["kind"] != "closed"))


@router.post(f"{M}/outages/{{id}}/cause", openapi_extra=open_to("operate"))
async def correct_cause(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    """An empty subject withdraws the cause, so it is sent as null and not left out."""
    named = {"subject": visit.field("subject") or None, "force": bool(visit.field("force"))}
    response = await visit.api.request("POST", f"minds/{mind}/outages/{id}/cause", named)
    if response.status_code == 202:
        raise Refusal(202, "a service has yet to act on it, and may refuse it")
    return visit.go(visit.field("back"))


@router.post(f"{M}/outages/{{id}}/split", openapi_extra=open_to("operate"))
async def split(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    sent = {"incident_ids": [visit.field("incident_id")]}
    await visit.api.send_confirmed("POST", f"minds/{mind}/outages/{id}/split", sent)
    return visit.go(visit.field("back"))
