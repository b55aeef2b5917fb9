"""The JSON schema of each purpose's answer, which lets a model name only what exists.

Hosted providers make a model give every field, so an optional parameter may also be "" or null.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from noema_core.base.values import Json
from noema_core.domain.authority.capabilities import SERVICE_PATTERN, Capability
from noema_core.events.deliberation import DeliberationBegan, Line, Purpose
from noema_core.events.model_investigations import MAX_READS_A_ROUND

MAX_TEXT_CHARS = 1000
MAX_CLAIMS = 5
NO_CAUSE = "unknown"
_MAX_STEPS, MAX_CITES = 5, 5
_MAX_PARAMETER_CHARS = 500
_SIMPLE = ("string", "integer", "number", "boolean")
_CONFIDENCE = {"type": "number", "enum": [0.2, 0.4, 0.6, 0.8, 0.95]}


def record(**fields: Json) -> Json:
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def text(max_chars: int, min_chars: int = 0) -> Json:
    return {"type": "string", "minLength": min_chars, "maxLength": max_chars}


def one_of(values: Iterable[str]) -> Json:
    return {"type": "string", "enum": list(dict.fromkeys(values))}


def _list_of(item: Json, most: int, least: int = 0) -> Json:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def citations(lines: Sequence[Line]) -> Json:
    if ids := dict.fromkeys(cited.id for line in lines for cited in line.shown_cites):
        return _list_of(one_of(ids), min(len(ids), MAX_CITES), 1)
    return _list_of(text(0), 0)


def steps(capabilities: Sequence[Capability], services: Sequence[str] = ()) -> Json:
    """With `services`, no other service can be named."""
    # Capabilities with the same parameters share an alternative, which keeps the schema small.
    alike: dict[str, list[str]] = {}
    for each in capabilities:
        alike.setdefault(json.dumps(_parameters(each, services)), []).append(each.name)
    choices = [record(capability=one_of(v), parameters=json.loads(k)) for k, v in alike.items()]
    # A small model repeats itself for as long as it may.
    most = min(len(capabilities), _MAX_STEPS)
    return _list_of({"anyOf": choices} if choices else text(0), most)


def declared(capability: Capability) -> dict[str, tuple[Json, bool]]:
    """Each parameter's schema, and whether it is required. A third party may have written them."""
    root = capability.parameters_schema
    whole, found = _resolved(root, root), dict[str, tuple[Json, bool]]()
    always = [whole, *(_resolved(each, root) for each in whole.get("allOf", ()))]
    either = [_resolved(each, root) for each in (*whole.get("anyOf", ()), *whole.get("oneOf", ()))]
    needed = {name for part in always for name in part.get("required", ())}
    for part in (*always, *either):
        for name, each in part.get("properties", {}).items():
            schema = _resolved(each, root)
            if name not in needed:
                schema = _resolved(_without_null(schema), root)
            if "items" in schema:
                schema |= {"items": _resolved(schema["items"], root)}
            found.setdefault(name, (schema, name in needed))
    return found


def _resolved(schema: Any, root: Json) -> Json:
    """A copy with the definition that it refers to written out, one level deep."""
    if not isinstance(schema, dict):
        return {}
    own = dict(schema)
    section, _, name = own.pop("$ref", "").removeprefix("#/").partition("/")
    target = root.get(section, {}).get(name) if section in ("$defs", "definitions") else None
    return (target if isinstance(target, dict) else {}) | own


def _without_null(schema: Json) -> Json:
    """Many libraries write an optional X as "X or null"."""
    if isinstance(kinds := schema.get("type"), list) and len(rest := set(kinds) - {"null"}) == 1:
        return schema | {"type": rest.pop()}
    others = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    if len(others) == 1 and isinstance(others[0], dict):
        return others[0] | {name: value for name, value in schema.items() if name != "anyOf"}
    return schema


def _names_a_service(capability: Capability, schema: Json) -> bool:
    """Whether `service` is one on the map. A third party's may be an id, or one of its own list."""
    is_target = capability.target_rule and capability.target_rule.parameter == "service"
    is_free_text = schema.get("type") == "string" and "enum" not in schema
    return is_free_text and bool(is_target or schema.get("pattern") == SERVICE_PATTERN)


def _parameters(capability: Capability, services: Sequence[str]) -> Json:
    fields = {}
    for name, (schema, required) in declared(capability).items():
        field = _simplified(schema) or text(_MAX_PARAMETER_CHARS) | {"description": "As JSON."}
        if services and name == "service" and _names_a_service(capability, schema):
            field = one_of(services)
        if not required and field["type"] != "string":
            field = {"anyOf": [field, {"type": "null"}]}
        elif not required and "enum" in field:
            field = one_of(["", *field["enum"]])
        fields[name] = field
    needed = [name for name, (_, required) in declared(capability).items() if required]
    return record(**fields) | {"required": needed}


def _simplified(schema: Json) -> Json | None:
    """None if the value has to be given as JSON in a string. Validation checks the rest later."""
    kind, choices = schema.get("type"), schema.get("enum")
    if choices and all(isinstance(each, str) for each in choices):
        return one_of(choices)
    if kind == "string":
        return text(min(schema.get("maxLength", _MAX_PARAMETER_CHARS), _MAX_PARAMETER_CHARS))
    return {"type": kind} if kind in _SIMPLE else None


def decoded(parameters: Json, capability: Capability) -> Json:
    """The parameters as the capability takes them."""
    known, found = declared(capability), dict[str, Any]()
    for name, value in parameters.items():
        schema, required = known.get(name, ({"type": "string"}, True))
        if value in ("", None) and not required:
            continue
        if isinstance(value, str) and _simplified(schema) is None:
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        found[name] = value
    return found


def _prose(began: DeliberationBegan, capabilities: Sequence[Capability]) -> Json:
    return {"text": text(MAX_TEXT_CHARS, 1), "cites": citations(began.lines), "insight": text(120)}


def _plan(began: DeliberationBegan, capabilities: Sequence[Capability]) -> Json:
    return {"steps": steps(capabilities, began.services), "conclusion": text(300)}


def _diagnosis(began: DeliberationBegan, capabilities: Sequence[Capability]) -> Json:
    fields, choices = _plan(began, capabilities), began.choices
    assert choices
    most = min(fields["steps"]["maxItems"], MAX_READS_A_ROUND if choices.reads else 1)
    fields["steps"] |= {"maxItems": most}
    if not (choices.subjects and choices.findings):
        return {"steps": fields["steps"]}
    number = {"type": "integer", "enum": list(range(1, choices.findings + 1))}
    cites = _list_of(number, min(choices.findings, MAX_CITES), 1)
    return fields | {"cites": cites, "cause": one_of([*choices.subjects, NO_CAUSE])}


_CLAIM = record(subject=text(200, 1), predicate=text(200, 1), value=text(200, 1))
# The fields of each purpose's answer.
SCHEMAS: dict[Purpose, Callable[[DeliberationBegan, Sequence[Capability]], Json]] = {
    "reply": _prose,
    "plan": _plan,
    "reading": lambda *_: {"claims": _list_of(_CLAIM, MAX_CLAIMS)},
    "summary": lambda *_: {"text": text(MAX_TEXT_CHARS, 1)},
    "investigation": _prose,
    "diagnosis": _diagnosis,
}


def schema_of(began: DeliberationBegan, capabilities: Sequence[Capability]) -> Json:
    return record(**SCHEMAS[began.purpose](began, capabilities), confidence=_CONFIDENCE)
