"""Events of the platform itself."""

from datetime import datetime

from noema_core.base.english import counted
from noema_core.base.names import FOLDING_SERVICES
from noema_core.base.values import Duration, format_duration
from noema_core.domain.authority.capabilities import Capability
from noema_core.events.envelope import Payload


class CapabilitiesRegistered(Payload, event="capabilities_registered"):
    """The executor published the capabilities that it offers."""

    category = "system"
    writers = ("executor",)

    capabilities: tuple[Capability, ...]

    def summary(self) -> str:
        return f"The executor offers {counted(len(self.capabilities), 'capability')}"


class ClockStepped(Payload, event="clock_stepped"):
    """The wall clock stepped. From `since` on, it is behind log time by `lag`."""

    category = "system"
    writers = ("snapshot",)

    since: datetime
    lag: Duration

    def summary(self) -> str:
        if not self.lag:
            return "The wall clock has caught up with log time"
        return f"The wall clock is {format_duration(self.lag)} behind log time"


class CommandRefused(Payload, event="command_refused"):
    """A service refused a command. `status` is the HTTP status that the caller gets."""

    category = "system"
    writers = FOLDING_SERVICES
    summary_template = "Refused: {detail}"

    status: int
    detail: str


class WorkDismissed(Payload, event="work_dismissed"):
    """A service came to a pending event, and found that nothing was left to do for it."""

    category = "system"
    writers = FOLDING_SERVICES
    summary_template = "Nothing was left to do"
