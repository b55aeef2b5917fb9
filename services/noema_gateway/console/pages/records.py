"""Memories, predictions, and the lists that differ only in how a row is rendered."""

from fastapi import Response

from noema_gateway.console.api import ListPage
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import Cursor, Visiting
from noema_gateway.http.calls import M, Mind

# Each list's statuses, for its filter. `rows.html` has a macro for each list.
_LISTS = {
    "wants": "active satisfied closed expired",
    "want-conflicts": "",
    "intentions": "proposed active blocked suspended fulfilled abandoned superseded",
    "plans": "active completed superseded abandoned",
    "approvals": "pending approved denied expired withdrawn",
    "executions": "started executed failed outcome_unknown",
    "predictions": "open confirmed refuted expired",
}
_MAX_RUNBOOK_SECTIONS = 200
_MAX_FOUND = 30

router = console_router()


def _add(name: str, statuses: list[str]) -> None:
    @router.get(f"{M}/{name}", openapi_extra=open_to("read"))
    async def listed(
        mind: Mind, visit: Visiting, status: str = "", before: Cursor = None
    ) -> Response:
        window = await visit.api.latest(f"minds/{mind}/{name}", before, status=status)
        shown = {"name": name, "window": window, "status": status, "statuses": statuses}
        if name != "predictions":
            return await visit.show_mind("records", mind, **shown)
        calibration = await visit.api.get(f"minds/{mind}/calibration")
        return await visit.show_mind("predictions", mind, calibration=calibration, **shown)


for _name, _statuses in _LISTS.items():
    _add(_name, _statuses.split())


@router.get(f"{M}/memories", openapi_extra=open_to("read"))
async def memories(mind: Mind, visit: Visiting, q: str = "", before: Cursor = None) -> Response:
    path, q = f"minds/{mind}/memories", q.strip()
    if q:
        window = ListPage(await visit.api.items(path, q=q, limit=_MAX_FOUND), None)
    else:
        window = await visit.api.latest(path, before)
    sections = await visit.api.items(f"minds/{mind}/runbook-sections", limit=_MAX_RUNBOOK_SECTIONS)
    runbooks = {each["alert"]: each for each in reversed(sections)}.values()
    return await visit.show_mind("memories", mind, window=window, q=q, runbooks=list(runbooks))
