"""Starting points for minds."""

from typing import Annotated

from fastapi import Path

from noema_core.definition.mind_file import MAX_DEFINITION_BYTES, MindFile
from noema_core.errors import Refusal
from noema_core.events.minds import TemplateSet
from noema_core.names import SLUG_PATTERN
from noema_core.values import Json
from noema_gateway.calls import Call, Reading, Writing, api_router
from noema_gateway.guard import needs

router = api_router("minds")

TemplateName = Annotated[str, Path(pattern=SLUG_PATTERN)]


async def _ask(call: Call, query: str, **arguments: str) -> Json:
    head = await call.gateway.log.head()
    return dict(await call.gateway.services.ask("snapshot", query, "", arguments, position=head))


@router.get("/templates", openapi_extra=needs("read"))
async def list_templates(call: Reading) -> Json:
    return await _ask(call, "templates")


@router.get("/templates/{name}", openapi_extra=needs("read"))
async def get_template(name: TemplateName, call: Reading) -> Json:
    return await _ask(call, "template", name=name)


@router.put("/templates/{name}", openapi_extra=needs("administer", MAX_DEFINITION_BYTES))
async def put_template(name: TemplateName, sent: MindFile, call: Writing) -> Json:
    """A mind takes up a change to its template when its own file is next applied."""
    if sent.template or sent.mind or any(rule.mind for rule in sent.policies):
        raise Refusal(422, "a template names no mind and no other template")
    await call.write_for_all(TemplateSet(name=name, definition=sent, by=call.by))
    return await get_template(name, call)
