from noema_core.decider.decider import Decider
from noema_core.decider.rules import rule_groups
from noema_executor.decider.state import Executor

# A fork or an import inherits nothing that another mind was authorised to do, or had begun.
DECIDER = Decider("executor", Executor, rule_groups(__name__), uses_global_state=True, inherited=())
