from noema_core.decider.decider import Decider
from noema_core.decider.rules import rule_groups
from noema_perception.decider.state import Perception

DECIDER = Decider("perception", Perception, rule_groups(__name__))
