"""The whole app through Slack's SDK, on real servers, with two gateway replicas."""

import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest

from noema_app.embedded.folder import LOOPBACK
from tests.support.forking import NOEMA
from tests.support.install import ForkedChild, Install
from tests.support.ports import free_ports
from tests.support.slack import (
    APP_TOKEN,
    BOT_TOKEN,
    CHANNEL,
    SIGNING_SECRET,
    Slack,
    buttons,
    mentions_anyone,
    shown,
    signed,
)
from tests.support.stage import WORKER, unhealthy_alert
from tests.support.waiting import PATIENCE_S, eventually
from tests.support.workers import on_call, running_stage, spawns

pytestmark = [pytest.mark.slow, pytest.mark.processes]

ANN, BOB, VIEWER, ELSEWHERE, STRANGER = "U0ANN", "U0BOB", "U0VIEWER", "U0ELSEWHERE", "U0STRANGER"
ROLES = {
    "S0SRE": "operator",
    BOB: {"role": "operator", "name": "bob"},
    VIEWER: "viewer",
    ELSEWHERE: {"role": "operator", "minds": ["another"]},
}
ANNS_NAME = f"Ann Lee (Slack {ANN})"


@pytest.fixture(scope="module")
def slack():
    with Slack() as slack:
        slack.names = {ANN: "Ann Lee", STRANGER: "Ann Lee"}
        slack.groups = {"S0SRE": [ANN]}
        yield slack


@pytest.fixture(scope="module")
def own_stage(tmp_path_factory):
    with running_stage(tmp_path_factory.mktemp("slack-stage")) as stage:
        yield stage


@pytest.fixture(scope="module")
def noema(tmp_path_factory, slack, own_stage):
    environment = own_stage.environment | {
        "NOEMA_NOTICE_ROUTES": json.dumps({"default": {"slack_channel": CHANNEL}}),
        "NOEMA_SLACK_API_URL": slack.url,
        "NOEMA_SLACK_BOT_TOKEN": BOT_TOKEN,
        "NOEMA_SLACK_APP_TOKEN": APP_TOKEN,
        "NOEMA_SLACK_SIGNING_SECRET": SIGNING_SECRET,
        "NOEMA_SLACK_ROLES": json.dumps(ROLES),
        "NO_PROXY": LOOPBACK,
        "no_proxy": LOOPBACK,
    }
    with Install(tmp_path_factory.mktemp("slack"), environment=environment) as install:
        eventually(lambda: slack.sockets, "Socket Mode")
        yield install


@pytest.fixture
def replica(noema, tmp_path):
    """The address of a second gateway, which takes only signed requests."""
    (port,) = free_ports([0])
    environment = noema.environment | {
        "NOEMA_NATS_URL": noema.secrets.nats_url_of("gateway"),
        "NOEMA_DATABASE_URL": noema.secrets.database_url_of("gateway"),
        "NOEMA_HTTP_PORT": str(port),
        "NOEMA_SLACK_APP_TOKEN": "",
    }
    command, url = [*NOEMA, "serve", "gateway"], f"http://{LOOPBACK}:{port}"
    child = ForkedChild("replica", command, {"env": environment}, log=tmp_path / "replica.log")

    def answers():
        assert child.process.poll() is None, child.log.read_text()
        with suppress(httpx2.TransportError):
            return noema.http.get(f"{url}/healthz").is_success

    child.start()
    try:
        eventually(answers, "the replica")
        yield url
    finally:
        child.process.terminate()
        child.process.wait(PATIENCE_S)


def post(noema, payload, url=None, **signing):
    return noema.http.post(f"{url or noema.connection.url}/slack", **signed(payload, **signing))


def paged(noema, slack):
    """A new mind that waits for an approval, and its message."""
    mind = noema.api.new_mind(on_call())
    mind.settle("/ingest/alertmanager", unhealthy_alert(f"atlas-{secrets.token_hex(3)}"))
    [message] = eventually(lambda: slack.posts(mind.name), "the message")
    eventually(lambda: mind.items("/notices", status="delivered"), "its record")
    return mind, message


def whisper(slack, user, payload):
    """Sends it, and returns what only that user is then shown."""
    before = len(slack.told_privately(user))
    slack.push(payload)
    return eventually(lambda: slack.told_privately(user)[before:], "a private answer")[0]


def payloads(mind, kind):
    return [each["payload"] for each in mind.items("/events", type=kind)]


def test_an_outage_is_approved_once_from_its_message_and_explained_in_its_thread(
    noema, slack, own_stage, replica
):
    mind = noema.api.new_mind(on_call(dependencies={"checkout": [WORKER]}))
    own_stage.break_worker()
    for subject in (WORKER, "checkout"):
        mind.settle("/ingest/alertmanager", unhealthy_alert(subject))
    [message] = eventually(lambda: slack.posts("checkout depends on it"), "the outage's message")
    approval, started = mind.only("/approvals"), spawns(own_stage)
    # A later approval, which the question below is not about.
    mind.settle("/ingest/alertmanager", unhealthy_alert("atlas-mail"))

    click = slack.click(ANN, message, "approve")
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda url: post(noema, click, url), (None, replica))
        envelopes = [slack.push(click), slack.push(click)]
    assert [each.status_code for each in answers] == [200, 200]
    eventually(lambda: set(envelopes) <= set(slack.acknowledged), "the acknowledgements")

    outcome = f"Approved by {ANNS_NAME}. Executed service.restart on {WORKER}."
    eventually(lambda: outcome in shown(message), "the outcome")
    eventually(lambda: own_stage.worker()[1], "the worker")
    assert "approve" not in buttons(message)
    assert spawns(own_stage) == started + 1
    assert mind.only("/executions", capability="service.restart")["status"] == "executed"
    assert mind.get(f"/approvals/{approval['id']}")["decided_by"] == ANNS_NAME
    assert not payloads(mind, "approval_answer_refused")

    def said():
        return [each for each in slack.replies(message) if "I asked first" in shown(each)]

    question = slack.mention(ANN, "Why did you ask?", under=message)
    assert post(noema, question, replica).is_success
    slack.push(question)
    text = shown(eventually(said, "the answer")[0])
    assert f"service.restart on {WORKER} was executed" in text
    assert f"under the {approval['rule']}. {ANNS_NAME} approved it." in text
    assert "atlas-mail" not in text

    again = whisper(slack, ANN, click | {"actions": [click["actions"][0] | {"action_ts": "1.1"}]})
    assert shown(again).startswith("Not done:")
    assert len(payloads(mind, "approval_answer_refused")) == 1
    assert len(said()) == len(mind.items("/replies")) == 1
    assert [each for each in slack.posts(mind.name) if "atlas-mail" not in shown(each)] == [message]
    assert BOT_TOKEN not in noema.log.read_text()


def test_whoever_has_no_role_or_no_signature_changes_nothing(noema, slack):
    mind, message = paged(noema, slack)
    approve = slack.click(ANN, message, "approve")

    assert post(noema, approve, secret="another secret").status_code == 401
    assert post(noema, approve, age_s=360).status_code == 401
    assert noema.http.post(f"{noema.connection.url}/slack", json=approve).status_code == 401
    for user in (STRANGER, VIEWER, ELSEWHERE):
        assert "Refused" in shown(whisper(slack, user, slack.click(user, message, "approve")))
    approve["actions"][0]["value"] += "0"
    assert "hash" in shown(whisper(slack, ANN, approve))
    whisper(slack, STRANGER, slack.mention(STRANGER, f"Restart {WORKER}.", under=message))
    whisper(slack, STRANGER, slack.click(STRANGER, message, "silence", "2 hours"))
    for _ in range(10):
        whisper(slack, STRANGER, slack.click(STRANGER, message, "acknowledge"))

    assert mind.only("/approvals")["status"] == "pending"
    assert mind.only("/incidents")["acknowledged_by"] is None
    assert not mind.items("/silences")
    assert len(payloads(mind, "observation_received")) == 1, "only the alert"
    *no_role, wrong_hash = payloads(mind, "approval_answer_refused")
    assert [(each["by"]["name"], each["reason"]) for each in no_role] == [
        (f"Ann Lee (Slack {STRANGER})", "the Slack user has no role"),
        (f"Someone (Slack {VIEWER})", "the Slack user has the role viewer"),
        (f"Someone (Slack {ELSEWHERE})", "the Slack user has no role for this mind"),
    ]
    assert wrong_hash["by"]["name"] == ANNS_NAME
    attempts = [each["attempt"] for each in payloads(mind, "slack_user_refused")]
    assert attempts == ["talk", "silence", *["acknowledge"] * 8]


def test_taking_it_from_someone_asks_first_and_a_silence_has_its_duration(noema, slack):
    mind, message = paged(noema, slack)
    late = slack.click(BOB, message, "acknowledge")

    slack.push(slack.click(ANN, message, "acknowledge"))
    eventually(lambda: f"Acknowledged by {ANNS_NAME}" in shown(message), "the owner")
    offer = whisper(slack, BOB, late)
    assert mind.only("/incidents")["acknowledged_by"] == ANNS_NAME
    assert ANNS_NAME in buttons(offer)["take_over"]["confirm"]["text"]["text"]

    slack.push(slack.click(BOB, offer, "take_over"))
    eventually(lambda: "Acknowledged by bob" in shown(message), "the new owner")

    silence = slack.click(BOB, message, "silence", "2 hours")
    slack.push(silence)
    told = f"bob silenced the present alerts of {mind.only('/incidents')['subject']} for 2 hours."
    eventually(lambda: told in map(shown, slack.replies(message)), "word of the silence")
    assert post(noema, silence).is_success
    eventually(lambda: not buttons(message), "the incident's end")
    [asked] = payloads(mind, "silence_requested")
    assert (asked["lasts"], asked["match"]["predicate"]) == ("2h", "alert:WorkerUnhealthy")
    assert mind.only("/silences")["by"] == "bob"


def test_a_silence_that_may_have_missed_some_alerts_says_so(noema, slack):
    mind = noema.api.new_mind({"responsibilities": [{"name": "mail", "when": {"subject": "mail"}}]})
    labels = {"service": "mail", "severity": "critical"}
    alerts = [{"labels": labels | {"alertname": f"F{n}"}, "status": "firing"} for n in range(7)]
    mind.settle("/ingest/alertmanager", {"alerts": alerts})
    [message] = eventually(lambda: slack.posts(mind.name), "the message")

    slack.push(slack.click(BOB, message, "silence", "2 hours"))

    [said] = eventually(lambda: [e for e in map(shown, slack.replies(message)) if "bob" in e])
    assert "Up to 2 more may still page" in said
    assert len(mind.items("/silences")) == 5


def test_only_a_persons_mention_is_read_and_the_answer_mentions_nobody(noema, slack):
    mind = noema.api.new_mind()
    fact = f"{mind.name}: The owner of billing is &lt;!channel&gt;."
    chatter, by_a_bot = (
        slack.mention(ANN, fact, type="message"),
        slack.mention(ANN, fact, bot_id="B"),
    )
    challenge = post(noema, {"type": "url_verification", "challenge": "c1"})
    for payload in (chatter, by_a_bot, {"type": "app_rate_limited"}):
        assert post(noema, payload).is_success

    slack.push(told := slack.mention(ANN, fact))

    [reply] = eventually(lambda: slack.replies(told["event"]), "the reply")
    [heard] = payloads(mind, "observation_received")
    assert (heard["text"], heard["trust"]) == ("The owner of billing is <!channel>.", "operator")
    assert shown(reply) == f"{mind.name}: {mind.only('/replies')['text']}"
    assert not mentions_anyone(reply)
    assert challenge.text == "c1"


def test_a_mention_in_a_thread_holds_its_subject_and_a_stranger_cannot_lift_that(noema, slack):
    mind, message = paged(noema, slack)

    slack.push(slack.mention(ANN, "Don't restart it tonight.", under=message))
    promise = f"I will not restart {mind.only('/incidents')['subject']}"

    eventually(lambda: any(promise in shown(e) for e in slack.replies(message)), "the reply")
    whisper(slack, STRANGER, slack.mention(STRANGER, "Lift all holds.", under=message))
    assert mind.only("/commitments", kind="promise")["status"] == "active"
    eventually(lambda: mind.only("/approvals")["status"] == "withdrawn", "the withdrawal")


def test_a_test_notice_is_one_post_with_no_buttons(noema, slack):
    noema.run("notice", "test", "default")

    [posted] = [each for each in slack.posts() if "test" in shown(each).lower()]
    assert not buttons(posted)


def test_slack_is_acknowledged_before_slow_work_is_done(noema, slack):
    newcomer = "U0NEWCOMER"
    slack.hanging |= {"users.info", "chat.postEphemeral"}
    try:
        envelope = slack.push(slack.mention(newcomer, "Hello"))
        eventually(lambda: envelope in slack.acknowledged, "the acknowledgement")
    finally:
        slack.hanging.clear()

    assert "Refused" in shown(eventually(lambda: slack.told_privately(newcomer), "the answer")[0])


def test_socket_mode_comes_back_after_a_refresh_and_after_a_dead_address(noema, slack):
    def comes_back(trouble):
        before = set(slack.sockets)
        trouble()
        eventually(lambda: slack.sockets and not before & set(slack.sockets), "a new connection")
        envelope = slack.push({"type": "app_rate_limited"})
        eventually(lambda: envelope in slack.acknowledged, "its acknowledgement")

    comes_back(slack.ask_to_reconnect)
    slack.dead_addresses = 1
    comes_back(slack.drop_connections)
