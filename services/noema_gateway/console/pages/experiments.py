"""Offers a starting point for an experiment's file, and shows a results file.

Only the command line runs experiments: they need every service's decider, which the gateway lacks.
"""

from typing import Literal

from fastapi import Response
from pydantic import BaseModel, Field, ValidationError

from noema_core.base.errors import Refusal, explain
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.definition.mind_file import MindFile
from noema_core.domain.definition.yaml_text import as_snippet
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import Visiting
from noema_gateway.console.starter_experiment import alert_duties, starter
from noema_gateway.http.calls import M, Mind
from noema_gateway.limits import KIB

router = console_router()


class _Check(BaseModel):
    expected: str
    found: int
    passed: bool


class _Variant(BaseModel):
    variant: str
    counts: dict[str, dict[str, int]]
    checks: list[_Check]
    quarantined: dict[str, str]
    unscripted_calls: dict[str, int]


class _Results(BaseModel):
    """The parts of a results file that are shown."""

    format: Literal["noema-results"]
    experiment: str
    mind: str
    lasts: str
    variants: list[_Variant] = Field(max_length=10)


@router.get(f"{M}/experiments", openapi_extra=open_to("read"))
async def experiments(mind: Mind, visit: Visiting) -> Response:
    api, path = visit.api, f"minds/{mind}"
    held, text = await api.get(path), None
    file = MindFile.model_validate(held, extra="ignore")
    for snapshot in (await api.latest(f"{path}/snapshots", limit=1)).items:
        # The experiment runs the snapshot's definition, and is written for today's.
        if not await api.items(f"{path}/events", type="mind_configured", after=snapshot["seq"]):
            offered = {
                e["name"]: Capability.model_validate(e) for e in await api.items("capabilities")
            }
            text = as_snippet(starter(file, snapshot["id"], offered))
    return visit.show("experiments", mind=held, starter=text, is_on_call=bool(alert_duties(file)))


@router.post(f"{M}/experiments", openapi_extra=open_to("read", 2 * KIB * KIB))
async def show_results(visit: Visiting) -> Response:
    try:
        results = _Results.model_validate_json(visit.field("results"))
    except ValidationError as error:
        cause = explain(error.errors())
        raise Refusal(422, f"the file does not hold an experiment's results: {cause}") from None
    counted = {
        (records, label)
        for variant in results.variants
        for records, counts in variant.counts.items()
        for label in counts
    }
    rows = [
        (records, label, [each.counts.get(records, {}).get(label, 0) for each in results.variants])
        for records, label in sorted(counted)
    ]
    return visit.show("results", results=results, rows=rows)
