"""Feature flags, on a server that answers GET and PUT at FLAGS_URL/NAME with {"enabled": ...}."""

import os
from datetime import timedelta
from typing import Any

from noema_executor.plugin import (
    Call,
    Capability,
    Context,
    Expectation,
    TargetRule,
    Tool,
    ToolError,
    parameters_schema,
    reaching,
)

STATUS = Capability(
    name="flag.status",
    description="Reads whether a feature flag is on.",
    parameters_schema=parameters_schema(
        {"flag": {"type": "string", "pattern": r"^[A-Za-z0-9-]+$(?!\n)"}}
    ),
    target_rule=TargetRule(parameter="flag"),
    access="read",
    risk="low",
    default_effect="ALLOW",
    idempotent=True,
)
DISABLE = STATUS.but(
    name="flag.disable",
    description="Turns a feature flag off.",
    access="write",
    risk="medium",
    default_effect="ASK",
    expectation=Expectation(
        capability=STATUS.name, field="enabled", equals=False, within=timedelta(seconds=30)
    ),
)


def tools(context: Context) -> list[Tool]:
    url, token = os.environ.get("FLAGS_URL"), context.secret("FLAGS_TOKEN")

    async def ask(method: str, call: Call, body: Any = None) -> dict[str, Any]:
        if not (url and token):
            raise ToolError("no flag server is configured; set FLAGS_URL and FLAGS_TOKEN")
        headers = {"Authorization": f"Bearer {token}"}
        with reaching("the flag server"):
            # The target, not the parameter: it is what policy ruled on.
            response = await context.http.request(
                method, f"{url}/{call.target}", json=body, headers=headers
            )
        if not response.is_success:
            raise ToolError(f"the flag server answered {response.status_code}: {response.text}")
        return {"enabled": response.json()["enabled"]}

    return [
        Tool(STATUS, lambda call: ask("GET", call)),
        Tool(DISABLE, lambda call: ask("PUT", call, {"enabled": False})),
    ]
