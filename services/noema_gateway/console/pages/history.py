"""Snapshots, comparing and replay."""

from typing import Annotated

from fastapi import Query, Response

from noema_core.base.names import SLUG_PATTERN
from noema_core.base.values import Json
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import Cursor, Visiting
from noema_gateway.console.times import local
from noema_gateway.console.wording import origin_of
from noema_gateway.http.calls import M, Mind

_MAX_DIFFERENCES = 100

router = console_router()

# A mind's name, and perhaps the id of one of its snapshots.
Side = Annotated[
    str | None, Query(pattern=SLUG_PATTERN.removesuffix("$") + r"(\.[a-z0-9]{1,64})?$")
]


@router.get(f"{M}/snapshots", openapi_extra=open_to("read"))
async def snapshots(mind: Mind, visit: Visiting, before: Cursor = None) -> Response:
    window = await visit.api.latest(f"minds/{mind}/snapshots", before)
    others = await visit.api.items("minds", limit=1000)
    forks = [
        each
        for each in others
        if (of := each["origin"]) and (of["kind"], of["mind"]) == ("fork", mind)
    ]
    return await visit.show_mind("snapshots", mind, window=window, forks=forks)


@router.get(f"{M}/compare", openapi_extra=open_to("read"))
async def compare(mind: Mind, visit: Visiting, first: Side = None, second: Side = None) -> Response:
    snapshots = (await visit.api.latest(f"minds/{mind}/snapshots", limit=100)).items
    others = [each for each in await visit.api.items("minds", limit=1000) if each["mind"] != mind]
    sides = [
        _side(mind, "Now"),
        *(_snapshot_side(each) for each in snapshots),
        *(_side(each["mind"], each["mind"], origin_of(each)) for each in others),
    ]
    # Until the reader chooses: what has changed since the latest snapshot.
    usual = sides[1::-1] if snapshots else (sides * 2)[:2]
    by_value, result = {each["value"]: each for each in sides}, None
    one, other = (
        by_value.get(value, _side(value, value)) if value else side
        for value, side in zip((first, second), usual, strict=True)
    )
    if first and second:
        result = await visit.api.get(
            f"minds/{one['mind']}/compare/{other['mind']}",
            snapshot_id=one["snapshot_id"],
            other_snapshot_id=other["snapshot_id"],
            limit=_MAX_DIFFERENCES,
        )
    return await visit.show_mind(
        "compare", mind, sides=sides, first=one, second=other, result=result
    )


def _side(value: str, name: str, detail: str = "") -> Json:
    mind, _, snapshot_id = value.partition(".")
    label = f"{name} ({detail})" if detail else name
    return {"value": value, "mind": mind, "snapshot_id": snapshot_id, "name": name, "label": label}


def _snapshot_side(snapshot: Json) -> Json:
    value = f"{snapshot['mind']}.{snapshot['id']}"
    label, taken = snapshot["label"][:40], local(snapshot["created_at"], "%F %H:%M %Z")
    return _side(value, label, taken) if label else _side(value, f"Snapshot of {taken}")


@router.get(f"{M}/replay", openapi_extra=open_to("read"))
async def replay_page(mind: Mind, visit: Visiting) -> Response:
    window = await visit.api.latest(f"minds/{mind}/snapshots", limit=100)
    return await visit.show_mind("replay", mind, snapshots=window.items)


@router.post(f"{M}/replay", openapi_extra=open_to("operate"))
async def replay(mind: Mind, visit: Visiting) -> Response:
    result = await visit.api.post(f"minds/{mind}/replays", visit.fields("snapshot_id"))
    return visit.show("replayed", slug=mind, result=result)
