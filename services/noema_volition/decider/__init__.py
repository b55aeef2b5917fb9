"""Volition's rules. An alert passes through `alerts`, `incidents`, `outages`, `wants`, `intentions`
and `plans`.

Each of these packages may import those after it in that list, and the shared ones: `commitments`,
`operations`, `analysis`, `state` and `records`. `autonomy` looks back on what they did, and
`model_investigations` begins where they have left an outage to people.
"""

from noema_core.decider import warnings
from noema_core.decider.decider import Decider
from noema_core.decider.rules import rule_groups
from noema_volition.decider.plans.execution import is_verifying
from noema_volition.decider.state import Volition

DECIDER = Decider(
    "volition",
    Volition,
    [*rule_groups(__name__), warnings.rules],
    uses_global_state=True,
    busy=is_verifying,
)
