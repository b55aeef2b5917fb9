"""A client for Loki's `query_range`."""

import httpx2
import orjson
from pydantic import SecretStr

from noema_core.domain.pods import POD_SUFFIX
from noema_core.events.investigations import Suspect
from noema_executor.capabilities.throttle import Throttle
from noema_executor.capabilities.tool import ToolError, bounded_body, reaching
from noema_executor.evidence.promql import any_of, literal, unless_other, unless_other_environment
from noema_executor.settings import ExecutorSettings

_PAGE, _SMALL_PAGE = 1000, 100
_MAX_BYTES = 4 * 1024 * 1024
_AT_ONCE, _PER_SECOND = 4, 20
_NANOSECONDS = 10**9
_MAX_LINE = 2000
_ADVICE = {
    401: "check NOEMA_LOKI_TOKEN and NOEMA_LOKI_TENANT",
    403: "check NOEMA_LOKI_TOKEN and NOEMA_LOKI_TENANT",
    404: "check NOEMA_LOKI_URL",
    429: "it has too many queries",
}
# Its time in nanoseconds, its stream and its text.
_Entry = tuple[int, bytes, str]


class _PageTooLarge(ToolError):
    pass


class Loki:
    """Reads a subject's lines. All minds share one throttle."""

    def __init__(self, web: httpx2.AsyncClient, url: SecretStr, settings: ExecutorSettings) -> None:
        self._web = web
        self._url = f"{url.get_secret_value().rstrip('/')}/loki/api/v1/query_range"
        self._headers = {"X-Scope-OrgID": settings.loki_tenant} if settings.loki_tenant else {}
        if token := settings.loki_token:
            self._headers["Authorization"] = f"Bearer {token.get_secret_value().strip()}"
        self._labels = [each.strip() for each in settings.loki_labels.split(",")]
        self._throttle = Throttle(_AT_ONCE, _PER_SECOND)

    def selectors(self, suspect: Suspect) -> list[str]:
        """One for each label that may name the suspect, since a selector has no "or"."""
        name, namespace = any_of([suspect.name]), suspect.namespace
        forms = {
            "pod": name + POD_SUFFIX,
            "job": f"(?:{any_of([namespace]) if namespace else '[^/]+'}/)?{name}",
        }
        place = [
            *unless_other("namespace", namespace),
            *unless_other("k8s_namespace_name", namespace),
            *unless_other("cluster", suspect.cluster),
            *unless_other_environment(suspect.environment),
        ]
        named = (f"{label}=~{literal(forms.get(label, name))}" for label in self._labels)
        return [f"{{{','.join((each, *place))}}}" for each in named]

    async def lines(
        self, selector: str, start: float, end: float, most: int
    ) -> list[tuple[float, str]]:
        """The last lines from `start` until before `end`, oldest first, with their times."""
        first, before = int(start * _NANOSECONDS), int(end * _NANOSECONDS)
        entries: dict[_Entry, None] = {}
        limit = _PAGE
        for _ in range(most // _SMALL_PAGE):
            try:
                page = await self._page(selector, first, before, limit)
            except _PageTooLarge:
                if limit == _SMALL_PAGE:
                    raise
                limit = _SMALL_PAGE
                continue
            known = len(entries)
            entries |= dict.fromkeys(page)
            if len(page) < limit or len(entries) >= most:
                break
            # The end is exclusive, and the next page may have more lines of this one's oldest
            # time. If a whole page has that time, the rest of them are passed over.
            before = min(page)[0] + (len(entries) > known)
        return [(time / _NANOSECONDS, line) for time, _, line in sorted(entries)[-most:]]

    async def _page(self, selector: str, start: int, end: int, limit: int) -> list[_Entry]:
        asked = {"query": selector, "start": str(start), "end": str(end), "limit": str(limit)}
        asked["direction"] = "backward"
        with reaching("Loki"):
            async with (
                self._throttle.turn(),
                self._web.stream("GET", self._url, params=asked, headers=self._headers) as response,
            ):
                body = await bounded_body(response, _MAX_BYTES)
        status = response.status_code
        if body is None:
            raise _PageTooLarge("Loki's answer is over 4 MiB")
        if status == httpx2.codes.BAD_REQUEST and b"max entries limit" in body:
            raise _PageTooLarge(f"Loki's max_entries_limit_per_query is under {limit}")
        # An error's text is not shown, as it may name Loki's own addresses.
        if not response.is_success:
            raise ToolError(f"Loki answered {status}; {_ADVICE.get(status, 'see its own log')}")
        try:
            return [
                (
                    int(time),
                    orjson.dumps(each["stream"], option=orjson.OPT_SORT_KEYS),
                    line[:_MAX_LINE],
                )
                for each in orjson.loads(body)["data"]["result"]
                # A third item holds structured metadata.
                for time, line, *_ in each["values"]
            ]
        except (ValueError, LookupError, TypeError):
            raise ToolError("the answer is not Loki's; check NOEMA_LOKI_URL") from None
