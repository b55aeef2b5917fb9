"""Changes to the map of what depends on what."""

from datetime import datetime

from noema_core.base.english import counted
from noema_core.base.values import Value
from noema_core.domain.dependencies import Edge
from noema_core.events.envelope import Payload


class MappedEdge(Value):
    """An edge, and the belief that holds it."""

    belief_id: str
    edge: Edge


class MapChanged(Payload, event="map_changed"):
    """Edges became trusted enough to group incidents and hold writes, or stopped being so."""

    category = "belief"
    writers = ("cognition",)

    added: tuple[MappedEdge, ...] = ()
    # The ids of the edges' beliefs.
    removed: tuple[str, ...] = ()

    def copies(self) -> list[str]:
        return [each.belief_id for each in self.added]

    def summary(self) -> str:
        return f"The map gained {counted(len(self.added), 'edge')} and lost {len(self.removed)}"


class ServiceGraphAuthorised(Payload, event="service_graph_authorised"):
    """Policy allowed the scheduled read of the service graph."""

    category = "action"
    writers = ("policy",)
    summary_template = "Allowed a read of the service graph"

    rule: str
    expires_at: datetime


class ServiceGraphRead(Payload, event="service_graph_read"):
    """The service graph was read. An edge that is not listed is as the last read left it."""

    category = "action"
    writers = ("executor",)

    appeared: tuple[Edge, ...] = ()
    vanished: tuple[Edge, ...] = ()
    # Whether the executor knew of no edges, as in a fork. Those not listed have then vanished.
    afresh: bool = False
    # Why some of it could not be read. No edge then counts as unseen.
    error: str = ""

    def summary(self) -> str:
        if self.error:
            return f"The service graph was not read in full: {self.error}"
        gained = counted(len(self.appeared), "edge")
        return f"The service graph gained {gained} and lost {len(self.vanished)}"
