import re
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.api import answer
from tests.support.waiting import PATIENCE_S
from tests.support.workers import on_call, raise_alert, spawns

PHONE = {"width": 360, "height": 740}
expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture
async def page(notifying):
    """Fails if the page breaks its own policy, raises an error or turns to another host."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    faults, own = [], f"{notifying.connection.url}/"
    offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=offline)
        page = await browser.new_page(viewport=PHONE, is_mobile=True)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        yield page
        await browser.close()
    assert faults == []


@pytest.fixture
def open_as(page, notifying, api):
    async def open_as(role, mind, approval):
        await page.goto(f"{notifying.connection.url}/approvals/{mind.name}/{approval['id']}")
        token = (
            api.post("/tokens", {"name": f"the {role}", "role": role})["token"] if role else "no"
        )
        await page.get_by_label("token").fill(token)
        await page.get_by_role("button", name="Show").click()

    return open_as


def ask_to_post(mind, peer, body=None):
    parameters = {"url": peer.url, "json": body}
    mind.settle("/invocations", {"capability": "http.post", "parameters": parameters})
    return mind.only("/approvals")


def test_the_link_shows_nothing_and_changes_nothing_without_a_token(notifying, mind, peer):
    approval, url = ask_to_post(mind, peer), notifying.connection.url

    real = notifying.http.get(f"{url}/approvals/{mind.name}/{approval['id']}")
    unknown = notifying.http.get(f"{url}/approvals/nobody/nothing")

    assert (real.status_code, real.text) == (200, unknown.text)
    policy = real.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert not re.search(r"unsafe|\*|http|data:", policy)
    assert mind.only("/approvals") == approval


async def test_an_operator_sees_the_request_and_approves_it(page, open_as, api, stage):
    mind, before = api.new_mind(on_call()), spawns(stage)
    approval = raise_alert(mind)

    await open_as("operator", mind, approval)

    await expect(page.locator("#status")).to_have_text(re.compile(r"pending, .+ left"))
    for field in ("capability", "target", "reason", "risk"):
        await expect(page.locator(f"#{field}")).to_have_text(approval[field])
    await expect(page.locator("#parameters")).to_contain_text('"service": "atlas-worker"')
    assert mind.only("/approvals")["status"] == "pending"

    await page.get_by_role("button", name="Approve").click()

    await expect(page.locator("#status")).to_have_text("approved by the operator")
    await expect(page.get_by_role("button")).to_have_count(0)
    mind.settle("/messages", {"text": "Thanks."})
    assert spawns(stage) == before + 1
    assert await page.evaluate("localStorage.length + sessionStorage.length") == 0


async def test_parameters_stay_text_and_fit_a_phone_and_a_denial_keeps_its_note(
    page, open_as, mind, peer
):
    body = {"markup": "<img src=x><b>bold</b>", "long": "x" * 500, "turned": "a\u202eb"}
    await open_as("operator", mind, ask_to_post(mind, peer, body))

    await expect(page.locator("#parameters")).to_contain_text(body["markup"])
    await expect(page.locator("#parameters")).to_contain_text(r"a\u{202e}b")
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    await page.get_by_label("Note").fill("not today")
    await page.get_by_role("button", name="Deny").click()

    await expect(page.locator("#status")).to_contain_text("denied")
    assert mind.only("/approvals", status="denied")["note"] == "not today"


async def test_a_token_that_may_not_decide_is_told_why(page, open_as, mind, peer):
    approval = ask_to_post(mind, peer)
    await open_as(None, mind, approval)
    await expect(page.get_by_role("alert")).to_contain_text("token")
    await expect(page.locator("#approval")).to_be_hidden()

    await open_as("viewer", mind, approval)
    await page.get_by_role("button", name="Approve").click()

    await expect(page.get_by_role("alert")).to_contain_text("needs the role operator")
    await expect(page.get_by_label("token")).to_be_visible()
    assert mind.only("/approvals") == approval


async def test_the_second_to_decide_sees_the_first_ones_decision(page, open_as, mind, peer):
    approval = ask_to_post(mind, peer)
    await open_as("operator", mind, approval)
    await expect(page.locator("#status")).to_contain_text("pending")
    answer(mind.as_a("operator", "Mira").decide(approval, "deny"))

    await page.get_by_role("button", name="Approve").click()

    await expect(page.get_by_role("alert")).to_contain_text("no longer pending")
    await expect(page.locator("#status")).to_have_text("denied by Mira")
