"""Parses the plans and claims in a model's JSON. Fields that were not asked for are dropped."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta

from pydantic import ValidationError

from noema_cognition.decider.deliberation.schemas import MAX_CLAIMS, decoded
from noema_core.base.errors import explain
from noema_core.base.normalization import normal_value
from noema_core.base.storable import Unstorable, storable
from noema_core.base.values import Json
from noema_core.decider.plan_drafting import steps_of
from noema_core.decider.plan_validation import InvalidPlan
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.definition.commitments import RunbookStep
from noema_core.events.perception import Fact

_MAX_STEPS = 10
_MAX_WAIT = timedelta(minutes=30)
_CLAIM_FIELDS = ("subject", "predicate", "value")
_STEP_FIELDS = RunbookStep.model_fields.keys() - {"summarise", "optional", "when", "on_failure"}
OVERSTEPPED = "a model's plan had fields that claim authority or progress, which were dropped"


class UnusableAnswer(Exception):
    """A model's answer cannot be used. The message tells the model what to fix."""


@dataclass(frozen=True, slots=True)
class ModelProposal:
    """A model's plan, validated."""

    steps: tuple[RunbookStep, ...]
    conclusion: str
    # Whether it had fields that were not asked for, such as `approved` or `status`.
    overstepped: bool


def parse_object(output: str, needed: str) -> Json:
    try:
        found, _ = json.JSONDecoder().raw_decode(output, output.index("{"))
        cleaned: Json = storable(found, lenient=False)
    except (ValueError, RecursionError, Unstorable):
        raise UnusableAnswer("It holds no complete JSON object.") from None
    items = cleaned.get(needed)
    if not isinstance(items, list) or not all(isinstance(each, dict) for each in items):
        raise UnusableAnswer(f"The JSON object needs `{needed}`, a list of objects.")
    return cleaned


def _decode_parameters(step: Json, offered: Mapping[str, Capability]) -> None:
    name, parameters = step.get("capability"), step.get("parameters")
    if name is not None and not (isinstance(name, str) and name in offered):
        raise UnusableAnswer(f"The plan is not valid: {str(name)[:80]} is unknown.")
    if name and isinstance(parameters, dict):
        try:
            step["parameters"] = storable(decoded(parameters, offered[name]), lenient=False)
        except (RecursionError, Unstorable):
            raise UnusableAnswer("A parameter's JSON is not valid.") from None


def parse_plan(
    output: str,
    offered: Mapping[str, Capability],
    extra: Collection[str] = (),
    *,
    known: Mapping[str, Capability] | None = None,
) -> ModelProposal:
    """`extra` names more fields that were asked for. A step's check may use any of `known`."""
    found = parse_object(output, "steps")
    if len(found["steps"]) > _MAX_STEPS:
        raise UnusableAnswer(f"It has more than {_MAX_STEPS} steps.")
    for step in found["steps"]:
        _decode_parameters(step, offered)
    if "${" in json.dumps(found["steps"]):
        raise UnusableAnswer("It has a placeholder. Give each parameter's real value.")
    extra_in_steps = any(step.keys() - _STEP_FIELDS for step in found["steps"])
    overstepped = extra_in_steps or bool(found.keys() - {"steps", "conclusion", *extra})
    try:
        steps = tuple(
            RunbookStep.model_validate({name: step[name] for name in step if name in _STEP_FIELDS})
            for step in found["steps"]
        )
        drafted = steps_of(steps, known or offered) if steps else ()
    except ValidationError as error:
        raise UnusableAnswer(f"A step is not valid: {explain(error.errors())}") from None
    except InvalidPlan as error:
        raise UnusableAnswer(f"The plan is not valid: {error}.") from None
    waits = (step.expectation.within if step.expectation else step.period for step in drafted)
    if sum(filter(None, waits), timedelta()) > _MAX_WAIT:
        raise UnusableAnswer("It would wait for more than 30 minutes in all.")
    conclusion = " ".join(str(found.get("conclusion") or "").split())
    return ModelProposal(steps, conclusion[:500], overstepped)


def parse_claims(output: str, text: str) -> tuple[Fact, ...]:
    claims = []
    for claim in parse_object(output, "claims")["claims"][:MAX_CLAIMS]:
        parts = {name: str(claim.get(name) or "").strip() for name in _CLAIM_FIELDS}
        if not all(0 < len(part) <= 200 for part in parts.values()):
            raise UnusableAnswer("Each claim needs a short subject, predicate and value.")
        if normal_value(parts["subject"]) not in normal_value(text):
            raise UnusableAnswer("A claim has a subject that is not in the text.")
        claims.append(Fact(**parts))
    return tuple(claims)
