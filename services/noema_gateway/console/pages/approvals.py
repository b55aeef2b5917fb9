"""An approval's page, and people's answers to one or to several that are alike."""

import asyncio
from contextlib import suppress

from fastapi import Response
from pydantic import TypeAdapter

from noema_core import briefing
from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.names import derive_id
from noema_core.base.values import Json
from noema_gateway.console.api import ConsoleApi
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.optional import OptionalParts
from noema_gateway.console.outcomes import Outcome, execution_of
from noema_gateway.console.overrides import go_unless_overridden
from noema_gateway.console.page_context import PageContext, RecordId, Visiting, unchanged
from noema_gateway.console.times import tick
from noema_gateway.http.calls import Mind
from noema_gateway.http.refused_answers import record_refused_answer
from noema_gateway.ingest.bodies import parse_json
from noema_gateway.routes.grants import NewGrant

_MAX_EVIDENCE = 3
_TICKED = "hash."
_BY_ID = TypeAdapter(dict[RecordId, str])

router = console_router()


async def _evidence(api: ConsoleApi, approval: Json) -> list[Json]:
    """The first few records that it cites, and the nearest that those rest on."""

    async def chain(id: str) -> list[Json]:
        with suppress(Refusal):
            return list((await api.get(f"minds/{approval['mind']}/why/{id}"))["chain"][:2])
        return []

    chains = await asyncio.gather(*map(chain, approval["evidence"][:_MAX_EVIDENCE]))
    return [*{link["id"]: link for each in chains for link in each}.values()]


async def _outcome(api: ConsoleApi, approval: Json, parts: OptionalParts) -> Outcome:
    mind, request_id = approval["mind"], approval["request_id"]
    found = Outcome(mind, "", approval=approval)
    if approval["status"] == "approved":
        ran = execution_of(api, mind, request_id, approval["ended_at"])
        found.execution = await parts.read("the result", ran)
    if approval["status"] == "approved" and approval["facts"]:
        path = f"minds/{mind}/incidents/{approval['facts']['incident_id']}"
        attempts = (await parts.read("the incident", api.get(path)) or {}).get("attempts", [])
        found.attempt = next((e for e in attempts if e["request_id"] == request_id), None)
    return found


@router.get("/approvals/{mind}/{id}", openapi_extra=open_to("read"))
async def approval_page(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    """Notices link here."""
    path = f"minds/{mind}/approvals/{id}"
    approval = await visit.api.get(path)
    parts = OptionalParts(visit)
    outcome = await _outcome(visit.api, approval, parts)
    if visit.has_seen(vars(outcome), tick()):
        return unchanged()
    alike = 0
    if approval["status"] == "pending":
        found = await visit.api.get(f"{path}/alike")
        alike = sum(each["id"] != id for each in found["items"]) + found["more"]
    evidence = await parts.read("the evidence", _evidence(visit.api, approval))
    return visit.show(
        "approval", approval=approval, outcome=outcome, alike=alike, evidence=evidence
    )


@router.get("/approvals/{mind}/{id}/alike", openapi_extra=open_to("read"))
async def alike_page(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    """It is not live, so that nothing joins the list after it has been read."""
    found = await visit.api.get(f"minds/{mind}/approvals/{id}/alike")
    items = models.AlikeApprovals.model_validate(found).items
    ticked = {each.id for each in items if briefing.can_be_decided_with(each, items[0])}
    return visit.show("alike", alike=found["items"], ticked=ticked, more=found["more"])


async def _record_refusal(visit: PageContext, refusal: Refusal) -> None:
    """Records an answer that the console itself refuses. The API records those that it refuses."""
    assert visit.credential
    mind, id = visit.request.path_params["mind"], visit.request.path_params["id"]
    answer = "deny" if visit.field("choice") == "deny" else "approve"
    await record_refused_answer(visit.gateway, visit.credential, mind, id, answer, refusal)


@router.post(
    "/approvals/{mind}/{id}", openapi_extra=open_to("operate") | {"on_refusal": _record_refusal}
)
async def decide(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    path, choice = f"minds/{mind}/approvals/{id}", visit.field("choice")
    if choice not in ("approve", "deny", "change", "grant"):
        raise Refusal(422, "choice: it must be approve, deny, change or grant")
    answer = visit.fields("parameters_hash", "note")
    onward = visit.field("back") if visit.field("stay") else f"approvals/{mind}/{id}"
    unedited = visit.field("unedited")
    edited = unedited and unedited != derive_id(visit.field("parameters"))
    if edited and choice in ("approve", "grant"):
        raise Refusal(
            409,
            "you have changed the parameters, so nothing was approved; press “Run with these "
            "instead”, or reload the page to undo the change",
        )
    if choice == "change":
        answer["parameters"] = parse_json(visit.field("parameters").encode(), lenient=False)
        if not isinstance(answer["parameters"], dict):
            raise Refusal(422, "parameters: they must be a JSON object")
    # Checked first, so that a bad grant approves nothing.
    grant = _grant_like(await visit.api.get(path), visit) if choice == "grant" else None
    await visit.api.send_confirmed(
        "POST", f"{path}/{'deny' if choice == 'deny' else 'approve'}", answer
    )
    if grant:
        try:
            made = await visit.api.send_confirmed(
                "POST", f"minds/{mind}/grants", grant.model_dump(mode="json")
            )
        except Refusal as refusal:
            detail = f"the action is approved, but as for the grant, {refusal.detail}"
            raise Refusal(refusal.status, detail) from None
        return go_unless_overridden(visit, made, "It is approved and granted.", onward)
    return visit.go(onward)


@router.post(
    "/approvals/{mind}/{id}/alike",
    openapi_extra=open_to("operate") | {"on_refusal": _record_refusal},
)
async def decide_alike(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    """Each ticked box carries the hash that its row showed. One refusal stops no other answer."""
    if (choice := visit.field("choice")) not in ("approve", "deny"):
        raise Refusal(422, "choice: it must be approve or deny")
    boxes = {n.removeprefix(_TICKED): v for n, v in visit.form.items() if n.startswith(_TICKED)}
    if not (ticked := _BY_ID.validate_python(boxes)):
        raise Refusal(422, "none is ticked, so nothing was decided")
    decided, refused = 0, []
    for each, shown_hash in ticked.items():
        answer = {"parameters_hash": shown_hash, "note": visit.field("note")}
        try:
            await visit.api.send_confirmed(
                "POST", f"minds/{mind}/approvals/{each}/{choice}", answer
            )
        except Refusal as refusal:
            refused.append(refusal)
            # The rest would each wait as long for a service that is away.
            if refusal.status != 409:
                break
        else:
            decided += 1
    if refused:
        reasons = "; ".join(dict.fromkeys(each.detail for each in refused))
        raise Refusal(409, f"{decided} of {len(ticked)} were decided. As for the rest, {reasons}")
    return visit.go("")


def _grant_like(approval: Json, visit: PageContext) -> NewGrant:
    if set(approval["target"]) & set("*?["):
        raise Refusal(422, "a grant would read this target as a pattern; give one under Policy")
    return NewGrant(
        capability=approval["capability"],
        target=approval["target"] or "*",
        expires_in=visit.field("expires_in"),
        count=visit.field("count") or None,
    )
