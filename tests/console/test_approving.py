import json

import pytest
from playwright.async_api import expect

from tests.console.browsing import PHONE, destination, text_of
from tests.support.api import answer
from tests.support.workers import on_call, raise_alert, spawns


def ask_to_post(mind, peer, body=None):
    parameters = {"url": peer.url, "json": body}
    asked = mind.settle("/invocations", {"capability": "http.post", "parameters": parameters})
    return mind.get(f"/approvals/{asked['approval_id']}")


def link_to(approval):
    return f"/approvals/{approval['mind']}/{approval['id']}"


def test_the_link_shows_nothing_and_changes_nothing_without_a_session(visitor, mind, peer):
    approval, stranger = ask_to_post(mind, peer), visitor()

    real = stranger.get(link_to(approval), follow_redirects=True)
    unknown = stranger.get("/approvals/nobody/nothing", follow_redirects=True)

    assert (real.status_code, real.url.path, text_of(real)) == (200, "/sign-in", text_of(unknown))
    assert mind.only("/approvals") == approval


@pytest.mark.slow
async def test_an_operator_follows_a_notices_link_and_approves(page, open_as, api, stage):
    mind, before = api.new_mind(on_call()), spawns(stage)
    approval = raise_alert(mind)

    await open_as("operator", link_to(approval))

    await expect(page.locator("[data-status]")).to_have_text("open while it fires")
    for fact in ("fails its health check", "WorkerUnhealthy (critical) on service atlas-worker"):
        await expect(page.get_by_role("article")).to_contain_text(fact)
    for field in ("capability", "target", "reason", "risk", "rule"):
        await expect(page.get_by_role("article")).to_contain_text(approval[field])
    await expect(page.locator("pre")).to_contain_text('"service": "atlas-worker"')
    await expect(page.get_by_role("link", name="reported WorkerUnhealthy firing")).to_be_visible()
    await expect(page.get_by_role("button", name="Approve")).to_be_in_viewport(ratio=1)
    assert mind.only("/approvals")["status"] == "pending"

    await page.get_by_role("button", name="Approve").click()

    await expect(page.locator("[data-status]")).to_have_text("approved by the operator")
    await expect(page.get_by_role("button")).to_have_count(0)
    mind.settle("/messages", {"text": "Thanks."})
    assert spawns(stage) == before + 1
    assert await page.evaluate("localStorage.length + sessionStorage.length") == 0
    assert await page.evaluate("document.cookie.replace(/noema_zone=[^;]*/, '')") == ""


async def test_parameters_stay_text_and_fit_a_phone_and_a_denial_keeps_its_note(
    page, open_as, mind, peer
):
    body = {"markup": "<img src=x><b>bold</b>", "long": "x" * 500, "turned": "a\u202eb"}
    await open_as("operator", link_to(ask_to_post(mind, peer, body)))

    await expect(page.locator("pre")).to_contain_text(body["markup"])
    await expect(page.locator("pre")).to_contain_text(r"a\u{202e}b")
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    await page.get_by_label("Note").fill("not today")
    await page.get_by_role("button", name="Deny").click()

    await expect(page.locator("[data-status]")).to_contain_text("denied")
    assert mind.only("/approvals", status="denied")["note"] == "not today"


async def test_the_inbox_is_live_and_keeps_what_is_being_typed(page, open_as, mind, peer, refusals):
    await open_as("operator", "/", minds=[mind.name])
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    first, second = ask_to_post(mind, peer, 1), ask_to_post(mind, peer, 2)
    card = page.locator(f"#approval-{second['id']}")
    await card.get_by_text("Change the parameters").click()
    await card.get_by_label("Parameters").fill('{"url": ')
    refusals.append(400)
    await card.get_by_role("button", name="Run with these").click()
    await expect(card.get_by_role("alert")).to_contain_text("not valid JSON")

    answer(mind.decide(first, "deny"))

    await expect(page.get_by_role("article")).to_have_count(1)
    await expect(card.get_by_label("Parameters")).to_have_value('{"url": ')
    changed = {"url": peer.url, "json": "changed"}
    await card.get_by_label("Parameters").fill(json.dumps(changed))
    await card.get_by_role("button", name="Run with these").click()
    await expect(page.locator("[data-status]")).to_contain_text("approved")
    assert mind.get(f"/approvals/{second['id']}")["changed"]["parameters"] == changed


def test_a_viewer_is_told_what_deciding_needs(visitor, mind, peer):
    shown = visitor("viewer").page(link_to(ask_to_post(mind, peer)))

    assert "needs the role operator" in text_of(shown)
    assert text_of(shown, "//main//button") == ""


def test_the_second_to_decide_sees_the_first_ones_decision(visitor, mind, peer):
    approval, operator = ask_to_post(mind, peer), visitor("operator")
    answer(mind.as_a("operator", "Mira").decide(approval, "deny"))

    late = operator.submit(
        link_to(approval), choice="approve", parameters_hash=approval["parameters_hash"]
    )

    assert (late.status_code, "no longer pending" in text_of(late)) == (409, True)
    assert text_of(operator.page(link_to(approval)), "//*[@data-status]") == "denied by Mira"


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"choice": "approve", "parameters_hash": "another"}, 409, "parameters_hash"),
        ({"choice": "grant", "parameters_hash": "another", "expires_in": "1h"}, 409, "hash"),
        ({"choice": "grant", "expires_in": "8d"}, 422, "at most 7 days"),
        ({"choice": "change", "parameters": "null"}, 422, "JSON object"),
        ({"choice": ""}, 422, "choice"),
    ],
)
def test_a_faulty_answer_decides_nothing(visitor, mind, peer, fields, status, cause):
    approval = ask_to_post(mind, peer)
    sent = {"parameters_hash": approval["parameters_hash"]} | fields

    refused = visitor("operator").submit(link_to(approval), **sent)

    assert (refused.status_code, cause in text_of(refused)) == (status, True)
    assert (mind.only("/approvals"), mind.items("/grants")) == (approval, [])


def test_a_grant_approves_and_covers_the_next_and_is_given_once_if_sent_twice(visitor, mind, peer):
    approval, operator = ask_to_post(mind, peer), visitor("operator")
    sent = {"parameters_hash": approval["parameters_hash"], "expires_in": "1h", "count": "2"}

    for _ in range(2):
        destination(operator.submit(link_to(approval), choice="grant", form_id="one", **sent))

    grant = mind.only("/grants")
    assert (grant["target"], grant["count"]) == (approval["target"], 2)
    assert mind.only("/approvals")["status"] == "approved"
    again = {"capability": "http.post", "parameters": approval["parameters"]}
    assert mind.settle("/invocations", again)["effect"] == "ALLOW"
