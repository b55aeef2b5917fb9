from noema_core.decider.decider import Decider
from noema_core.decider.rules import rule_groups
from noema_snapshot.decider import timeline
from noema_snapshot.decider.state import SnapshotState

DECIDER = Decider("snapshot", SnapshotState, rule_groups(__name__), inherited=[timeline.rules])
