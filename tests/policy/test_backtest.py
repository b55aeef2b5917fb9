"""Recorded requests, judged again under rules that are only proposed."""

import json

from noema_core.base.names import GLOBAL_MIND
from noema_core.events.approvals import ActionAuthorised, ApprovalRequested, InvocationRequested
from noema_core.events.grants import GrantOffered
from noema_core.events.rules import RuleAdded
from noema_core.sandbox.virtual_time import virtual_clock
from noema_policy import backtest
from tests.support.api import problem
from tests.support.minds import ALLOW_RESTARTS, MIND, OPERATOR, UNATTENDED, in_memory
from tests.support.pasts import fork, redact

DENY_ALL = {"effect": "DENY"}
ASK_ALL = {"effect": "ASK"}


async def tried(minds, mind=MIND, **proposal):
    return await minds.ask("policy", "backtest", mind, **proposal)


def changes(result):
    return [
        (each["target"], each["recorded"]["effect"], each["proposed"]["effect"])
        for each in result["differences"]
    ]


@in_memory
async def test_it_lists_what_would_differ_and_changes_nothing(minds):
    await minds.configure(**UNATTENDED)
    await minds.alert()
    await minds.invoke("service.restart", service="shop")
    written = len(minds.log.messages)

    result = await tried(minds, policies=[DENY_ALL | {"capability": "*.restart", "target": "atl*"}])

    assert changes(result) == [("atlas-worker", "ALLOW", "DENY"), ("shop", "ALLOW", "ASK")]
    assert result["differences"][0]["proposed"]["rule"] == "rule of atlas: DENY *.restart on atl*"
    assert (result["requests"], result["different"]) == (3, 2)
    assert (await tried(minds, policies=[ALLOW_RESTARTS]))["different"] == 0
    assert len(minds.log.messages) == written


@in_memory
async def test_a_request_keeps_the_hour_and_the_commitments_that_it_had(minds):
    await minds.configure()
    await minds.invoke("service.restart", service="under-a-commitment")
    await minds.approve()
    await minds.configure(commitments=[])
    await minds.invoke("service.restart", service="at-noon")
    await minds.wait("2h")
    await minds.invoke("service.restart", service="at-two")

    result = await tried(minds, policies=[ALLOW_RESTARTS | {"hours": "12-13"}])

    assert (changes(result), result["requests"]) == ([("at-noon", "ASK", "ALLOW")], 3)


@in_memory
async def test_a_grant_counts_until_it_was_used_up_even_within_one_commit(minds):
    await minds.configure(commitments=[], policies=[])
    grant = {"capability": "service.restart", "target": "*", "expires_in": "1h", "count": 1}
    await minds.tell(GrantOffered(**grant, by=OPERATOR))
    await minds.tell(
        *(
            InvocationRequested(
                capability="service.restart", parameters={"service": name}, by=OPERATOR
            )
            for name in ("first", "second")
        )
    )
    assert len(await minds.events(ActionAuthorised)) == len(await minds.events(ApprovalRequested))

    result = await tried(minds, policies=[ASK_ALL])

    assert (result["requests"], result["different"], result["already_different"]) == (2, 0, 0)


@in_memory
async def test_rules_that_are_not_proposed_are_todays(minds):
    await minds.configure(commitments=[], policies=[])
    for name in ("shop", "bank", "mail"):
        await minds.invoke("service.restart", service=name)
    await minds.set_global_rules(DENY_ALL | {"target": "bank", "final": True})
    rule = DENY_ALL | {"mind": MIND, "target": "mail", "final": True}
    await minds.tell(RuleAdded(rule_id="added", rule=rule, by=OPERATOR))

    own = await tried(minds, policies=[ALLOW_RESTARTS])
    both = await tried(minds, policies=[ALLOW_RESTARTS], global_policies=[])

    assert (changes(own), own["already_different"]) == ([("shop", "ASK", "ALLOW")], 2)
    assert changes(both) == [("shop", "ASK", "ALLOW"), ("bank", "ASK", "ALLOW")]


@in_memory
async def test_rules_can_be_added_and_revoked_as_through_the_api(minds):
    await minds.configure(commitments=[], policies=[])
    for mind, target in ((MIND, "shop"), (GLOBAL_MIND, "bank")):
        rule = ALLOW_RESTARTS | {"target": target}
        await minds.tell(RuleAdded(rule_id=target, rule=rule, by=OPERATOR), mind=mind)
    for name in ("shop", "bank", "mail"):
        await minds.invoke("service.restart", service=name)
    no_mail = DENY_ALL | {"target": "mail"}

    own = await tried(minds, add=[no_mail], revoke=["shop"])
    shared = await tried(minds, add_global=[no_mail], revoke_global=["bank"])

    assert changes(own) == [("shop", "ALLOW", "ASK"), ("mail", "ASK", "DENY")]
    assert changes(shared) == [("bank", "ALLOW", "ASK"), ("mail", "ASK", "DENY")]
    deciding = [each["differences"][-1]["proposed"]["rule"] for each in (own, shared)]
    assert deciding == ["rule of atlas: DENY * on mail", "global rule: DENY * on mail"]


@in_memory
async def test_the_list_is_bounded_and_the_counts_are_not(minds, monkeypatch):
    monkeypatch.setattr(backtest, "MAX_LISTED", 2)
    await minds.configure()
    for name in "abcd":
        await minds.invoke("service.status", service=name)
        if name == "a":
            since = virtual_clock()

    result = await tried(minds, global_policies=[DENY_ALL], since=since)

    assert result["changes"] == [{"recorded": "ALLOW", "proposed": "DENY", "count": 3}]
    assert [each["target"] for each in result["differences"]] == ["c", "d"]


@in_memory
async def test_what_was_redacted_or_inherited_is_not_judged(minds):
    await minds.configure()
    await redact(minds, target_id=await minds.invoke("service.status", service="shop"))
    await fork(minds, "heir")

    own, heirs = [await tried(minds, each, policies=[ASK_ALL]) for each in (MIND, "heir")]

    assert (own["requests"], own["redacted"], own["different"]) == (0, 1, 0)
    assert (heirs["requests"], heirs["redacted"]) == (0, 0)


def check(mind):
    mind.settle("/invocations", {"capability": "service.status", "parameters": {"service": "shop"}})


def test_the_api_tries_global_rules_on_each_mind_that_the_caller_may_see(api, mind):
    other = api.new_mind()
    check(mind)
    viewer = api.as_a("viewer", minds=[mind.name, other.name])
    proposal = {"global_policies": [DENY_ALL]}

    first = viewer.post("/policies/backtest", proposal, limit=1)
    second = viewer.post("/policies/backtest", proposal, after=first["next"])

    found = [(each["mind"], each["different"]) for each in first["items"] + second["items"]]
    assert (found, second["next"]) == ([(mind.name, 1), (other.name, 0)], None)
    assert mind.post("/policies/backtest", proposal) == first["items"][0]


def test_the_client_tries_adding_and_revoking(install, api, mind):
    added = mind.post("/policies", DENY_ALL | {"target": "shop"})
    check(mind)
    token = api.post("/tokens", {"name": "tester", "role": "viewer", "minds": [mind.name]})

    with install.client(token=token["token"]) as client:
        revoking = client.backtest(mind.name, revoke=[added["id"]])
        [adding] = client.backtest_all(add_global=[ASK_ALL])

    assert [(each.recorded, each.proposed) for each in revoking.changes] == [("DENY", "ALLOW")]
    assert (adding.requests, adding.different) == (1, 0)
    assert mind.items("/policies") == [added]


def test_a_bad_proposal_is_refused(api, mind):
    assert "give global_policies" in problem(api.request("POST", "/policies/backtest", {}), 422)
    for body, cause in [
        ({}, "give policies"),
        ({"rules": []}, "rules: no such field"),
        ({"policies": [{"effect": "MAYBE"}]}, "policies, item 1, effect"),
        ({"policies": [DENY_ALL | {"mind": "other"}]}, "another mind"),
        ({"add": [DENY_ALL | {"mind": "other"}]}, "add: a rule of"),
        ({"revoke": ["mistyped"]}, "revoke: no rule that was added"),
        ({"revoke_global": ["mistyped"]}, "revoke_global: no rule that was added"),
    ]:
        assert cause in problem(mind.request("POST", "/policies/backtest", body), 422)
    problem(api.mind("nobody").request("POST", "/policies/backtest", {"policies": []}), 404)


def test_a_dry_run_shows_the_back_test_of_its_rule_changes(install, mind, tmp_path):
    check(mind)
    file, rules = tmp_path / "mind.json", [DENY_ALL | {"target": "shop"}]

    for document in ({"mind": mind.name, "policies": rules}, {"global_policies": rules}):
        file.write_text(json.dumps(document))
        shown = install.run("apply", "-f", file, "--dry-run").stdout
        assert f"{mind.name}: this changes 1 of 1 recorded decision (1 ALLOW -> DENY)" in shown
        assert "service.status on shop: ALLOW -> DENY" in shown
        found = json.loads(install.run("apply", "-f", file, "--dry-run", "--json").stdout)
        [tested] = (each for each in found["policy backtests"] if each["mind"] == mind.name)
        assert changes(tested) == [("shop", "ALLOW", "DENY")]
    assert mind.items("/policies") == []
