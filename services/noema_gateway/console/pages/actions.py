"""Forms that make one API call, at the same path, and then redirect back."""

from dataclasses import dataclass

from fastapi import Request, Response
from pydantic import TypeAdapter

from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.overrides import go_unless_overridden
from noema_gateway.console.page_context import RecordId, Visiting
from noema_gateway.http.calls import M

_PATH_PARTS = TypeAdapter(dict[str, RecordId])
# For the API's DELETE, which a form cannot send.
_REVOKE = "/revoke"


@dataclass(frozen=True)
class Action:
    """A form's path, and the fields that it passes on to the API."""

    path: str
    fields: tuple[str, ...] = ()


_ACTIONS = (
    Action("/resume"),
    Action(f"{M}/resume"),
    Action(f"{M}/capability-requests/{{id}}/grant", ("expires_in", "count")),
    Action(f"{M}/capability-requests/{{id}}/deny"),
    Action(f"{M}/incidents/{{id}}/notes", ("note",)),
    Action(f"{M}/outages/{{id}}/merge", ("other_id",)),
    Action(f"{M}/proposals/{{id}}/adopt"),
    Action(f"{M}/proposals/{{id}}/dismiss", ("note",)),
    Action(f"{M}/silences/{{id}}{_REVOKE}"),
    Action(f"{M}/corrections", ("action", "target_id", "note")),
    Action(f"{M}/intentions/{{id}}/abandon"),
    Action(f"{M}/intentions/{{id}}/resume"),
    Action(f"{M}/executions/{{id}}/settle", ("outcome",)),
    Action(f"{M}/grants", ("capability", "target", "expires_in", "count")),
    Action(f"{M}/grants/{{id}}{_REVOKE}"),
    Action(f"{M}/snapshots", ("label",)),
    Action(f"{M}/snapshots/{{id}}/forks", ("slug",)),
)

router = console_router()


def _add(action: Action) -> None:
    @router.post(action.path, openapi_extra=open_to("operate"))
    async def act(request: Request, visit: Visiting) -> Response:
        path = action.path.format_map(_PATH_PARTS.validate_python(request.path_params))[1:]
        if action.path.endswith(_REVOKE):
            await visit.api.send_confirmed("DELETE", path.removesuffix(_REVOKE))
            return visit.go(visit.field("back"))
        made = await visit.api.send_confirmed("POST", path, visit.fields(*action.fields))
        return go_unless_overridden(visit, made, "It is granted.", visit.field("back"))


for _action in _ACTIONS:
    _add(_action)
