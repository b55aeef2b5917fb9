"""Puts questions to the services, and waits for one that is restarting."""

import asyncio
from typing import Any

import nats.errors
import orjson
from nats.aio.client import Client

from noema_core.errors import Refusal, Unavailable
from noema_core.hosting.queries import Query
from noema_core.names import FOLDING_SERVICES, query_subject
from noema_core.values import Json

PATIENCE_S = 10.0
LONG_PATIENCE_S = 600.0
_RETRY_DELAY_S = 0.05
_PROBE = b'{"name": "ready"}'


class Services:
    def __init__(self, client: Client) -> None:
        self._client = client
        # Of this gateway's latest write, which every later answer reflects.
        self.position = 0

    async def ask(
        self,
        service: str,
        name: str,
        mind: str = "",
        arguments: Json | None = None,
        *,
        position: int = 0,
        patience_s: float = PATIENCE_S,
        job: str | None = None,
    ) -> Any:
        query = Query(
            name=name,
            mind=mind,
            arguments=arguments or {},
            position=max(position, self.position),
            job=job,
        )
        clock = asyncio.get_running_loop().time
        # A service that dies holding a question never says so, hence short tries first.
        deadline, try_s = clock() + patience_s, 2.0
        while True:
            try:
                return await self._try(service, query.but(timeout_s=min(try_s, deadline - clock())))
            except nats.errors.NoRespondersError:
                failure = Unavailable(f"the {service} service is not running")
            except nats.errors.Error:
                failure, try_s = Unavailable(f"the {service} service did not answer"), 2 * try_s
            except Unavailable as error:
                failure, try_s = error, min(2 * try_s, PATIENCE_S)
            if clock() + 2 * _RETRY_DELAY_S >= deadline:
                raise failure
            await asyncio.sleep(_RETRY_DELAY_S)

    async def _try(self, service: str, query: Query) -> Any:
        question = query.model_dump_json().encode()
        answer = await self._client.request(query_subject(service), question, query.timeout_s + 0.2)
        reply = orjson.loads(answer.data)
        if "answer" in reply:
            return reply["answer"]
        if reply["status"] == 503:
            raise Unavailable(reply["detail"])
        raise Refusal(reply["status"], reply["detail"])

    async def until_folded(self, service: str) -> None:
        """Waits out a long fold, but not a service that is away."""
        try:
            await self._client.request(query_subject(service), _PROBE, 1)
        except nats.errors.NoRespondersError:
            return
        except nats.errors.Error:
            pass
        await self.ask(service, "ready", patience_s=LONG_PATIENCE_S)

    async def settle(self, mind: str, patience_s: float) -> None:
        """Returns when no service has work left, and each has seen the others' last commits."""
        position = self.position
        async with asyncio.timeout(patience_s):
            while True:
                asked = (
                    self.ask(service, "settled", mind, position=position, patience_s=patience_s)
                    for service in FOLDING_SERVICES
                )
                last_commits = []
                for outcome in await asyncio.gather(*asked, return_exceptions=True):
                    if isinstance(outcome, BaseException):
                        raise outcome
                    last_commits.append(outcome)
                if max(last_commits) <= position:
                    return
                position = max(last_commits)
