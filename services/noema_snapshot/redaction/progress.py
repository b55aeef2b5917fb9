"""How far a round has spread: who has yet to drop the erased text."""

from typing import Any

from noema_core.hosting.queries import Asked, Page, View
from noema_core.loop.loop import Loop
from noema_core.loop.store import Selection
from noema_core.values import Json
from noema_snapshot.decider.state import Round, round_id
from noema_snapshot.kin import family_of


async def rounds_in_family(
    loop: Loop[Any], mind: str, redaction_id: str, round: int
) -> dict[str, Round | None]:
    """By mind, eldest first. None for one that this service has not seen being told."""
    family = list(await family_of(loop, mind))
    ids = [round_id(redaction_id, round)]
    rows = await loop.model.select(Selection("round", family, ids, limit=len(family)))
    return dict.fromkeys(family) | {row.mind: Round.model_validate_json(row.body) for row in rows}


class Redactions(View):
    """One that is running says which services it waits for, and in which minds."""

    async def page(self, asked: Asked, page: Page) -> Json:
        found = await super().page(asked, page)
        for item in (each for each in found["items"] if each["status"] == "running"):
            item.update(await _awaited(asked.loop, item))
        return found


async def _awaited(loop: Loop[Any], redaction: Json) -> Json:
    mind, round = redaction["mind"], len(redaction["hashes"])
    rounds = await rounds_in_family(loop, mind, redaction["id"], round) if round else {mind: None}
    services = {name: each.waiting_for if each else ("snapshot",) for name, each in rounds.items()}
    return {
        "waiting_for": sorted({service for some in services.values() for service in some}),
        "waiting_in": [name for name, some in services.items() if some],
    }
