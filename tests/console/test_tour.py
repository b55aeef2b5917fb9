"""The demo incident in Chromium, from the one-time link to the belief behind a reply."""

import pytest
from playwright.async_api import expect

from tests.console.browsing import DESKTOP, PHONE
from tests.console.test_approving import ask_to_post
from tests.support.api import answer
from tests.support.waiting import eventually
from tests.support.workers import on_call, raise_alert


@pytest.mark.slow
@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
async def test_sign_in_approve_why_chat_and_belief(page, viewport, api, stage):
    async def follow(name, heading, within=page):
        await within.get_by_role("link", name=name).first.click()
        await expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
        assert await page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]

    mind = api.new_mind(on_call())
    await page.goto(api.as_a("operator", "Mira", minds=[mind.name]).post("/sign-in-links")["url"])
    await page.get_by_role("button", name="Sign in").press("Enter")
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    stage.break_worker()
    raise_alert(mind)
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator("[data-status]")).to_have_text("approved by Mira")
    eventually(lambda: mind.items("/incidents", status="fulfilled"), "the verified fix")
    assert stage.worker()[1]

    await follow("See why", "Why this approval")
    kinds = await page.locator(".graph li b").all_inner_texts()
    cut_off = "rows => rows.filter(row => row.scrollHeight > row.clientHeight + 1).length"
    assert await page.locator(".graph li span").evaluate_all(cut_off) == 0
    story = ["observation", "belief", "want", "intention", "approval", "execution", "prediction"]
    assert [kind for kind in dict.fromkeys(kinds) if kind in story] == story
    await expect(page.locator(".graph")).to_contain_text("the outcome was verified")
    await expect(page.locator(".drawing circle")).to_have_count(len(kinds))
    assert await page.locator(".drawing path").count() >= len(kinds) - 1
    node = page.locator(".drawing circle").nth(kinds.index("execution"))
    row = await page.locator(".graph li").nth(kinds.index("execution")).bounding_box()
    assert row["y"] < (await node.bounding_box())["y"] < row["y"] + row["height"]
    await node.click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Why this execution")

    await follow("Chat", "Chat")
    await page.get_by_label("Message").fill("The queue is slow.")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("log")).to_contain_text("I believe")
    await follow("Why this reply", "Why this reply")
    await follow("belief", "The queue is slow", page.locator(".graph ol"))
    await expect(page.locator(".family")).to_contain_text("Mira")
    await expect(page.get_by_role("img", name="The score over time")).to_be_visible()

    await follow("Timeline", "Timeline")
    await page.get_by_text("Narrow it down").click()
    await page.get_by_label("Category").select_option("belief")
    await page.get_by_role("button", name="Filter").click()
    await expect(page.get_by_role("link", name="Clear")).to_be_visible()
    await page.locator(".events summary").first.click()
    mind.settle("/messages", {"text": "The cache is cold."})
    await expect(page.locator(".events summary").first).to_contain_text("The cache is cold")
    await expect(page.locator(".events details[open]")).to_contain_text("The queue is slow")


async def test_a_request_that_takes_anothers_place_has_its_own_buttons(page, open_as, mind, peer):
    first = ask_to_post(mind, peer, "first")
    await open_as("operator", "/", minds=[mind.name])
    await page.get_by_label("Note").fill("meant for the first")
    await page.route("**/?seen=*", lambda route: route.fulfill(status=204))
    answer(mind.decide(first, "deny"))
    second = ask_to_post(mind, peer, "second")

    await page.unroute_all()

    await page.locator(f"#approval-{second['id']} .primary:disabled").wait_for()
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator("[data-status]")).to_contain_text("approved")
    assert mind.get(f"/approvals/{second['id']}")["note"] == ""


async def test_a_live_page_says_when_it_is_stale(page, open_as, mind, refusals):
    await open_as("viewer", "/", minds=[mind.name])
    refusals.append(503)

    await page.route("**/?seen=*", lambda route: route.fulfill(status=503, body="away"))

    await expect(page.get_by_role("status")).to_contain_text("may be out of date")
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    await page.unroute_all()
    await expect(page.get_by_role("status")).to_be_hidden()


async def test_the_theme_is_chosen_by_keyboard_and_is_kept(page, open_as, mind):
    await open_as("viewer", "/", minds=[mind.name])
    account, theme = page.get_by_label("Account"), page.get_by_label("Theme")

    await account.focus()
    for key in ("Enter", "Tab", "End", "Escape"):
        await page.keyboard.press(key)

    await expect(theme).to_be_hidden()
    await expect(account).to_be_focused()
    await page.reload()
    await expect(page.locator("html")).to_have_css("color-scheme", "dark")
    await account.click()
    await expect(theme).to_have_value("dark")
    await page.mouse.click(5, 600)
    await expect(theme).to_be_hidden()
