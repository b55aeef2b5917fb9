"""A mind's rules: listing, adding, removing and back-testing them."""

import asyncio

from fastapi import Response

from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_core.domain.authority.policy import Rule
from noema_core.domain.definition.yaml_text import as_snippet, documents, errors_located
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import PageContext, RecordId, Visiting
from noema_gateway.http.calls import M, Mind
from noema_gateway.http.internal_api import filled

_SECTIONS = ("policies", "global_policies")

router = console_router()


@router.get(f"{M}/policy", openapi_extra=open_to("read"))
async def policy(mind: Mind, visit: Visiting, after: str = "") -> Response:
    path = f"minds/{mind}"
    rules = await visit.api.items(f"{path}/policies", in_force=True)
    # A global rule may name this mind too.
    shared = {each["id"] for each in await visit.api.items("policies")}
    own = [each for each in rules if each["origin"] == "file" and each["id"] not in shared]
    in_the_file = {"policies": [_as_written(each, is_global=False) for each in own]}
    # Writing a thousand rules as YAML takes seconds, in which alerts must still be taken.
    return await visit.show_mind(
        "policy",
        mind,
        rules=await asyncio.to_thread(lambda: [_shown(e, e["id"] in shared) for e in rules]),
        proposal=await asyncio.to_thread(as_snippet, in_the_file),
        matrix=await visit.api.get(f"{path}/permissions", after=after),
        capabilities={each["name"]: each for each in await visit.api.items("capabilities")},
        grants=await visit.api.items(f"{path}/grants", status="active", limit=1000),
    )


def _as_written(listed: Json, is_global: bool) -> Json:
    rule = Rule.model_validate(listed, extra="ignore")
    left_out = set() if is_global else {"mind"}
    terms = rule.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
    return {
        name: terms[name] for name in ("effect", "capability", "target") if name in terms
    } | terms


def _shown(listed: Json, is_global: bool) -> Json:
    section = _SECTIONS[is_global]
    yaml = as_snippet({section: [_as_written(listed, is_global)]})
    return listed | {"is_global": is_global, "yaml": yaml}


@router.post(f"{M}/policies", openapi_extra=open_to("operate"))
async def add_rule(mind: Mind, visit: Visiting) -> Response:
    rule = filled(visit.fields("effect", "capability", "target", "hours", "final"))
    rule["days"] = visit.field("days").split()
    if rule["days"] or "hours" in rule:
        rule |= filled(visit.fields("timezone"))
    # So that a mistake is named by its field, and not as an item of the back-test's list.
    Rule.model_validate(rule)
    for_all = bool(visit.field("for_all"))
    if visit.field("dry_run"):
        return await show_backtest(visit, mind, {"add_global" if for_all else "add": [rule]})
    await visit.api.send_confirmed("POST", _policies(mind, for_all), rule)
    return visit.go(f"minds/{mind}/policy")


@router.post(f"{M}/policies/{{id}}/revoke", openapi_extra=open_to("operate"))
async def remove_rule(mind: Mind, id: RecordId, visit: Visiting) -> Response:
    for_all = bool(visit.field("for_all"))
    if visit.field("dry_run"):
        return await show_backtest(visit, mind, {"revoke_global" if for_all else "revoke": [id]})
    await visit.api.send_confirmed("DELETE", f"{_policies(mind, for_all)}/{id}")
    return visit.go(f"minds/{mind}/policy")


def _policies(mind: str, for_all: bool) -> str:
    return "policies" if for_all else f"minds/{mind}/policies"


@router.post(f"{M}/policy/backtest", openapi_extra=open_to("read"))
async def backtest(mind: Mind, visit: Visiting) -> Response:
    """It takes a mind file, or only its sections of rules, or only a list of rules."""
    written = await pasted_yaml(visit, "policies")
    if isinstance(written, list):
        written = {"policies": written}
    sections = written if isinstance(written, dict) else {}
    if not (proposed := {name: sections[name] or [] for name in _SECTIONS if name in sections}):
        raise Refusal(422, "policies: give a list of rules, or a mind file that has `policies`")
    return await show_backtest(visit, mind, proposed)


async def pasted_yaml(visit: PageContext, field: str) -> object:
    # Line numbers in a message count from the first line of the box.
    text = visit.form.get(field, "").encode()
    with errors_located(field):
        found = await asyncio.to_thread(lambda: list(documents(text, "the text")))
        if len(found) != 1:
            raise ValueError("give one YAML document")
    return found[0]


async def show_backtest(visit: PageContext, mind: str, change: Json) -> Response:
    result = await visit.api.post(f"minds/{mind}/policies/backtest", change)
    is_global = any("global" in name for name in change)
    return visit.show("backtest", result=result, is_global=is_global)
