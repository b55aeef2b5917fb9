"""Requests to a Kubernetes API server, and whether one that failed may have had effect."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import httpx2
from lightkube import ApiError, ConfigError

from noema_core.base.errors import error_location
from noema_core.base.values import Json
from noema_executor.capabilities.tool import Conflict, Inconclusive, NotFound, ToolError

PAGE = 250
_PEER = "the Kubernetes API server"
# RBAC's message. An admission controller also answers 403, with a different one.
_MISSING_RIGHT = re.compile(
    r'User "(?P<user>[^"]*)" cannot (?P<verb>\w+) resource "(?P<resource>[^"]+)"'
    r'(?:.* in the namespace "(?P<namespace>[^"]+)")?'
)
_KINDS: dict[int, type[ToolError]] = {404: NotFound, 409: Conflict}
# An eviction is refused with this, and with the status of a server's error.
_SEVERAL_BUDGETS = "more than one PodDisruptionBudget"


def _refusal(error: ApiError) -> ToolError:
    message, status = error.status.message or "", error.response.status_code
    if status == httpx2.codes.FORBIDDEN and (right := _MISSING_RIGHT.search(message)):
        place = f"the namespace {right['namespace']}" if right["namespace"] else "the cluster"
        return ToolError(
            f"it is forbidden: the executor's user, {right['user']}, needs the right to "
            f"{right['verb']} {right['resource']} in {place}"
        )
    # An eviction's refusal names its disruption budget here.
    causes = (error.status.details and error.status.details.causes) or ()
    budgets = [each.message or "" for each in causes if each.reason == "DisruptionBudget"]
    return _KINDS.get(status, ToolError)(" ".join([f"{_PEER} refused: {message}", *budgets]))


@contextmanager
def api_errors(*, writes: bool = False) -> Iterator[None]:
    """Raises ToolError if the request changed nothing, and Inconclusive if it may have."""
    unsure = Inconclusive if writes else ToolError
    try:
        yield
    except ApiError as error:
        if error.response.is_server_error and _SEVERAL_BUDGETS not in (error.status.message or ""):
            raise unsure(f"{_PEER} answered {error.response.status_code}") from None
        raise _refusal(error) from None
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout) as error:
        raise ToolError(f"{_PEER} could not be reached ({type(error).__name__})") from None
    except httpx2.HTTPError as error:
        raise unsure(f"{_PEER} did not finish its answer ({type(error).__name__})") from None
    except ConfigError:
        raise ToolError("no credentials could be had; check the user in NOEMA_KUBECONFIG") from None
    except ToolError:
        raise
    except Exception as error:
        raise unsure(f"{_PEER} gave no usable answer ({error_location(error)})") from None


class Api:
    """One cluster's API. Each method raises as `api_errors` does."""

    def __init__(self, web: httpx2.AsyncClient) -> None:
        self.web = web

    async def get(self, path: str, **query: str | int) -> Json:
        with api_errors():
            return answer_of(await self.web.get(path, params=query))

    async def items(self, path: str, **query: str) -> AsyncIterator[Json]:
        while True:
            page = await self.get(path, limit=PAGE, **query)
            for item in page.get("items") or ():
                yield item
            if not (following := page["metadata"].get("continue")):
                return
            query["continue"] = following

    async def all(self, path: str, **query: str) -> list[Json]:
        return [each async for each in self.items(path, **query)]

    async def patch(self, path: str, change: Json | list[Json], *, dry: bool = False) -> Json:
        """A list is a JSON patch, and a mapping is a merge patch."""
        kind = "json" if isinstance(change, list) else "merge"
        return await self._write("PATCH", path, change, f"application/{kind}-patch+json", dry)

    async def post(self, path: str, body: Json, *, dry: bool) -> Json:
        return await self._write("POST", path, body, "application/json", dry)

    async def _write(self, method: str, path: str, body: object, media: str, dry: bool) -> Json:
        query = {"fieldManager": "noema"} | ({"dryRun": "All"} if dry else {})
        with api_errors(writes=not dry):
            headers = {"Content-Type": media}
            return answer_of(
                await self.web.request(method, path, params=query, json=body, headers=headers)
            )


def answer_of(response: httpx2.Response) -> Json:
    if not response.is_success:
        raise ApiError(request=response.request, response=response)
    answer: Json = response.json()
    return answer
