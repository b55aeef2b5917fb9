"""The tools for rules and commitments. An agent may tighten them, and never loosen them."""

from typing import Annotated, Literal

from pydantic import Field

from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_gateway.auth.access import ROLES_WITH
from noema_gateway.http.internal_api import RECORD_ID, InternalApi
from noema_gateway.mcp.tools import Count, Time, Tool, WritingTool, by_name

Glob = Annotated[str, Field(max_length=256, description="A glob.")]


class Rules(Tool):
    """Lists the policy rules that bind a mind, each with what overrides it."""

    limit: Count = 100
    after: str | None = Field(default=None, max_length=10, description="A page's `next`.")

    async def run(self, api: InternalApi, mind_path: str) -> Json:
        return await api.get(f"{mind_path}/policies", in_force=True, **self.given())


class Commitments(Tool):
    """Lists a mind's holds and duties."""

    limit: Count = 100
    after: str | None = Field(default=None, max_length=300, description="A page's `next`.")

    async def run(self, api: InternalApi, mind_path: str) -> Json:
        return await api.get(f"{mind_path}/commitments", status="active", **self.given())


class Backtest(Tool):
    """Says which past requests a change would have decided differently. Nothing is changed."""

    add: list[Json] | None = Field(default=None, description="Rules: effect, capability, target.")
    revoke: list[str] | None = Field(default=None, description="The ids of rules to leave out.")
    lift: list[str] | None = Field(default=None, description="The names of commitments.")

    async def run(self, api: InternalApi, mind_path: str) -> Json:
        path = f"{mind_path}/policies/backtest"
        return dict((await api.request("POST", path, self.given())).json())


class OperatorTool(WritingTool):
    """A tool that makes a mind's policy stricter."""

    roles = ROLES_WITH["operate"]

    async def send(self, api: InternalApi, method: str, path: str, body: Json | None) -> Json:
        return dict((await api.request(method, path, body, self.idempotency_key)).json())


class AddRule(OperatorTool):
    """Adds a DENY, which only a person can remove. Ask your user first."""

    # An ASK could outrank a DENY.
    effect: Literal["DENY"] = "DENY"
    capability: Glob
    target: Glob

    async def run(self, api: InternalApi, mind_path: str) -> Json:
        return await self.send(api, "POST", f"{mind_path}/policies", self.given("idempotency_key"))


class RemoveRule(OperatorTool):
    """Removes an ALLOW that was added to a mind. Only a person can remove an ASK or a DENY."""

    id: str = Field(pattern=RECORD_ID)

    async def run(self, api: InternalApi, mind_path: str) -> Json:
        rules = {each["id"]: each for each in await api.items(f"{mind_path}/policies")}
        if self.id not in rules or rules[self.id]["effect"] != "ALLOW":
            raise Refusal(403, "only an ALLOW can be removed here, and none has that id")
        return await self.send(api, "DELETE", f"{mind_path}/policies/{self.id}", None)


class AddHold(OperatorTool):
    """Stops a mind's changes to a target, whatever its rules allow. Ask your user first."""

    target: Glob
    capability: Glob | None = Field(default=None, description="Without it, every change.")
    expires_at: Time = Field(default=None, description="Without it, until a person lifts it.")

    async def run(self, api: InternalApi, mind_path: str) -> Json:
        actions = {"capabilities": [self.capability]} if self.capability else {"access": "write"}
        # With a name or a subject, it could replace a stricter commitment.
        terms = {"polarity": "refrain", "match": {"targets": [self.target], **actions}}
        path = f"{mind_path}/commitments"
        return await self.send(api, "POST", path, terms | {"expires_at": self.expires_at})


POLICY_TOOLS = by_name(Rules, Commitments, Backtest, AddRule, RemoveRule, AddHold)
