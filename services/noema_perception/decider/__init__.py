from noema_core.deciding.decider import Decider
from noema_perception.decider import alerts, documents, entities, observations
from noema_perception.decider.state import Perception

DECIDER = Decider(
    "perception", Perception, [observations.rules, alerts.rules, documents.rules, entities.rules]
)
