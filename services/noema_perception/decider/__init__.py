from noema_core.deciding.decider import Decider
from noema_perception.decider import alerts
from noema_perception.decider.state import Perception

DECIDER = Decider("perception", Perception, [alerts.rules])
