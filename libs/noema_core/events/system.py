"""Events of the platform itself."""

from noema_core.authority.capabilities import Capability
from noema_core.events.envelope import Payload
from noema_core.names import FOLDING_SERVICES


class CapabilitiesRegistered(Payload):
    category = "system"
    writers = ("executor",)

    capabilities: tuple[Capability, ...]

    def summary(self) -> str:
        return f"The executor offers {len(self.capabilities)} capabilities"


class CommandRefused(Payload):
    category = "system"
    writers = FOLDING_SERVICES

    status: int
    detail: str

    def summary(self) -> str:
        return f"Refused: {self.detail}"


class WorkDismissed(Payload):
    """Closes pending work that was overtaken between its arrival and its turn."""

    category = "system"
    writers = FOLDING_SERVICES

    def summary(self) -> str:
        return "Nothing was left to do"
