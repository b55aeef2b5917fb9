"""What all requests share."""

from noema_core.errors import Refusal
from noema_core.hosting.service import Connections
from noema_core.values import Json
from noema_gateway.asking import Services
from noema_gateway.tokens import Tokens
from noema_gateway.writing import Writer


class Gateway:
    def __init__(self, connections: Connections) -> None:
        self.log = connections.log
        self.tokens = Tokens(connections.database)
        self.services = Services(connections.nats)
        self.writer = Writer(connections, self.services)
        # A mind never stops existing.
        self._known_minds: set[str] = set()

    async def profile(self, mind: str, service: str = "snapshot") -> Json | None:
        """As of the log's head, so that what another replica has just written counts."""
        found: Json | None = await self.services.ask(
            service, "profile", mind, position=await self.log.head()
        )
        return found

    async def require_mind(self, mind: str, service: str) -> None:
        """Asks the service that the request needs anyway, so that no other has to be up."""
        if mind not in self._known_minds and await self.profile(mind, service) is None:
            raise no_such_mind(mind)
        self._known_minds.add(mind)


def no_such_mind(mind: str) -> Refusal:
    return Refusal(404, f"there is no mind named {mind}; `noema apply` makes one")
