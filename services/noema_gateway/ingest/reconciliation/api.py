import asyncio
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx2
from pydantic import SecretStr

from noema_core.base.clock import wall_clock
from noema_core.base.errors import Unavailable
from noema_core.base.names import derive_id
from noema_core.base.storable import storable
from noema_core.base.values import dig
from noema_core.events.perception import Alert
from noema_gateway.backend.outbound import get
from noema_gateway.ingest.formats.alertmanager import read_listed
from noema_gateway.ingest.formats.alerts import masked_name
from noema_gateway.ingest.formats.fields import parse_time
from noema_gateway.limits import KIB

_MAX_MIB = 64
_MAX_ALERTS = 100_000
_SPACE = re.compile(r"\s*")
_PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def labels_key(labels: Mapping[str, str]) -> str:
    return derive_id(*sorted(labels.items()))


class ListedAlert(NamedTuple):
    """One alert, kept as JSON text: few are ever parsed in full, and text takes less memory."""

    text: str
    receivers: tuple[str, ...]
    # False for an alert that is only inhibited.
    silenced: bool

    def alert(self) -> Alert:
        alert = read_listed(storable(json.loads(self.text), lenient=True))
        return alert.but(silenced=self.silenced)


@dataclass(frozen=True)
class AlertListing:
    """What all the peers of an Alertmanager cluster list."""

    # By `labels_key`.
    alerts: dict[str, ListedAlert]
    receivers: set[str]
    # Of the peer that started last.
    uptime: timedelta


class AlertmanagerApi:
    """Reads Alertmanager's API, version 2."""

    def __init__(
        self, web: httpx2.AsyncClient, urls: Sequence[SecretStr], token: SecretStr | None
    ) -> None:
        self._web = web
        self._urls = [url.get_secret_value().rstrip("/") for url in urls]
        bearer = token.get_secret_value().strip() if token else None
        self._headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}

    async def listing(self) -> AlertListing:
        """Fails unless every peer answers, as any of them may be the only one to hold an alert."""
        alerts: dict[str, ListedAlert] = {}
        receivers, uptimes = set[str](), []
        for number, url in enumerate(self._urls, 1):
            name = f"Alertmanager {number}" if self._urls[1:] else "Alertmanager"
            try:
                text, _ = await self._read(name, f"{url}/api/v2/alerts")
                await asyncio.to_thread(_add_alerts, alerts, text)
                text, _ = await self._read(name, f"{url}/api/v2/receivers")
                receivers.update(_names(json.loads(text)))
                # Read last, so that a restart during the other reads shows as a short uptime.
                uptimes.append(_uptime(*await self._read(name, f"{url}/api/v2/status")))
            except _PARSE_ERRORS:
                raise Unavailable(f"{name}'s answer is not that of its API, version 2") from None
        return AlertListing(alerts, receivers, min(uptimes))

    async def _read(self, name: str, url: str) -> tuple[str, httpx2.Headers]:
        body = bytearray()
        async with get(self._web, name, url, self._headers) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _MAX_MIB * KIB * KIB:
                    raise Unavailable(f"{name}'s answer is over {_MAX_MIB} MiB")
        return body.decode(), response.headers


def _add_alerts(alerts: dict[str, ListedAlert], text: str) -> None:
    for sent, source in _iter_json_list(text):
        sent = storable(sent, lenient=True)
        key, receivers = labels_key(read_listed(sent).labels), _names(sent["receivers"])
        silenced = bool(dig(sent, "status", "silencedBy"))
        if other := alerts.get(key):
            # A peer that has not heard of a silence still sends the alert.
            receivers, silenced = tuple({*receivers, *other.receivers}), silenced and other.silenced
        alerts[key] = ListedAlert(source, receivers, silenced)
        if len(alerts) > _MAX_ALERTS:
            raise Unavailable(f"Alertmanager lists over {_MAX_ALERTS:,} alerts")


def _iter_json_list(text: str) -> Iterator[tuple[Any, str]]:
    """Yields each element with its source text, parsing one at a time."""

    def skip_space(index: int) -> int:
        space = _SPACE.match(text, index)
        return space.end() if space else index

    decoder, index, before = json.JSONDecoder(), skip_space(0), "["
    while text[index] == before:
        start = skip_space(index + 1)
        if (before, text[start]) == ("[", "]"):
            return
        element, end = decoder.raw_decode(text, start)
        yield element, text[start:end]
        index, before = skip_space(end), ","
    if (before, text[index]) != (",", "]"):
        raise ValueError("not a list")


def _names(receivers: Any) -> tuple[str, ...]:
    return tuple(masked_name(each["name"]) for each in receivers)


def _uptime(status: str, headers: httpx2.Headers) -> timedelta:
    # Despite its name, the field holds the start time.
    if (started_at := parse_time(json.loads(status)["uptime"])) is None:
        raise ValueError("no time of start")
    # Use Alertmanager's clock, which may differ from ours.
    now = parsedate_to_datetime(headers["date"]) if "date" in headers else wall_clock()
    return max(timedelta(), now.replace(tzinfo=now.tzinfo or UTC) - started_at)
