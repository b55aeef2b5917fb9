"""What a mind proposes to do without asking, with its proof."""

from fastapi import Response

from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import Cursor, RecordId, Visiting
from noema_gateway.http.calls import M, Mind

router = console_router()


@router.get(f"{M}/proposals", openapi_extra=open_to("read"))
async def proposals(mind: Mind, visit: Visiting, before: Cursor = None) -> Response:
    window = await visit.api.latest(f"minds/{mind}/proposals", before)
    return await visit.show_mind("proposals", mind, window=window)


@router.get("/proposals/{mind}/{id}", openapi_extra=open_to("read"))
async def proposal(mind: Mind, id: RecordId, visit: Visiting, proof: bool = False) -> Response:
    """The proof is a replay of up to two minutes, so it is made only when it is asked for."""
    path = f"minds/{mind}/proposals/{id}"
    found = await visit.api.get(path)
    proved = await visit.api.get(f"{path}/proof") if proof and found["status"] == "open" else None
    return visit.show("proposal", proposal=found, proof=proved)
