from noema_core.authority.policy import Request, evaluate
from noema_core.hosting.queries import Asked, View
from noema_core.hosting.service import Service
from noema_core.values import Json
from noema_policy.decider import DECIDER


async def _global_rules(asked: Asked) -> list[Json]:
    return [rule.model_dump(mode="json") for rule in asked.loop.world.rules]


async def _capabilities(asked: Asked) -> list[Json]:
    return [each.model_dump(mode="json") for each in asked.loop.world.capabilities.values()]


async def _permissions(asked: Asked) -> list[Json]:
    """What each capability gets right now, and the rules that treat some targets otherwise."""
    world, definition = asked.loop.world, (await asked.state()).definition
    rules, shown = (*world.rules, *definition.policies), []
    for capability in world.capabilities.values():
        request = Request(asked.query.mind, capability, "", asked.loop.clock())
        exceptions = [
            *(
                str(rule)
                for rule in rules
                if rule.target != "*" and rule.but(target="*").matches(request)
            ),
            *(
                f"commitment {each.name} on {', '.join(each.match.targets)}"
                for each in definition.refrains
                if each.match.targets and each.match.but(targets=()).covers(request)
            ),
        ]
        verdict = evaluate(request, rules, definition.refrains)
        shown.append({"capability": capability.name, **dict(verdict), "exceptions": exceptions})
    return shown


SERVICE = Service(
    DECIDER,
    views={"approvals": View("approval", live_statuses=("pending",))},
    answers={
        "global_rules": _global_rules,
        "capabilities": _capabilities,
        "permissions": _permissions,
    },
)
