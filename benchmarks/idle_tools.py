"""A plug-in whose action does nothing, and whose check always passes."""

from datetime import timedelta

from noema_executor.plugin import Capability, Expectation, TargetRule, Tool, parameters_schema

CHECK = Capability(
    name="bench.check",
    description="Says that all is well.",
    parameters_schema=parameters_schema({"service": {"type": "string"}}),
    target_rule=TargetRule(parameter="service"),
    access="read",
    risk="low",
    default_effect="ALLOW",
    idempotent=True,
)
# Like a restart, it may not be repeated and it is verified.
FIX = CHECK.but(
    name="bench.fix",
    description="Does nothing.",
    access="write",
    risk="medium",
    default_effect="ASK",
    idempotent=False,
    expectation=Expectation(
        capability=CHECK.name, field="healthy", equals=True, within=timedelta(seconds=30)
    ),
)


async def _all_is_well(call):
    return {"healthy": True}


def tools(context):
    return [Tool(CHECK, _all_is_well), Tool(FIX, _all_is_well)]
