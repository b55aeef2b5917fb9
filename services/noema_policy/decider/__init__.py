from noema_core.decider.decider import Decider
from noema_core.decider.rules import rule_groups
from noema_policy.decider.state import Policy

# Policy keeps deciding while a mind is paused. It is the executor that holds actions back.
# It folds none of an inherited history, so no approval, grant or request can come from one.
DECIDER = Decider("policy", Policy, rule_groups(__name__), uses_global_state=True, inherited=())
