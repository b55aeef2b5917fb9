"""Any record: what it rests on, what came of it, and its own fields."""

from fastapi import Response

from noema_gateway.calls import M, Mind
from noema_gateway.console.graph import laid_out
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.visits import RecordId, Visiting

# The API's chain for one of these stops at it. Its intention's goes on to the outcome.
_PART_OF_AN_INTENTION = ("plan", "step", "approval", "authorisation", "execution", "prediction")
# The lists that hold such a record as it is now. Any other is shown as the event that it was.
_LISTS = {
    kind: f"{kind}s"
    for kind in ("approval", "commitment", "execution", "incident", "intention", "plan", "want")
}

router = console_router()


@router.get(f"{M}/why/{{id}}", openapi_extra=open_to("read"))
async def why(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    path = f"minds/{mind}"
    answer = await visit.api.get(f"{path}/why/{id}")
    subject, links = answer["chain"][0], answer["chain"]
    intention = next((link for link in links if link["kind"] == "intention"), None)
    if intention and subject["kind"] in _PART_OF_AN_INTENTION:
        links += (await visit.api.get(f"{path}/why/{intention['id']}"))["chain"]
    if id == subject["id"] and subject["kind"] in _LISTS:
        fields = await visit.api.get(f"{path}/{_LISTS[subject['kind']]}/{id}")
    else:
        fields = (await visit.api.get(f"{path}/events/{id}"))["payload"]
    return await visit.show_mind(
        "why",
        mind,
        subject=subject,
        graph=laid_out(list({link["id"]: link for link in links}.values())),
        not_recorded=answer["not_recorded"],
        fields={name: value for name, value in fields.items() if value not in (None, "", [], {})},
    )
