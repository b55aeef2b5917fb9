from noema_cognition.decider.state import Cognition
from noema_core.decider import warnings
from noema_core.decider.decider import Decider
from noema_core.decider.rules import rule_groups

DECIDER = Decider("cognition", Cognition, [*rule_groups(__name__), warnings.rules])
