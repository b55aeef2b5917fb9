from noema_cognition.decider import DECIDER
from noema_core.hosting.queries import View
from noema_core.hosting.service import Service

SERVICE = Service(
    DECIDER,
    views={
        "beliefs": View("belief", hidden=("topic",), live_by_default=True),
        "predictions": View("prediction", hidden=("cause", "checks"), live_statuses=("open",)),
        "workspace": View("workspace"),
    },
)
