from noema_core.deciding.decider import Decider
from noema_volition.decider import commitments, ledger, wants
from noema_volition.decider.intentions import deciding, lifecycle
from noema_volition.decider.on_call import alarms, incidents
from noema_volition.decider.plans import progress, pursuit
from noema_volition.decider.state import Volition

# Steps run in this order, so an incident whose alert has cleared ends before its plan goes on.
DECIDER = Decider(
    "volition",
    Volition,
    [
        commitments.rules,
        alarms.rules,
        incidents.rules,
        wants.rules,
        lifecycle.rules,
        deciding.rules,
        ledger.rules,
        progress.rules,
        pursuit.rules,
    ],
    uses_world=True,
    busy=pursuit.is_verifying,
)
