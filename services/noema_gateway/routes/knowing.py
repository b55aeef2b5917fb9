"""Corrections, predictions and relations from operators, and the mind's view of itself."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self, cast

from pydantic import Field, StringConstraints, model_validator

from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.values import Duration, StrictModel
from noema_core.events.attention import AffectReset, Work, WorkRequested
from noema_core.events.corrections import CorrectionRequested
from noema_core.events.entities import EntityCorrected
from noema_core.events.memories import RelationKind, RelationRequested
from noema_core.events.predictions import (
    BeliefCriteria,
    MetricCriteria,
    PredictionRequested,
    PredictionRevocationRequested,
)
from noema_core.hosting import queries
from noema_core.hosting.queries import Page
from noema_gateway.http.calls import Id, M, Mind, OrPending, Reading, Writing, api_router
from noema_gateway.http.guard import needs
from noema_gateway.http.typed_routes import served
from noema_gateway.routes.minds import get_mind

router = api_router("knowing")

RecordId = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_-]{1,100}$")]
_OPEN_INTENTIONS = ("active", "proposed", "blocked", "suspended")


class Correction(StrictModel):
    """An operator's correction of a belief, a memory or an entity."""

    action: Literal["confirm", "wrong", "forbid", "retract", "merge", "split"]
    target_id: RecordId = Field(
        description="A belief. For `retract`, a memory. For `merge` and `split`, an entity."
    )
    into_id: RecordId | None = Field(default=None, description="For `merge`: the other entity.")
    note: str = Field(default="", max_length=4000)

    @model_validator(mode="after")
    def _only_a_merge_has_two(self) -> Self:
        if (self.action == "merge") != (self.into_id is not None):
            raise ValueError("into_id: `merge` needs it, and the other actions take none")
        return self


class NewPrediction(StrictModel):
    """The prediction to make."""

    subject: str | None = Field(default=None, max_length=500)
    confidence: float = Field(
        ge=0.01, le=0.99, description="Within the mind's own range, by default 0.05 to 0.95."
    )
    within: Duration = Field(ge=timedelta(seconds=1))
    criteria: BeliefCriteria | MetricCriteria
    belief_id: RecordId | None = Field(default=None, description="The belief that it tests.")


class NewRelation(StrictModel):
    """The relation to record between two records."""

    source_id: RecordId
    relation: RelationKind
    target_id: RecordId


@router.post(f"{M}/corrections", openapi_extra=needs("operate"))
async def correct(mind: Mind, sent: Correction, call: Writing) -> models.Correction:
    """Returns the corrected record."""
    resource: models.Resource[Any]
    command: CorrectionRequested | EntityCorrected
    if sent.action == "merge" or sent.action == "split":
        resource = models.ENTITIES
        command = EntityCorrected(
            entity_id=sent.target_id, into_id=sent.into_id, note=sent.note, by=call.by
        )
    else:
        resource = cast(Any, models.MEMORIES if sent.action == "retract" else models.BELIEFS)
        command = CorrectionRequested(
            action=sent.action, target_id=sent.target_id, note=sent.note, by=call.by
        )
    await call.one(mind, resource, sent.target_id)
    outcome = await call.write(mind, [command])
    corrected = await call.one(mind, resource, sent.target_id)
    return models.Correction(id=outcome.event_ids[0], action=sent.action, target=served(corrected))


@router.post(f"{M}/predictions", openapi_extra=needs("operate"))
async def predict(mind: Mind, sent: NewPrediction, call: Writing) -> OrPending[models.Prediction]:
    criteria = sent.criteria
    about = criteria.subject if isinstance(criteria, BeliefCriteria) else criteria.metric
    asked = PredictionRequested(by=call.by, **dict(sent) | {"subject": sent.subject or about})
    return await call.made(mind, models.PREDICTIONS, asked)


@router.delete(f"{M}/predictions/{{id}}", openapi_extra=needs("operate"))
async def revoke_prediction(mind: Mind, id: Id, call: Writing) -> OrPending[models.Prediction]:
    """It then counts towards no belief, reliability or calibration."""
    asked = PredictionRevocationRequested(prediction_id=id, by=call.by)
    return await call.changed(mind, models.PREDICTIONS, id, asked)


@router.post(f"{M}/relations", openapi_extra=needs("operate"))
async def relate(mind: Mind, sent: NewRelation, call: Writing) -> models.RelationReceipt:
    """The only way in which `caused_by` is ever recorded."""
    if sent.source_id == sent.target_id:
        raise Refusal(422, "a relation is between two different records")
    for id in (sent.source_id, sent.target_id):
        await call.ask(queries.Why(id=id), mind)
    outcome = await call.write(mind, [RelationRequested(by=call.by, **dict(sent))])
    return models.RelationReceipt(id=outcome.event_ids[0], **dict(sent))


@router.post(f"{M}/background/{{work}}", openapi_extra=needs("operate"))
async def run_background_work(mind: Mind, work: Work, call: Writing) -> models.WorkReceipt:
    """Runs it now, and not when it is next due."""
    outcome = await call.write(mind, [WorkRequested(work=work, by=call.by)])
    return models.WorkReceipt(id=outcome.event_ids[0], work=work)


@router.get(f"{M}/affect", openapi_extra=needs("read"))
async def affect(mind: Mind, call: Reading) -> models.Affect:
    """The drives and affect, their baselines, and the attention weights that they give."""
    return await call.ask(queries.Affect(), mind)


@router.post(f"{M}/affect/reset", openapi_extra=needs("operate"))
async def reset_affect(mind: Mind, call: Writing) -> models.Affect:
    await call.write(mind, [AffectReset(by=call.by)])
    return await affect(mind, call)


@router.get(f"{M}/calibration", openapi_extra=needs("read"))
async def calibration(mind: Mind, call: Reading) -> models.Calibration:
    """The Brier score, and the points of a reliability diagram."""
    return await call.ask(queries.Calibration(), mind)


@router.get(f"{M}/self", openapi_extra=needs("read"))
async def self_model(mind: Mind, call: Reading) -> models.SelfModel:
    """Who the mind is, what it may do right now, and what it is doing."""
    definition, doing = await get_mind(mind, call), []
    for status in _OPEN_INTENTIONS:
        page = Page(filters={"status": status})
        doing += (await call.listed(mind, models.INTENTIONS, page)).items
    return models.SelfModel(
        **definition.model_dump(include={"mind", "display_name", "status", "personality"}),
        **dict(await call.ask(queries.Awareness(), mind)),
        may_do=await call.ask(queries.Permissions(), mind),
        doing=doing,
    )
