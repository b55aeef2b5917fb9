import json

import pytest

from tests.notices.telling import SECRET
from tests.support.waiting import eventually
from tests.support.workers import on_call, raise_alert

pytestmark = pytest.mark.slow


def test_a_notice_outlasts_a_failing_webhook_and_a_kill_and_its_link_opens(notifying, api, peer):
    peer.routes["notices"] = lambda received: (500, {}, received.path.encode())
    mind = api.new_mind(on_call())
    try:
        approval = raise_alert(mind)
        [failed] = eventually(lambda: mind.items("/notices", status="retrying"), "a failed try")
        notifying.kill("executor")
    finally:
        del peer.routes["notices"]
    notifying.wait_until_ready()
    [notice] = eventually(lambda: mind.items("/notices", status="delivered"), "the delivery")

    assert (failed["id"], failed["error"]) == (notice["id"], "the default webhook answered 500")
    bodies = [json.loads(each.body) for each in peer.received("notices")]
    [item] = [body for body in bodies if body["id"] == notice["id"]][-1]["items"]
    assert item["url"] == f"{notifying.connection.url}/approvals/{mind.name}/{approval['id']}"
    signing_in = notifying.http.get(item["url"], follow_redirects=True)
    assert signing_in.headers["content-type"].startswith("text/html")
    assert approval["id"] in signing_in.text, "signing in leads on to the approval"
    assert mind.only("/approvals") == approval
    assert "a notice was not delivered" in notifying.log.read_text()
    assert SECRET not in notifying.log.read_text() + json.dumps(mind.items("/events"))


def test_notify_send_has_arrived_once_the_mind_is_settled(mind, peer):
    said = {"text": "Back up <now>", "route": "chat"}

    asked = mind.settle("/invocations", {"capability": "notify.send", "parameters": said})

    [received] = peer.received("chat-notices")
    assert asked["effect"] == "ALLOW"
    assert json.loads(received.body)["text"] == f"{mind.name}: 1 message\n• Back up &lt;now&gt;"
    assert mind.get(f"/notices/{asked['execution_id']}")["status"] == "delivered"
