import asyncio
import json
import os

import anthropic
import pytest

from noesis import NOESISAgent, NoesisLoop, PipelineInjector, PRISMBridge, SelfModel
from tests.support import messages_api as api
from tests.support.install import users_environment
from tests.support.messages_api import answer


def test_a_confident_answer_takes_one_call(messages_api, run):
    messages_api.script(answer("The disk.", 0.8, "Logs fill it", thinking="Hmm."))
    agent = NOESISAgent()
    result = run(agent, "What is full?")
    assert (result.output, result.depth_used) == ("The disk.", 0)
    assert result.raw_turns == [f"The disk.\n\n{api.state_tag(0.8, 'Logs fill it')}"]
    assert result.self_model is agent.self_model
    [request] = messages_api.requests
    assert (request.body["model"], request.body["max_tokens"]) == ("claude-opus-4-8", 2048)
    assert request.body["messages"] == [{"role": "user", "content": "What is full?"}]


def test_an_unsure_model_is_called_four_times_at_most(messages_api, run):
    messages_api.otherwise = answer("Perhaps.", 0.79)
    result = run(NOESISAgent(), "Why?")
    assert (len(messages_api.requests), len(result.raw_turns), result.depth_used) == (4, 4, 3)


def test_the_next_pass_sees_the_draft_but_not_the_thinking(messages_api, run):
    messages_api.script(answer("DNS?", 0.4, "TTL unknown", thinking="Musing"), answer("DNS."))
    assert run(NOESISAgent(), "Why?").output == "DNS."
    second = messages_api.requests[1]
    assert "DNS?" in second.system
    assert "TTL unknown" in second.system
    assert "Musing" not in json.dumps(second.body)


@pytest.mark.lengthy
def test_level_zero_is_byte_identical_across_passes_tasks_and_minds(messages_api, run):
    messages_api.otherwise = answer("Perhaps.", 0.3, "Something new", "look further")
    for agent in NOESISAgent(identity="Atlas"), NOESISAgent(identity="Vega", seed_dim=8):
        run(agent, "Why?")
        run(agent, "Since when?")
    with anthropic.Anthropic() as client:
        PipelineInjector().inject(client, "m", [{"role": "user", "content": "Hi"}], system="Mine")
    systems = [request.body["system"] for request in messages_api.requests]
    assert len({json.dumps(system) for system in systems}) == 20
    assert len({json.dumps(system[0]) for system in systems}) == 1
    assert systems[0][0]["cache_control"] == {"type": "ephemeral"}
    assert not any("cache_control" in block for system in systems for block in system[1:])


def test_the_self_model_lasts_until_the_session_is_reset(messages_api):
    messages_api.otherwise = answer("Yes.", 0.9, "Logs fill the disk")
    agent = NOESISAgent(identity="Atlas", seed_dim=16)
    fresh = agent.state_snapshot()
    agent.run("One?")
    agent.run("Two?")
    assert "Logs fill the disk" in messages_api.requests[1].system
    used = agent.state_snapshot()
    assert (
        " ".join(used)
        == "session_id turns confidence coherence arousal wisdom_count attention_norm"
    )
    assert (len(used["session_id"]), used["turns"], used["wisdom_count"]) == (8, 2, 2)
    agent.reset_session()
    assert agent.self_model.session_id != used["session_id"]
    assert agent.state_snapshot() | {"session_id": used["session_id"]} == fresh


def test_a_truncated_tag_still_counts(messages_api, run):
    messages_api.script(api.truncated("Yes.\n<noesis_state>\nconfidence: 0.9\ninsi"))
    result = run(NOESISAgent(), "Up?")
    assert (result.output, result.depth_used, result.stop_reason) == ("Yes.", 0, "max_tokens")


def test_a_full_context_is_not_asked_again(messages_api, run):
    messages_api.script(api.text("The di", stop_reason="model_context_window_exceeded"))
    assert run(NOESISAgent(effort="low"), "What is full?").output == "The di"
    assert [each.body["output_config"] for each in messages_api.requests] == [{"effort": "low"}]


def test_the_injector_keeps_to_its_callers_limit_when_thinking_uses_it_up(messages_api):
    messages_api.script(api.truncated("", thinking="Hmm"))
    with anthropic.Anthropic() as client:
        response, _ = PipelineInjector().inject(client, "m", [{"role": "user", "content": "Hi"}])
    assert (response.stop_reason, len(messages_api.requests)) == ("max_tokens", 1)


def test_an_empty_later_pass_does_not_cost_the_draft(messages_api, run):
    messages_api.script(answer("DNS.", 0.4), answer("", 0.9))
    assert run(NOESISAgent(), "Why?").output == "DNS."


def test_a_refusal_is_not_asked_again(messages_api, run):
    messages_api.script(api.refusal())
    result = run(NOESISAgent(), "Do it")
    assert (result.output, result.stop_reason, result.self_model.turns) == ("", "refusal", 0)
    assert len(messages_api.requests) == 1


def test_a_rate_limit_and_an_overload_are_retried(messages_api, run):
    messages_api.script(api.rate_limited(0.01), api.overloaded(), answer("Yes."))
    assert run(NOESISAgent(), "Up?").depth_used == 0
    assert len(messages_api.requests) == 3


@pytest.mark.parametrize(
    ("reply", "raised"),
    [(api.overloaded(), anthropic.APIStatusError), (api.Reply({"choices": []}), ValueError)],
)
def test_a_turn_that_fails_leaves_the_self_model_as_it_was(messages_api, run, reply, raised):
    messages_api.script(answer("Perhaps.", 0.2))
    messages_api.otherwise = reply
    agent = NOESISAgent()
    before = agent.self_model.to_json()
    with pytest.raises(raised):
        run(agent, "Why?")
    assert agent.self_model.to_json() == before


def test_a_hang_ends_at_the_timeout_of_the_callers_client(messages_api):
    messages_api.script(api.hang())
    client = anthropic.Anthropic(timeout=0.05, max_retries=0)
    with client, pytest.raises(anthropic.APITimeoutError):
        NOESISAgent(client=client).run("Up?")


def test_a_lone_surrogate_from_the_model_does_not_spoil_later_turns(messages_api):
    messages_api.script(answer("Odd \ud83d", 0.9, "Odd \ud83d text"), answer("Fine."))
    agent = NOESISAgent()
    assert [agent.run(task).output for task in ("One?", "Two?")] == ["Odd ?", "Fine."]


async def test_turns_that_overlap_are_all_remembered(messages_api):
    messages_api.otherwise = lambda request: answer("Yes.", 0.9, f"About {request.user}")
    agent = NOESISAgent()
    await asyncio.gather(agent.arun("disks"), agent.arun("queues"))
    assert sorted(agent.self_model.session_wisdom) == ["About disks", "About queues"]
    assert agent.self_model.turns == 2


def test_the_loop_starts_at_the_given_depth_and_obeys_the_bridges_cap(messages_api, run):
    messages_api.otherwise = api.text("No tag.")
    given = SelfModel()
    loop = NoesisLoop(max_recursion_depth=9, bridge=PRISMBridge(max_depth=2))
    result = run(loop, "Why?", given, depth=1)
    assert (len(result.raw_turns), result.self_model.metacognitive_depth, given.turns) == (2, 2, 0)


def test_a_given_key_comes_before_the_environments(messages_api, run):
    messages_api.otherwise = answer("Yes.")
    run(NOESISAgent(), "Up?")
    run(NOESISAgent(api_key="given"), "Up?")
    assert [each.key for each in messages_api.requests] == [api.KEY, "given"]


def test_a_missing_key_is_named(messages_api, run, monkeypatch, tmp_path):
    for name in "ANTHROPIC_API_KEY", "ANTHROPIC_CONFIG_DIR", "XDG_CONFIG_HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(ValueError, match="set ANTHROPIC_API_KEY"):
        run(NOESISAgent(), "Up?")


def test_an_empty_task_is_refused_without_a_call(messages_api, run):
    with pytest.raises(ValueError, match="task is empty"):
        run(NOESISAgent(), " \n")
    assert messages_api.requests == []


@pytest.mark.parametrize(
    "setting",
    [{"confidence_threshold": 80}, {"max_recursion_depth": -1}, {"max_tokens": 0}, {"seed_dim": 0}],
)
def test_a_setting_out_of_range_is_refused(setting):
    with pytest.raises(ValueError, match="must be"):
        NOESISAgent(**setting)


def test_the_suite_and_its_children_have_no_key_and_no_way_to_the_real_service(tmp_path):
    for environment in os.environ, users_environment(tmp_path):
        assert "ANTHROPIC_API_KEY" not in environment
        assert environment["ANTHROPIC_BASE_URL"].startswith("http://127.0.0.1:")
    with anthropic.Anthropic(api_key=api.KEY) as client:
        assert client.base_url.host == "127.0.0.1"
