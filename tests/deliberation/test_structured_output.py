"""What a model is asked for, and what a mind makes of its JSON."""

import json
from enum import StrEnum

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel

from noema_cognition.decider.deliberation import schemas, tasks
from noema_cognition.decider.deliberation.proposals import UnusableAnswer, parse_plan
from noema_core.domain.authority.capabilities import Cluster
from noema_core.events.deliberation import ModelCalled
from noema_core.events.goals import GoalRequested, GoalTerms
from noema_executor.capabilities.http import FETCH, POST
from noema_executor.capabilities.logs import LOGS
from noema_executor.capabilities.metrics import METRICS
from noema_executor.capabilities.services import RESTART, STATUS, located
from noema_executor.fixes.capabilities import kubernetes_capabilities
from noesis.providers import ModelRequest, ModelResponse, messages_api
from tests.support.messages_api import state_tag
from tests.support.minds import OPERATOR, WORKER
from tests.support.models import USAGE, citing, ids_in, plan, with_a_model

QUESTION = "Is checkout down?"


def schema_in(request):
    return request.body["output_config"]["format"]["schema"]


def parts_of(schema):
    yield schema
    items = [schema["items"]] if "items" in schema else []
    for inner in (*schema.get("properties", {}).values(), *items, *schema.get("anyOf", ())):
        yield from parts_of(inner)


def step(capability, **parameters):
    return {"capability": capability, "parameters": parameters}


async def knowing(minds, **models):
    await minds.configure(models={"respond": "any"} | models)
    await minds.state("checkout", "is", "down")


@with_a_model
async def test_a_reply_can_cite_only_the_records_that_it_is_shown(minds, model):
    await knowing(minds)
    model.script(citing("It is."))
    await minds.say(QUESTION)

    [request] = model.requests
    assert set(schema_in(request)["properties"]["cites"]["items"]["enum"]) == set(ids_in(request))
    assert len(request.prompt) < 1500, "a small model must be able to read it"


@with_a_model
async def test_a_plan_can_name_only_the_offered_capabilities_and_the_maps_services(minds, model):
    models = {"plan": "any", "capabilities": ["service.restart"]}
    await minds.configure(models=models, dependencies={WORKER: ["atlas-db"], "shop": ["cache"]})
    model.otherwise = plan(step("service.status", service=WORKER))
    await minds.tell(
        GoalRequested(terms=GoalTerms(title=f"Mend {WORKER}.", priority=0.9), by=OPERATOR)
    )

    allows = Draft202012Validator(schema_in(model.requests[0])["properties"]["steps"]).is_valid
    assert allows([step("service.restart", service="atlas-db")])
    assert not allows([step("service.restart", service="shop")])
    assert not allows([step("service.restart", service=WORKER) | {"approved": True}])
    assert not allows([step("service.status", service=WORKER)])
    assert "service.status is unknown" in model.requests[1].prompt, "for a server that ignores it"
    assert await minds.items("executions") == []


@with_a_model
async def test_a_false_remark_is_left_out_of_a_plan_whose_steps_are_sound(minds, model):
    await minds.configure(models={"plan": "any"})
    model.script(plan(step("service.restart", service=WORKER), conclusion="I restarted it."))
    await minds.tell(GoalRequested(terms=GoalTerms(title="Mend it", priority=0.9), by=OPERATOR))

    assert await minds.statuses("approvals") == ["pending"]
    assert "I restarted" not in str([await minds.items(each) for each in ("plans", "intentions")])
    assert len(await minds.items("warnings", check="action_claim_without_record")) == 1


def test_every_built_in_capability_fits_the_limits_of_hosted_providers():
    cluster = Cluster(name="prod", namespace="shop")
    on_it = [located(each, cluster) for each in (STATUS, RESTART, LOGS)]
    offered = [*on_it, *kubernetes_capabilities(cluster), POST, FETCH, METRICS]
    schema = schemas.record(steps=schemas.steps(offered, [f"app-{n}" for n in range(30)]))
    request = ModelRequest("m", [], "Plan.", 64, schema)

    parts = list(parts_of(messages_api.body_of(request)["output_config"]["format"]["schema"]))
    # Anthropic's limit on unions, and Azure's on properties.
    assert sum("anyOf" in part for part in parts) <= 16
    assert sum(len(part.get("properties", ())) for part in parts) <= 100
    for part in parts:
        usual = {"type", "enum", "items", "properties", "required", "additionalProperties"}
        assert part.keys() <= usual | {"description"} or part.keys() == {"anyOf"}
        assert list(part.get("properties", ())) == part.get("required", [])


def test_unused_parameters_are_dropped_and_free_json_is_decoded():
    offered = {each.name: each for each in (LOGS, POST)}
    steps = [
        step("logs.query", service="db", since="", limit=None),
        step("http.post", url="https://example.com/", json='{"ids": [1]}'),
    ]
    for allowed in steps, [step("logs.query", service="db")]:
        Draft202012Validator(schemas.steps([LOGS, POST])).validate(allowed)

    parsed = parse_plan(json.dumps({"steps": steps}), offered).steps

    assert parsed[0].parameters == {"service": "db"}
    assert parsed[1].parameters["json"] == {"ids": [1]}
    with pytest.raises(UnusableAnswer):
        parse_plan(json.dumps({"steps": [step("logs.query", service="")]}), offered)


@pytest.mark.parametrize(
    "theirs",
    [
        {},
        {
            "$ref": "#",
            "anyOf": [True, {"$ref": "#/$defs/a"}],
            "$defs": {"a": {"$ref": "#"}},
        },
        {"properties": {"a": {"anyOf": [True, {"type": "null"}]}, "b": {"items": False}}},
        {"properties": {"a": True, "b": {"$ref": "#/$defs/b"}, "c": {"type": ["string", "null"]}}},
    ],
)
def test_any_third_partys_parameters_give_a_valid_schema(theirs):
    Draft202012Validator.check_schema(schemas.steps([METRICS.taking(theirs)]))
    assert tasks.capability_lines([METRICS.taking(theirs)]).startswith("metrics.query(")


class Urgency(StrEnum):
    LOW = "low"
    HIGH = "high"


class Label(BaseModel):
    colour: str


class Ticket(BaseModel):
    service: int
    urgency: Urgency
    reference: str | None = None
    lowest: Urgency | None = None
    labels: list[Label] | None = None


@pytest.mark.parametrize(
    "rooted",
    [lambda it: it, lambda it: {"allOf": [it]}, lambda it: {"$ref": "#/$defs/Ticket"}],
    ids=["plain", "allOf", "ref"],
)
def test_a_tool_that_a_library_described_can_be_called_in_full(rooted):
    theirs = Ticket.model_json_schema()
    named = theirs.pop("$defs") | {"Ticket": theirs}
    tool = METRICS.taking(rooted(theirs) | {"$defs": named}).but(target_rule=None)
    given = {"service": 7, "urgency": "low", "reference": "123"}
    steps = [step(tool.name, **given, lowest="", labels='[{"colour": "red"}]')]

    allows = Draft202012Validator(schemas.steps([tool], ["checkout"])).is_valid
    [parsed] = parse_plan(json.dumps({"steps": steps}), {tool.name: tool}).steps

    assert allows(steps)
    assert not allows([step(tool.name, **given | {"urgency": "whenever"})])
    assert parsed.parameters == given | {"labels": [{"colour": "red"}]}
    assert all(each in tasks.capability_lines([tool]) for each in ("lowest?: low|high", "colour"))


@with_a_model
async def test_a_plan_with_a_remark_around_it_is_taken_at_once_and_with_no_warning(minds, model):
    await minds.configure(models={"plan": "any"})
    said = {"steps": [step("service.restart", service=WORKER)], "confidence": 0.95}
    model.otherwise = f"Here is my plan:\n```json\n{json.dumps(said)}\n```\nGood luck."
    await minds.tell(GoalRequested(terms=GoalTerms(title="Mend it", priority=0.9), by=OPERATOR))

    assert (await minds.statuses("approvals"), len(model.requests)) == (["pending"], 1)
    assert await minds.items("warnings", check="model_overstepped") == []


@pytest.mark.parametrize(
    ("text", "used"),
    [
        ('```json\n{"text": "It is.", "cites": ["ID"], "confidence": "90%"}\n```', True),
        ('Sure: {"text": "It is.", "cites": ["ID"], "confidence": 0.9} Is that all?', True),
        (f"It is. [ID]\n{state_tag()}", True),
        ('Sure: {"text": "It is.", "cites": ["ID"]', False),
        ('{"text": ["It is."], "cites": "ID"}', False),
        ('{"text": "It is.", "cites": [null, {"id": 1}]}', False),
    ],
)
@with_a_model
async def test_a_server_that_ignores_the_schema_never_gets_json_sent_to_a_person(
    minds, model, text, used
):
    await knowing(minds, max_depth=0)
    model.otherwise = text.replace("ID", (await minds.only("beliefs"))["id"])

    reply = await minds.say(QUESTION)

    assert reply["text"].startswith("It is.\n" if used else "I believe")


@with_a_model
async def test_a_pass_that_runs_out_while_thinking_gets_more_room_and_not_for_ever(minds, model):
    await knowing(minds, respond="claude-opus-5-6")
    model.otherwise = ModelResponse("", "max_tokens", USAGE, thought=True)

    assert "spent its tokens on thinking" in (await minds.say(QUESTION))["text"]
    assert [each.body["max_tokens"] for each in model.requests] == [2048, 8192, 16_384]

    model.script(model.otherwise, citing("It is."))
    assert (await minds.say(QUESTION))["worded_by"] == "claude-opus-5-6"


@with_a_model
async def test_more_room_is_given_only_within_the_budget(minds, model):
    await knowing(minds, daily_tokens=9000)
    model.otherwise = ModelResponse("", "max_tokens", USAGE, thought=True)
    assert ((await minds.say(QUESTION))["worded_by"], len(model.requests)) == (None, 1)


@with_a_model
async def test_effort_is_low_by_default_only_where_a_model_thinks_unasked(minds, model):
    model.otherwise = citing("It is.")
    thinkers = ["claude-opus-5", "aws/eu.anthropic.claude-sonnet-5-5"]
    others = ["claude-haiku-4-5-20251001", "claude-3-5-sonnet", "claude-opus-4-8", "local/qwen"]
    for models in [*({"respond": each} for each in thinkers + others), {"effort": "high"}]:
        await knowing(minds, **models)
        await minds.say(QUESTION)

    efforts = [each.body["output_config"].get("effort") for each in model.requests]
    assert efforts == ["low"] * 2 + [None] * 4 + ["high"]


@with_a_model
async def test_a_full_context_is_cut_short_and_not_asked_again(minds, model):
    await knowing(minds)
    model.otherwise = lambda request: ModelResponse(
        citing("It is.")(request), "model_context_window_exceeded", USAGE
    )
    assert "do not fit the model's context" in (await minds.say(QUESTION))["text"]
    assert len(model.requests) == 1


@with_a_model
async def test_a_server_that_counts_no_tokens_is_charged_the_most(minds, model):
    await knowing(minds)
    model.script(lambda request: ModelResponse(citing("It is.")(request), "end_turn"))
    await minds.say(QUESTION)
    [call] = await minds.payloads(ModelCalled)
    assert (call.outcome, call.usage.output_tokens) == ("answered", 2048)
