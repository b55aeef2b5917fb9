"""Defining minds."""

from datetime import datetime

from pydantic import ValidationError

from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_core.domain.definition.mind_file import MAX_DEFINITION_BYTES, MindFile
from noema_core.domain.definition.templates import completed
from noema_core.domain.definition.validation import entries_of
from noema_core.events.minds import MindConfigured
from noema_core.hosting.internal_lists import PROFILES, MindProfile
from noema_gateway.http.calls import Call, M, Mind, Reading, Writing, api_router
from noema_gateway.http.guard import needs
from noema_gateway.http.paging import Paging
from noema_gateway.routes import rule_overrides
from noema_gateway.routes.notices import validate_routes
from noema_gateway.routes.rule_validation import validate_entries
from noema_gateway.routes.templates import template_file

router = api_router("minds")


class SentMind(MindFile):
    """A mind file. What `GET` adds to it is ignored, so that an answer can be sent back."""

    version: int | None = None
    paused: bool | None = None
    paused_with_all: bool | None = None
    origin: Json | None = None
    created_at: datetime | None = None
    overrides: list[Json] | None = None

    def definition(self) -> MindFile:
        given = self.model_fields_set & MindFile.model_fields.keys()
        return MindFile(**{name: getattr(self, name) for name in given})


def _shown(profile: MindProfile) -> models.Mind:
    state = profile.model_dump(exclude={"definition"}) | {"paused": profile.is_paused}
    return models.Mind(**profile.definition | state)


def is_not_archived(profile: Json) -> bool:
    return bool(profile["definition"]["status"] != "archived")


async def completed_definition(call: Call, mind: str, file: MindFile) -> MindFile:
    template = file.template and await template_file(call, file.template)
    try:
        return completed(file, template, mind) if template else file.named(mind)
    except ValidationError:
        raise
    except ValueError as error:
        raise Refusal(422, str(error)) from None


@router.get("/minds", openapi_extra=needs("read"))
async def list_minds(
    call: Reading, page: Paging, archived: bool = False
) -> models.Page[models.Mind]:
    """Those that are archived are left out, unless they are asked for."""
    found = await call.listed("", PROFILES, page, lambda each: archived or is_not_archived(each))
    return models.Page(items=[_shown(each) for each in found.items], next=found.next)


@router.get(M, openapi_extra=needs("read"))
async def get_mind(mind: Mind, call: Reading) -> models.Mind:
    return _shown(await call.gateway.minds.existing(mind))


@router.put(M, openapi_extra=needs("operate", MAX_DEFINITION_BYTES))
async def put_mind(mind: Mind, sent: SentMind, call: Writing) -> models.Mind:
    """Makes the mind match the file. The same file again changes nothing."""
    held = await call.gateway.minds.profile(mind)
    if held and await call.was_put(mind, MindConfigured):
        await call.settle(mind)
        return await get_mind(mind, call)
    definition = await completed_definition(call, mind, sent.definition())
    if held and not held.is_sandbox and held.definition == definition.model_dump(mode="json"):
        await call.keep_key(mind, MindConfigured, {})
        await call.settle(mind)
        return _shown(held)
    before = MindFile.model_validate(held.definition) if held else MindFile()
    await validate_entries(call, entries_of(definition), entries_of(before))
    await validate_routes(call, definition, before)
    await call.write(mind, [MindConfigured(definition=definition, by=call.by)], new=True)
    shown = await get_mind(mind, call)
    if new := set(definition.policies) - set(before.policies):
        found = rule_overrides.find_in_mind(call, mind, rule_overrides.Change(new))
        return await rule_overrides.added_to(shown, call, found)
    return shown
