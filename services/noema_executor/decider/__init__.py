from noema_core.deciding.decider import Decider
from noema_executor.decider import running, starting
from noema_executor.decider.state import Executor

DECIDER = Decider("executor", Executor, [starting.rules, running.rules], uses_world=True)
