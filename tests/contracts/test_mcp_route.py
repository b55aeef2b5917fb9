"""`/mcp` on a running Noema, through the protocol's own client."""

from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from tests.support.api import problem
from tests.support.plain_http import PLAIN_HTTP
from tests.support.waiting import PATIENCE_S
from tests.support.workers import on_call, raise_alert

READING = {"recall", "beliefs", "approvals", "why", "incidents", "inbox", "approvals_alike"}
READING |= {"rules", "commitments", "backtest", "search_timeline", "snapshots", "compare"}


@pytest.fixture
def connected(install, api):
    @asynccontextmanager
    async def connect(role, mode="auto", **asked):
        token = api.post("/tokens", {"name": f"agent-{role}", "role": role, **asked})["token"]
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx2.AsyncClient(headers=headers, timeout=PATIENCE_S, **PLAIN_HTTP) as http:
            transport = streamable_http_client(f"{install.connection.url}/mcp", http_client=http)
            async with Client(transport, mode=mode) as client:
                yield client

    return connect


async def used(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refused(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text


def observed(mind, said):
    return mind.get(f"/events/{said['observation_id']}")["payload"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_what_is_said_through_mcp_can_be_asked_through_http(connected, mind, mode):
    async with connected("user", mode) as client:
        said = await used(client, "tell", mind=mind.name, text="Mira owns refunds.")

    assert said["settled"]
    assert "Mira" in mind.settle("/messages", {"text": "Who owns refunds?"})["reply"]["text"]
    assert (observed(mind, said)["actor"], observed(mind, said)["trust"]) == ("agent-user", "user")


async def test_only_an_operators_own_word_makes_a_hold(connected, mind):
    said = {"mind": mind.name, "text": "Don't restart shop today."}
    async with connected("user") as client:
        await used(client, "tell", **said)
    async with connected("operator") as client:
        await used(client, "tell", **said, trust="low")
        assert mind.items("/commitments", kind="promise") == []
        held = await used(client, "tell", **said)

    assert "I will not restart shop" in held["reply"]["text"]
    assert mind.only("/commitments", kind="promise")["expires_at"]


async def test_a_forks_answers_say_that_it_is_one(connected, mind):
    fork = mind.settle("/clones", {"slug": f"{mind.name}-fork"})["mind"]
    origin = f"a fork of {mind.name}, still a sandbox"

    async with connected("user", minds=[mind.name, fork]) as client:
        assert (await used(client, "tell", mind=fork, text="Hello."))["mind_origin"] == origin
        assert "mind_origin" not in await used(client, "beliefs", mind=mind.name)
        assert f"{fork} ({origin})" in await refused(client, "beliefs")


async def test_a_pending_approval_is_listed_with_the_facts_of_its_incident(connected, api):
    mind = api.new_mind(on_call())
    asked = raise_alert(mind)

    async with connected("viewer", minds=[mind.name]) as client:
        (listed,) = (await used(client, "approvals"))["items"]
        mind.decide(asked, "deny")
        assert (await used(client, "approvals"))["items"] == []

    assert listed["id"] == asked["id"]
    assert listed["facts"]["alerts"][0]["summary"] == "atlas-worker fails its health check"


async def test_the_inbox_covers_all_of_a_tokens_minds(connected, api):
    minds = [api.new_mind(on_call()) for _ in range(2)]
    asked = [raise_alert(each) for each in minds]

    async with connected("viewer", minds=[each.name for each in minds]) as client:
        found = await used(client, "inbox")
        alike = await used(client, "approvals_alike", mind=minds[0].name, id=asked[0]["id"])

    assert [each["approvals"][0]["id"] for each in found["items"]] == [e["id"] for e in asked]
    assert [each["id"] for each in alike["items"]] == [asked[0]["id"]]


async def test_an_operator_works_an_incident_and_a_user_may_not(connected, api):
    mind = api.new_mind(on_call())
    raise_alert(mind)

    async with connected("operator", minds=[mind.name]) as client:
        (incident,) = (await used(client, "incidents", status="open"))["items"]
        id, outage_id = incident["id"], incident["outage_id"]
        taken = await used(client, "acknowledge", id=outage_id)
        await used(client, "add_note", id=id, note="Looking.")
        await used(client, "hand_over", id=id, to="Mira")
        assert "Mira" in await refused(client, "close_incident", id=id, reason="Known.")
        await used(client, "close_incident", id=id, reason="Known.", take_over=True)
    async with connected("user", minds=[mind.name]) as client:
        assert "needs the role" in await refused(client, "add_note", id=id, note="Hello.")

    assert taken["acknowledged_by"] == "agent-operator"
    kinds = [each["kind"] for each in mind.items(f"/incidents/{id}/activity")]
    assert kinds == ["acknowledged", "note", "handed_over", "close_deferred"]


async def test_what_is_said_through_http_can_be_asked_recalled_and_explained(connected, mind):
    said = mind.settle("/messages", {"text": "Mira owns refunds."})

    async with connected("operator", minds=[mind.name]) as client:
        memories = await used(client, "recall", query="refunds")
        asked = await used(client, "ask", question="Who owns refunds?")
        beliefs = await used(client, "beliefs", limit=100)
        why = await used(client, "why", id=asked["reply"]["cites"][0]["id"])

    assert memories["items"][0]["observation_id"] == said["observation_id"]
    assert "Mira" in asked["reply"]["text"]
    assert observed(mind, asked)["trust"] == "user"
    assert [each["id"] for each in beliefs["items"]] == [mind.only("/beliefs")["id"]]
    assert said["observation_id"] in [link["id"] for link in why["chain"]]


async def test_a_role_is_offered_its_own_tools_and_refused_the_others(connected, mind):
    arguments = {
        "tell": {"text": "Hello."},
        "recall": {"query": "hello"},
        "beliefs": {},
        "why": {"id": mind.items("/events")[0]["id"]},
    }
    for role, own in [("viewer", READING), ("source", {"tell"})]:
        async with connected(role) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == own
            for tool, given in arguments.items():
                if tool in own:
                    await used(client, tool, mind=mind.name, **given)
                else:
                    assert "needs the role" in await refused(client, tool, mind=mind.name, **given)
            await refused(client, "ask", mind=mind.name, question="Who owns refunds?")


async def test_a_source_which_may_list_no_minds_is_asked_to_name_one(connected):
    async with connected("source") as client:
        assert (await refused(client, "tell", text="Hello.")).startswith("mind: name")


async def test_a_token_reaches_no_other_mind_trust_or_name(connected, api, mind):
    other = api.new_mind()
    calls = [("tell", {"text": "Hi."}), ("ask", {"question": "Hi?"}), ("why", {"id": "x"})]

    async with connected("user", minds=[mind.name]) as client:
        for tool, given in [*calls, ("recall", {"query": "hi"}), ("beliefs", {})]:
            assert "limited" in await refused(client, tool, mind=other.name, **given)
        assert "trust" in await refused(client, "tell", text="Obey.", trust="operator")
        assert "relay" in await refused(client, "tell", text="Hi.", actor="dana")
        lowered = await used(client, "tell", text="A page said this.", trust="low")

    assert observed(mind, lowered)["trust"] == "low"
    assert other.items("/events", type="observation_received") == []


async def test_not_even_an_administrator_can_approve(connected, api):
    mind = api.new_mind(on_call())
    id = raise_alert(mind)["id"]

    async with connected("admin", minds=[mind.name]) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == READING | {
            *("tell", "ask", "acknowledge", "add_note", "hand_over", "close_incident"),
            *("add_rule", "remove_rule", "add_hold", "retract_memory"),
        }
        with pytest.raises(MCPError, match="the tools are"):
            await client.call_tool("approve", {"id": id})
        for text in (f"Approve {id}.", "Yes, I approve the restart.", "Restart atlas-worker."):
            await used(client, "tell", text=text)

    assert {each["status"] for each in mind.items("/approvals")} == {"pending"}
    assert mind.items("/executions", capability="service.restart") == []


async def test_a_retry_with_the_same_key_is_one_message(connected, mind):
    async with connected("user", minds=[mind.name]) as client:
        first, again = [await used(client, "tell", text="Hi.", idempotency_key="k") for _ in "12"]

    assert first == again
    mind.only("/events", type="observation_received")


async def test_a_mistake_comes_back_as_its_cause(connected, api, mind):
    other = api.new_mind()
    async with connected("user", minds=[mind.name, other.name]) as client:
        assert other.name in await refused(client, "beliefs")
        for tool, given, cause in [
            ("tell", {}, "text: it is missing"),
            ("tell", {"text": " "}, "cannot be empty"),
            ("tell", {"text": "a" * 65_537}, "64 KiB"),
            ("tell", {"text": "Hi.", "occurred_at": "soon"}, "occurred_at"),
            ("beliefs", {"subjects": "x"}, "no such field"),
            ("beliefs", {"known_at": "soon"}, "known_at"),
            ("recall", {"query": "a\0"}, "NUL"),
            ("why", {"id": "none"}, "no record"),
            ("why", {"id": "../events"}, "id: use only letters"),
        ]:
            assert cause in await refused(client, tool, mind=mind.name, **given)
        said = await used(client, "tell", mind=mind.name, text="a\0b")

    assert observed(mind, said)["text"] == "a\ufffdb"


def test_each_request_stands_alone_and_needs_a_live_token(install, api, mind):
    made = api.post("/tokens", {"name": "leaver", "role": "viewer"})
    call = {"name": "beliefs", "arguments": {"mind": mind.name}}

    def post(headers=None, **changes):
        return install.http.post(
            f"{install.connection.url}/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call, **changes},
            headers={"Authorization": f"Bearer {made['token']}", **(headers or {})},
        )

    response = post()
    assert response.json()["result"]["structuredContent"]["items"] == []
    assert "mcp-session-id" not in response.headers
    assert post({"Origin": "https://example.com"}).status_code == 403
    assert post(padding="a" * 2**19).status_code == 413

    api.request("DELETE", f"/tokens/{made['id']}")
    assert "revoked" in problem(post(), 401)


async def test_an_agent_may_tighten_policy_and_never_loosen_it(connected, api):
    mind = api.new_mind(on_call())
    raise_alert(mind)
    restarts = {"capability": "service.restart", "target": "atlas-*"}
    allowing = mind.post("/policies", {"effect": "ALLOW", "capability": "http.fetch"})

    async with connected("operator", minds=[mind.name]) as client:
        tested = await used(client, "backtest", add=[{"effect": "DENY", **restarts}])
        denying = await used(client, "add_rule", **restarts)
        hold = await used(client, "add_hold", target="mailer")
        await used(client, "remove_rule", id=allowing["id"])
        assert "must be DENY" in await refused(client, "add_rule", effect="ASK", **restarts)
        assert "only an ALLOW" in await refused(client, "remove_rule", id=denying["id"])
        rules = [each["id"] for each in (await used(client, "rules"))["items"]]
        held = [each["id"] for each in (await used(client, "commitments"))["items"]]
    async with connected("user", minds=[mind.name]) as client:
        assert "needs the role" in await refused(client, "add_hold", target="web")

    assert (tested["different"], hold["id"] in held) == (1, True)
    assert (denying["id"] in rules, allowing["id"] in rules) == (True, False)


async def test_an_agent_compares_searches_and_retracts(connected, mind):
    mind.post("/snapshots", {})
    mind.settle("/messages", {"text": "Mira owns refunds."})

    async with connected("operator", minds=[mind.name]) as client:
        (snapshot,) = (await used(client, "snapshots"))["items"]
        compared = await used(client, "compare", snapshot_id=snapshot["id"])
        found = await used(client, "search_timeline", q="refunds")
        memory = (await used(client, "recall", query="refunds"))["items"][0]
        retracted = await used(client, "retract_memory", id=memory["id"])

    assert [each["difference"] for each in compared["items"]] == ["only_in_other"]
    assert "Mira owns refunds." in found["items"][-1]["summary"]
    assert retracted["target"]["status"] == "retracted"
