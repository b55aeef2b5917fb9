import time
from contextlib import suppress

import nats.errors
from nats.aio.client import Client

from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.names import LOG_STREAM, ServiceName
from noema_core.hosting.internal_lists import MindProfile
from noema_core.hosting.queries import Profile
from noema_core.log.commit import Reader
from noema_gateway.backend.rpc import TIMEOUT_S, Services

# How long this replica may go on taking input for a mind that another has disabled.
_STATUS_CACHED_FOR_S = 5
_QUICK_TIMEOUT_S = 0.2
_BEFORE_THE_LOG_S = 1.0


class Catalogue:
    """Knows which minds exist, and which of them take input."""

    def __init__(self, log: Reader, services: Services, client: Client) -> None:
        self._log = log
        self._client = client
        self._services = services
        # Each status, and when it was read. Minds are never deleted, so entries stay valid.
        self._statuses: dict[str, tuple[str, float]] = {}

    def note(self, mind: str, status: str) -> None:
        self._statuses[mind] = status, time.monotonic()

    async def profile(
        self, mind: str, service: ServiceName = "snapshot", timeout_s: float = TIMEOUT_S
    ) -> MindProfile | None:
        """Reads as of the log's head, so that it sees other replicas' writes."""
        found = await self._services.ask(
            Profile(service=service), mind, position=await self._log.head(), timeout_s=timeout_s
        )
        if found:
            self.note(mind, found.status)
        return found

    async def existing(self, mind: str, service: ServiceName = "snapshot") -> MindProfile:
        if profile := await self.profile(mind, service):
            return profile
        raise no_such_mind(mind)

    async def require(self, mind: str, service: ServiceName) -> None:
        """Asks the service that the request needs anyway, so that no other has to be up."""
        if mind not in self._statuses:
            await self.existing(mind, service)

    async def require_or_check_log(self, mind: str, service: ServiceName) -> None:
        """Falls back on the log, so that a command is accepted while its service is behind."""
        if mind in self._statuses:
            return
        try:
            exists = await self.profile(mind, service, _BEFORE_THE_LOG_S) is not None
        except Unavailable:
            exists = await self._is_in_the_log(mind)
        if not exists:
            raise no_such_mind(mind)

    async def _is_in_the_log(self, mind: str) -> bool:
        # The gateway's first commit for a mind is the one that makes it.
        subject = self._log.subject(mind, "gateway")
        try:
            info = await self._client.jetstream().stream_info(LOG_STREAM, subjects_filter=subject)
        except nats.errors.Error as error:
            raise Unavailable(f"the log cannot be reached ({error})") from error
        return bool(info.state.subjects)

    async def require_active(self, mind: str, service: ServiceName) -> None:
        await self.require(mind, service)
        status, learnt_at = self._statuses[mind]
        if time.monotonic() > learnt_at + _STATUS_CACHED_FOR_S:
            self.note(mind, status)
            # A service that is down must not block input.
            with suppress(Unavailable):
                found = await self._services.ask(
                    Profile(service=service), mind, timeout_s=_QUICK_TIMEOUT_S
                )
                # A service that is catching up may not know the mind yet.
                if found:
                    self.note(mind, status := found.status)
        if status != "active":
            raise Refusal(409, f"{mind} is {status}, and takes no input until its status is active")


def no_such_mind(mind: str) -> Refusal:
    return Refusal(404, f"there is no mind named {mind}; `noema apply` makes one")
