from noema_core.hosting.queries import Asked, View
from noema_core.hosting.service import Service
from noema_core.values import Json
from noema_policy.decider import DECIDER


async def _global_rules(asked: Asked) -> list[Json]:
    return [rule.model_dump(mode="json") for rule in asked.loop.world.rules]


async def _capabilities(asked: Asked) -> list[Json]:
    return [each.model_dump(mode="json") for each in asked.loop.world.capabilities.values()]


SERVICE = Service(
    DECIDER,
    views={"approvals": View("approval", live_statuses=("pending",))},
    answers={"global_rules": _global_rules, "capabilities": _capabilities},
)
