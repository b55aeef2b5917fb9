"""What a mind must do and must not: listing, adding, lifting and back-testing."""

from datetime import timedelta

from fastapi import Response
from pydantic import TypeAdapter

from noema_core.base.clock import wall_clock
from noema_core.base.errors import Refusal
from noema_core.base.names import derive_id
from noema_core.base.values import Duration, Json
from noema_core.domain.definition.commitments import Commitment
from noema_core.domain.definition.terms_wording import file_entry, in_words, read_terms
from noema_core.domain.definition.yaml_text import as_snippet
from noema_gateway.console.api import ListPage
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import Cursor, PageContext, RecordId, Visiting
from noema_gateway.console.pages.policy import pasted_yaml, show_backtest
from noema_gateway.http.calls import M, Mind
from noema_gateway.http.internal_api import filled

_DURATIONS = TypeAdapter[dict[str, timedelta]](dict[str, Duration])

router = console_router()


@router.get(f"{M}/commitments", openapi_extra=open_to("read"))
async def commitments(
    mind: Mind, visit: Visiting, ended: bool = False, before: Cursor = None
) -> Response:
    path = f"minds/{mind}/commitments"
    if ended:
        window = await visit.api.latest(path, before)
    else:
        window = ListPage([e async for e in visit.api.every(path, status="active")][::-1], None)
    return await visit.show_mind(
        "commitments",
        mind,
        commitments=[
            _shown(each) for each in window.items if ended != (each["status"] == "active")
        ],
        window=window,
        ended=ended,
        capabilities=await visit.api.items("capabilities"),
    )


def _shown(commitment: Json) -> Json:
    terms = read_terms(commitment["terms"])
    return commitment | {
        "words": in_words(terms),
        "yaml": as_snippet(file_entry(terms)),
        "is_hold": isinstance(terms, Commitment) and terms.polarity == "refrain",
    }


@router.post(f"{M}/commitments", openapi_extra=open_to("operate"))
async def add_commitment(mind: Mind, visit: Visiting) -> Response:
    written = await _pasted(visit) if "terms" in visit.form else _hold(visit)
    if visit.field("dry_run"):
        terms = read_terms(written)
        if not (isinstance(terms, Commitment) and terms.polarity == "refrain"):
            raise Refusal(422, "only a refrain changes what is allowed, and so can be back-tested")
        refrain = terms.model_dump(mode="json", include={"name", "match", "unless"})
        return await show_backtest(visit, mind, {"add_refrains": [refrain]})
    path = f"minds/{mind}/commitments"
    # The API would replace it, and so lift a hold on something else.
    if name := visit.field("name"):
        async for each in visit.api.every(path, status="active"):
            if each["name"] == name:
                raise Refusal(409, "name: a commitment in force has it; choose another")
    await visit.api.send_confirmed("POST", path, written)
    return visit.go(path)


def _hold(visit: PageContext) -> Json:
    if not (target := visit.field("target")):
        raise Refusal(422, "target: give a name, or * for everything")
    capability = visit.field("capability")
    actions = {"capabilities": [capability]} if capability else {"access": "write"}
    lasts = _DURATIONS.validate_python(filled(visit.fields("expires_in"))).get("expires_in")
    terms = {
        # If the form is sent twice, the second hold replaces the first.
        "name": visit.field("name") or f"hold-{derive_id(visit.field('form_id'), target)[:6]}",
        "polarity": "refrain",
        "match": {"targets": [target], **actions},
        "unless": visit.field("unless"),
        "expires_at": lasts and (wall_clock() + lasts).isoformat(timespec="seconds"),
    }
    return filled(terms)


async def _pasted(visit: PageContext) -> Json:
    """One entry, with or without the section around it."""
    written = await pasted_yaml(visit, "terms")
    if isinstance(written, dict) and written.keys() & {"commitments", "responsibilities"}:
        sections = (written.get(name) for name in ("commitments", "responsibilities"))
        written = [entry for each in sections if isinstance(each, list) for entry in each]
    match written:
        case [dict() as entry] | (dict() as entry):
            return entry
    raise Refusal(422, "terms: give one commitment at a time")


@router.post(f"{M}/commitments/{{id}}/revoke", openapi_extra=open_to("operate"))
async def lift_commitment(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    path = f"minds/{mind}/commitments"
    if visit.field("dry_run"):
        name = (await visit.api.get(f"{path}/{id}"))["name"]
        return await show_backtest(visit, mind, {"lift": [name]})
    await visit.api.send_confirmed("DELETE", f"{path}/{id}")
    return visit.go(path)
