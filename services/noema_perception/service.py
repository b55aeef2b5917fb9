from noema_core.hosting.queries import View
from noema_core.hosting.service import Service
from noema_perception.decider import DECIDER

SERVICE = Service(
    DECIDER,
    views={
        "assertions": View("assertion", key_filter="observation"),
        "entities": View("entity"),
        "documents": View("document", hidden=("observation_ids",)),
    },
)
