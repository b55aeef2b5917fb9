from noema_cognition.decider import attention, predictions
from noema_cognition.decider.beliefs import alerts, versions
from noema_cognition.decider.state import Cognition
from noema_core.deciding.decider import Decider

DECIDER = Decider(
    "cognition", Cognition, [alerts.rules, versions.rules, attention.rules, predictions.rules]
)
