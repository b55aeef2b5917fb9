from noema_core.deciding.decider import Decider
from noema_executor.decider import running, settling, starting
from noema_executor.decider.notices import delivery, gathering, messages
from noema_executor.decider.state import Executor

DECIDER = Decider(
    "executor",
    Executor,
    # `messages` reads an execution before `running` closes it.
    [
        starting.rules,
        messages.rules,
        running.rules,
        settling.rules,
        gathering.rules,
        delivery.rules,
    ],
    uses_world=True,
    # What another mind was authorised to do, or had begun, is nothing to a fork or an import.
    heirs=(),
)
