"""A runbook that was given as a document, opened at the section that a notice links to."""

from itertools import groupby
from operator import itemgetter

from fastapi import Response

from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import RecordId, Visiting
from noema_gateway.http.calls import M, Mind

_MAX_PARTS = 200

router = console_router()


@router.get(f"{M}/runbook-sections/{{id}}", openapi_extra=open_to("read"))
async def runbook(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    path = f"minds/{mind}/runbook-sections"
    linked = await visit.api.get(f"{path}/{id}")
    same = {"document_id": linked["document_id"], "alert": linked["alert"]}
    parts = (await visit.api.get(path, **same, limit=_MAX_PARTS))["items"]
    parts.sort(key=lambda each: each["heading"] != linked["heading"])
    sections = [
        (heading, "\n".join(each["text"] for each in run))
        for heading, run in groupby(parts, itemgetter("heading"))
    ]
    return await visit.show_mind("runbook", mind, title=linked["title"], sections=sections)
