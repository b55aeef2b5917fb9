from noema_core.deciding.decider import Decider
from noema_snapshot.decider import timeline
from noema_snapshot.decider.state import Snapshot

DECIDER = Decider("snapshot", Snapshot, [timeline.rules])
