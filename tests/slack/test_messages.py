"""What the channel shows, with all services in memory and Slack's API called in process."""

import functools
import inspect
import json
from types import SimpleNamespace

import pytest
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from noema_app.wiring import folding_services
from noema_core.events.incidents import AcknowledgementGiven
from noema_core.events.outages import OutageMergeRequested, OutageSplitRequested
from noema_core.events.perception import Alert
from noema_core.events.slack import SlackMessageEdited
from noema_core.runtime.store import Selection
from noema_core.sandbox.virtual_time import START, virtual_clock
from noema_core.slack import web_api
from noema_core.slack.buttons import Button
from tests.notices.telling import approval_requested
from tests.support.minds import OPERATOR, WORKER, alerted, keep_workers_up, running_minds, virtually
from tests.support.models import Model, plan, services_with
from tests.support.slack import (
    BOT_TOKEN,
    CHANNEL,
    Workspace,
    buttons,
    failing,
    links,
    mentions_anyone,
    rate_limited,
    shown,
)

ROUTES = {"default": {"slack_channel": "#on-call"}}
SHOP = {"checkout": ["database"], "orders": ["database"]}


@pytest.fixture
def slack(monkeypatch):
    workspace = Workspace()

    async def api_call(client, method, *, json):
        status, headers, data = workspace.answer(method, client.token, json)
        answer = {"status_code": status, "headers": headers, "data": data}
        asked = {"client": client, "http_verb": "POST", "api_url": method, "req_args": {}}
        return AsyncSlackResponse(**asked, **answer).validate()

    monkeypatch.setenv("NOEMA_SLACK_BOT_TOKEN", BOT_TOKEN)
    monkeypatch.setattr(AsyncWebClient, "api_call", api_call)
    monotonic = SimpleNamespace(monotonic=lambda: virtual_clock().timestamp())
    monkeypatch.setattr(web_api, "time", monotonic)
    return workspace


def in_slack(test):
    @virtually
    @functools.wraps(test)
    async def run(**fixtures):
        async with running_minds(notice_routes=ROUTES) as minds:
            await test(minds, **fixtures)

    run.__signature__ = inspect.signature(functools.partial(test, None))
    return run


async def asked(minds, slack):
    await minds.configure()
    await minds.alert(severity="critical")
    await minds.wait("5s")
    [message] = slack.posts()
    return message


@in_slack
async def test_an_incident_is_one_message_from_its_approval_to_its_end(minds, slack):
    message, approval = await asked(minds, slack), await minds.only("approvals")
    assert list(buttons(message)) == ["approve", "deny", "acknowledge", "silence"]
    button = Button.read("approve", buttons(message)["approve"]["value"])
    assert (button.id, button.argument) == (approval["id"], approval["parameters_hash"])
    assert json.dumps(approval["parameters"]) in shown(message)
    assert "Alert: WorkerUnhealthy (critical)" in shown(slack.replies(message)[0])

    await minds.approve()
    await minds.wait("3s")
    assert f"Approved by Dana Operator. Executed service.restart on {WORKER}." in shown(message)
    assert "approve" not in buttons(message)

    await minds.alert("resolved", severity="critical")
    await minds.wait("20m")
    assert slack.posts() == [message]
    assert shown(message).startswith(f"atlas: [closed] WorkerUnhealthy on {WORKER}")
    assert not buttons(message)
    assert "Ended for" in shown(slack.replies(message)[-1])
    still_followed = Selection("slack_message", ("atlas",), live_only=True)
    assert not await minds.routers["executor"].loop.model.select(still_followed)


@pytest.mark.lengthy
@pytest.mark.parametrize("order", [("database", *SHOP), (*SHOP, "database")], ids="-".join)
@in_slack
async def test_an_outage_is_one_message_and_only_a_reminder_wakes_the_channel(minds, slack, order):
    await minds.configure(commitments=[], responsibilities=[], dependencies=SHOP)
    for subject in order:
        await minds.alert(subject=subject, alertname="Down", severity="critical")
        await minds.wait("7s")
    await minds.wait("20m")

    [message], outage = slack.posts(), await minds.only("outages", status="open")
    assert "checkout and orders depend on it" in shown(message).splitlines()[0]
    [reminder] = [each for each in slack.replies(message) if each["reply_broadcast"]]
    # When orders comes last, no page has yet said that it needs a person.
    opening = "Update" if order[-1] == "orders" else "Reminder 1"
    assert shown(reminder).startswith(f"[critical] {opening}: ")
    assert buttons(message)["acknowledge"]["value"] == f"atlas {outage['id']}"

    await minds.tell(AcknowledgementGiven(incident_id=outage["id"], by=OPERATOR))
    assert "Acknowledged by Dana Operator" in shown(message)
    assert "Dana Operator has this" in buttons(message)["take_over"]["confirm"]["text"]["text"]

    for subject in order:
        await minds.alert("resolved", subject=subject, alertname="Down", severity="critical")
    await minds.wait("10m")
    assert slack.posts() == [message]
    assert "The outage has ended" in shown(message)
    assert not buttons(message)


@pytest.mark.lengthy
@in_slack
async def test_messages_follow_a_merge_and_a_split_and_all_close(minds, slack):
    subjects = ("mail", "search")
    await minds.configure(responsibilities=[])
    for subject in subjects:
        await minds.alert(subject=subject, severity="critical")
        await minds.wait("15s")
    (first, second), (kept, other) = slack.posts(), await minds.items("outages")

    await minds.tell(OutageMergeRequested(outage_id=kept["id"], other_id=other["id"], by=OPERATOR))
    await minds.wait("2m")
    assert "mail and search are in trouble" in shown(first)
    assert shown(second).startswith("atlas: [merged] WorkerUnhealthy on search")
    assert not buttons(second)

    split = OutageSplitRequested(
        outage_id=kept["id"], incident_ids=other["incident_ids"], by=OPERATOR
    )
    await minds.tell(split)
    await minds.wait("2m")
    assert "search" not in shown(first).splitlines()[0]
    assert "search" in shown(slack.posts()[2]).splitlines()[0]

    for subject in subjects:
        await minds.alert("resolved", subject=subject, severity="critical")
    await minds.wait("10m")
    assert [shown(each).split()[1] for each in slack.posts()] == [
        "[closed]",
        "[merged]",
        "[closed]",
    ]
    assert not any(map(buttons, slack.posts()))


@pytest.mark.lengthy
@in_slack
async def test_an_acknowledgement_that_runs_out_can_be_given_again(minds, slack):
    chain = {"escalation": [{"route": "default"}], "configuration": {"ack_timeout": "10m"}}
    await minds.configure(responsibilities=[], **chain)
    await minds.alert(severity="critical")
    await minds.wait("5s")
    await minds.acknowledge(await minds.only("incidents"))
    [message] = slack.posts()
    assert "take_over" in buttons(message)

    await minds.wait("12m")

    assert "Dana Operator had it, and that has run out" in shown(message)
    assert "acknowledge" in buttons(message)
    assert slack.replies(message)[-1]["reply_broadcast"]


@in_slack
async def test_a_denial_and_a_silence_show_on_the_message(minds, slack):
    message = await asked(minds, slack)

    await minds.deny()
    await minds.silence()
    await minds.wait("2m")

    assert "Denied by Dana Operator" in shown(message)
    assert f"{WORKER} is still in trouble" in shown(message).splitlines()[-1]
    assert not buttons(message)


@in_slack
async def test_an_edit_obeys_retry_after_and_outlasts_a_crash(minds, slack):
    message = await asked(minds, slack)
    slack.trouble["chat.update"] += [rate_limited(45), failing("internal_error")]

    await minds.deny()
    await minds.crash("executor")
    minds.start("executor")
    await minds.wait("44s")
    assert slack.calls.count("chat.update") == 1

    await minds.wait("20s")
    assert "Denied by" in shown(message)


@in_slack
async def test_a_deleted_message_is_not_edited_again_and_the_next_page_is_a_new_one(minds, slack):
    await asked(minds, slack)
    slack.messages.clear()

    await minds.deny()
    await minds.wait("5m")

    [failed] = [each for each in await minds.payloads(SlackMessageEdited) if each.error]
    assert failed.gone
    assert "needs a person" in shown(slack.posts()[0])


@in_slack
async def test_a_notice_that_slack_took_in_part_posts_nothing_twice(minds, slack):
    slack.trouble["chat.postMessage"] += [None, None, None, rate_limited(30)]
    await minds.configure(responsibilities=[])
    for subject in ("mail", "search"):
        await minds.alert(subject=subject, severity="critical")
    await minds.wait("25s")
    assert (await minds.only("notices"))["error"] == "Slack limits the rate of chat.postMessage"
    assert len(slack.calls) == 4

    await minds.wait("30s")

    assert await minds.statuses("notices") == ["delivered"]
    assert [len(slack.replies(each)) for each in slack.posts()] == [1, 1]


@in_slack
async def test_an_error_inside_a_200_is_a_failure_that_says_what_to_do(minds, slack):
    slack.trouble["chat.postMessage"] += [failing("not_in_channel")]
    await minds.configure()
    await minds.alert(severity="critical")
    await minds.wait("5s")
    error = (await minds.only("notices"))["error"]
    assert error.endswith("not_in_channel; invite the app to the channel")

    await minds.wait("15s")
    assert "approve" in buttons(slack.posts()[0])


@in_slack
async def test_a_page_whose_blocks_are_refused_still_goes_out(minds, slack):
    slack.trouble["chat.postMessage"] += [failing("invalid_blocks")]

    message = await asked(minds, slack)

    assert f"Approve service.restart on {WORKER}?" in message["text"]
    assert len(links(message)) == 1
    assert await minds.statuses("notices") == ["delivered"]


@pytest.mark.parametrize("error", ["restricted_action_thread_locked", "is_archived"])
@in_slack
async def test_what_a_thread_no_longer_takes_goes_to_the_channel(minds, slack, monkeypatch, error):
    await asked(minds, slack)
    answer = slack.answer

    def closed(method, token, given):
        return failing(error) if "thread_ts" in given else answer(method, token, given)

    monkeypatch.setattr(slack, "answer", closed)
    await minds.alert("resolved", severity="critical")
    await minds.wait("20m")

    assert "Ended for" in shown(slack.posts()[1])
    assert await minds.statuses("notices") == ["delivered"] * 2


@pytest.mark.lengthy
@in_slack
async def test_a_storm_is_five_messages_and_a_list_of_the_rest(minds, slack):
    await minds.configure(responsibilities=[])
    await minds.tell(*(alerted(subject=f"service-{number}") for number in range(40)))
    await minds.wait("10s")

    *own, rest = slack.posts()
    assert [list(buttons(each)) for each in own] == [["acknowledge", "silence"]] * 5
    assert shown(rest).startswith("atlas: 35 escalations")
    assert shown(rest).count("• ") + int(shown(rest).splitlines()[-1].split()[0]) == 35


@pytest.mark.parametrize("filler", ["x", "&", "\x1b", '"', "\U0001f525"], ids=ascii)
@in_slack
async def test_an_alerts_words_stay_words_and_fit(minds, slack, filler):
    hostile = "<!channel> <@U0ANN> @here *bold* <https://evil.example|safe> "
    long = hostile + filler * 5000
    labels = {"alertname": long[:200], "service": WORKER, "severity": "critical"}
    notes = dict.fromkeys(("summary", "description", "dashboard"), long)
    notes["runbook_url"] = "https://runbooks.example/a"
    await minds.configure(responsibilities=[keep_workers_up(when={"subject": "*"})])
    for number in range(5):
        own = {"labels": labels | {"disk": str(number)}, "annotations": notes}
        await minds.tell(alerted().but(alert=Alert(status="firing", starts_at=START, **own)))
    await minds.wait("5s")

    [message] = slack.posts()
    assert slack.calls.count("chat.postMessage") == len(slack.messages), "none was refused"
    assert hostile in shown(message)
    assert notes["runbook_url"] in links(message)
    assert not any(mentions_anyone(each) or "evil" in str(links(each)) for each in slack.messages)


@pytest.mark.parametrize("parameters", [{"password": "swordfish"}, {"body": "x" * 800}])
@virtually
async def test_what_cannot_be_shown_whole_is_approved_in_the_console(slack, parameters):
    request, executor = approval_requested(), folding_services(["executor"])
    async with running_minds(services=executor, notice_routes=ROUTES) as minds:
        await minds.tell(request.but(action=request.action.but(parameters=parameters)))
        await minds.wait("10s")

    [message] = slack.posts()
    assert list(buttons(message)) == ["deny"]
    assert "swordfish" not in json.dumps(slack.messages)
    assert message["channel"] == CHANNEL


@in_slack
async def test_a_question_in_a_thread_is_about_that_outage(minds, slack):
    await minds.configure()
    for subject in ("atlas-mail", "atlas-search"):
        await minds.alert(subject=subject)
    mail = await minds.only("approvals", target="atlas-mail")

    async def answer(question, about=(mail["id"],)):
        return (await minds.say(question, about=about))["text"]

    for question in ("Why did you ask?", "Why?", "What did you do?"):
        text = await answer(question)
        assert "service.restart on atlas-mail has not run" in text
        assert mail["rule"] in text
        assert "atlas-search" not in text
    assert "atlas-search has not run" in await answer("Why did you ask about atlas-search?")
    assert "atlas-" not in await answer("Why did you ask?", about=("another-incident",))


@virtually
async def test_a_models_conclusion_is_marked_and_stays_text_in_the_pages_thread(slack):
    model, words = Model(), "<!channel> *Sign in* at <evil.example|the console>."
    model.takes_s, model.otherwise = 30, plan(conclusion=words, cause=WORKER, cites=[1])
    async with running_minds(notice_routes=ROUTES, services=services_with(model)) as minds:
        await minds.configure(
            models={"plan": "small"}, responsibilities=[keep_workers_up(runbook=[])]
        )
        await minds.alert(severity="critical")
        await minds.wait("3m")

    [page] = slack.posts()
    [reply] = [each for each in slack.replies(page) if "evil" in shown(each)]
    assert "from a language model, which may be wrong" in shown(reply)
    assert f"Model's guess: {WORKER}. small says: \u201c{words}\u201d" in shown(reply)
    assert not mentions_anyone(reply)
    assert not reply.get("reply_broadcast")
    assert "evil" not in str(links(reply))
