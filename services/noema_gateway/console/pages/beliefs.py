"""The list of beliefs, and each belief's evidence, score and history."""

from contextlib import suppress
from datetime import datetime
from operator import itemgetter
from typing import get_args
from urllib.parse import quote

from fastapi import Response

from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_core.events.beliefs import LOW_TRUST_FAMILY, BeliefStatus
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import Cursor, PageContext, RecordId, Visiting
from noema_gateway.http.calls import M, Mind

_MAX_PLOTTED = 100
_MAX_QUOTED = 40

router = console_router()


@router.get(f"{M}/beliefs", openapi_extra=open_to("read"))
async def beliefs(
    mind: Mind, visit: Visiting, subject: str = "", status: str = "", before: Cursor = None
) -> Response:
    filters: Json = {"subject": subject.strip(), "status": status}
    path = f"minds/{mind}/beliefs"
    window = await visit.api.latest(path, before, about=filters["subject"], status=status)
    statuses = get_args(BeliefStatus)[::-1]
    return await visit.show_mind("beliefs", mind, window=window, statuses=statuses, **filters)


@router.get(f"{M}/beliefs/{{id}}", openapi_extra=open_to("read"))
async def belief(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    held = await visit.api.get(f"minds/{mind}/beliefs/{id}")
    versions = await visit.api.latest(
        f"minds/{mind}/belief-versions", limit=_MAX_PLOTTED, belief=id
    )
    rivals = [await visit.api.get(f"minds/{mind}/beliefs/{each}") for each in held["rivals"]]
    replaced = await visit.api.items(
        f"minds/{mind}/beliefs", subject=held["subject"], status="superseded", superseded_by=id
    )
    for piece in sorted(held["evidence"], key=itemgetter("at"))[-_MAX_QUOTED:]:
        piece["words"], corrector = await _words(visit, mind, piece)
        if corrector:
            held["family_names"].setdefault(piece["family"], corrector)
    return await visit.show_mind(
        "belief",
        mind,
        belief=held,
        rivals=rivals,
        replaced=replaced,
        sides={side: _families(held, side) for side in ("for", "against")},
        points=_points(versions.items[::-1]),
    )


async def _words(visit: PageContext, mind: str, piece: Json) -> tuple[str, str | None]:
    """What was said, or a correction's note, or else what happened; and who corrected it."""
    # Some evidence, such as the service graph's, is no event.
    with suppress(Refusal):
        id = piece["observation_id"] or piece["source_id"]
        event = await visit.api.get(f"minds/{mind}/events/{quote(id, safe='')}")
        payload = event["payload"]
        said = payload.get("text") or payload.get("note")
        if payload.get("excerpt"):
            # A document is long, so quote the statement that was read in it.
            event = await visit.api.get(f"minds/{mind}/events/{quote(piece['source_id'], safe='')}")
            said = None
        corrector = payload["by"]["name"] if piece["derivation"] == "operator" else None
        return said or event["summary"], corrector
    return "", None


def _families(belief: Json, side: str) -> list[Json]:
    """Evidence by source family, strongest first. Evidence in no scored family comes last."""
    values: dict[str, float] = belief["breakdown"][f"families_{side}"]
    names = belief["family_names"] | {LOW_TRUST_FAMILY: "All low-trust sources"}
    pieces: dict[str | None, list[Json]] = {
        id: [] for id in sorted(values, key=lambda id: -values[id])
    }
    for piece in belief["evidence"]:
        if piece["direction"] == side:
            family = next((id for id in (piece["family"], piece["via"]) if id in values), None)
            who = {"who": names.get(piece["family"]), "relayed_by": names.get(piece["via"])}
            pieces.setdefault(family, []).append(piece | who)
    return [
        {"id": id, "name": names.get(id), "value": values.get(id or ""), "pieces": held}
        for id, held in pieces.items()
    ]


def _points(versions: list[Json]) -> list[Json]:
    """Adds `x` to each version: its time, scaled from 0 for the first to 1 for the last."""
    times = [datetime.fromisoformat(each["updated_at"]).timestamp() for each in versions]
    span = max(times, default=0) - min(times, default=0)
    return [
        each | {"x": (at - min(times)) / span if span else 0}
        for each, at in zip(versions, times, strict=True)
    ]
