"""In Chromium: nothing that is typed is lost, and nothing that failed looks accepted."""

import asyncio
import json

import pytest
from playwright.async_api import expect

from tests.console.browsing import NETWORK_ERRORS, token_for
from tests.console.test_approving import ask_to_post, link_to
from tests.support.api import answer
from tests.support.stage import unhealthy_alert


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def freeze(page):
    """The page goes stale, until `unroute_all`."""
    await page.route("**/*seen=*", lambda route: route.fulfill(status=204))


async def hold(page, address):
    """Posts to it wait until the event is set."""
    released = asyncio.Event()

    async def held(route):
        if route.request.method == "POST":
            await released.wait()
        await route.continue_()

    await page.route(address, held)
    return released


async def test_edited_parameters_are_never_passed_over(page, open_as, mind, peer, refusals):
    await open_as("operator", link_to(ask_to_post(mind, peer, "asked")))
    refusals.append(409)
    edited = {"url": peer.url, "json": "edited"}
    await page.get_by_label("Note").fill("the other body")
    await page.get_by_text("Change the parameters").click()
    await page.get_by_text("Grant it for a while").click()
    await page.get_by_label("Parameters").fill(json.dumps(edited))

    for label in ("Approve", "Run it and grant"):
        await button(page, label).click()
        await expect(page.get_by_role("alert")).to_contain_text("nothing was approved")
    assert (mind.only("/approvals")["status"], mind.items("/grants")) == ("pending", [])

    await button(page, "Run with these instead").click()
    await expect(page.locator("[data-status]")).to_contain_text("approved")
    decided = mind.only("/approvals")
    assert (decided["changed"]["parameters"], decided["note"]) == (edited, "the other body")


async def test_a_grant_keeps_the_note_and_enter_decides_nothing(page, open_as, mind, peer):
    await open_as("operator", link_to(ask_to_post(mind, peer, "line\n\u202eé")))
    await page.get_by_label("Note").fill("for the release")
    await page.get_by_text("Grant it for a while").click()
    await page.get_by_label("Times").fill("3")

    await page.keyboard.press("Enter")
    await button(page, "Run it and grant").click()

    await expect(page.locator("[data-status]")).to_contain_text("approved")
    assert (mind.only("/approvals")["note"], mind.only("/grants")["count"]) == (
        "for the release",
        3,
    )


@pytest.mark.parametrize("card_goes_first", [False, True])
async def test_a_refused_denial_outlasts_its_card(
    page, open_as, mind, peer, refusals, card_goes_first
):
    approval = ask_to_post(mind, peer)
    await open_as("operator", "/", minds=[mind.name])
    refusals.append(409)
    released = await hold(page, "**/approvals/**")
    if not card_goes_first:
        await freeze(page)
    await button(page, "Deny").click()
    answer(mind.decide(approval))

    if not card_goes_first:
        released.set()
        await expect(page.get_by_role("article").get_by_role("alert")).to_be_visible()
        await page.unroute_all()
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    released.set()

    await expect(page.get_by_role("alert")).to_contain_text("Deny: Approve http.post")
    await expect(page.get_by_role("alert")).to_contain_text("no longer pending")
    await button(page, "Dismiss").click()
    await expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("lost_in", ["the network", "a proxy"])
async def test_a_denial_that_never_arrived_says_so(page, open_as, mind, peer, refusals, lost_in):
    approval = ask_to_post(mind, peer)
    await open_as("operator", "/", minds=[mind.name])
    refusals += [502, *NETWORK_ERRORS]
    await page.route(
        "**/approvals/**",
        lambda route: route.fulfill(status=502) if lost_in == "a proxy" else route.abort(),
    )

    await button(page, "Deny").click()

    ask_to_post(mind, peer, "another")
    await expect(page.get_by_role("article")).to_have_count(2)
    card = page.locator(f"#approval-{approval['id']}")
    await expect(card.get_by_role("alert")).to_contain_text("may not have been done")
    await page.unroute_all()
    await button(card, "Deny").click()
    await expect(page.get_by_text("denied by the operator")).to_be_visible()


async def test_a_stale_page_asks_before_it_replaces_an_incidents_owner(page, open_as, api):
    mind = api.new_mind()
    mind.settle("/ingest/alertmanager", unhealthy_alert())
    await open_as("operator", "/incidents", minds=[mind.name])
    await freeze(page)
    path = f"/incidents/{mind.only('/incidents')['id']}/acknowledge"
    mind.as_a("operator", "Mira").post(path)

    await button(page, "Acknowledge").click()
    await expect(page.get_by_role("alert")).to_contain_text("Mira had already acknowledged")
    assert mind.only("/incidents")["acknowledged_by"] == "Mira"

    mind.as_a("operator", "Tom").post(path, {"take_over": True})
    await button(page, "Take it over").click()
    await expect(page.get_by_role("alert")).to_contain_text("Tom had already acknowledged")

    await button(page, "Take it over").click()
    await expect(page.locator(".badges")).to_contain_text("the operator")
    await expect(page.get_by_role("alert")).to_have_count(0)


async def say(page, text):
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")


async def test_messages_sent_while_one_is_under_way_all_arrive(page, open_as, mind):
    await open_as("user", f"/minds/{mind.name}/chat")
    released = await hold(page, "**/chat")
    texts = ["The queue is slow.", "The cache is cold.", "The cache is cold."]

    for text in texts:
        await say(page, text)
    await page.get_by_label("Message").fill("half a thought")
    released.set()

    await expect(page.locator(".theirs p")).to_have_text(texts)
    await expect(page.get_by_label("Message")).to_have_value("half a thought")


async def test_a_message_whose_answer_is_lost_is_put_back_and_arrives_once(
    page, open_as, mind, refusals
):
    await open_as("user", f"/minds/{mind.name}/chat")
    refusals += NETWORK_ERRORS

    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    await page.route("**/chat", lose_the_answer, times=1)
    await say(page, "The queue is slow.")
    await expect(page.get_by_role("alert")).to_contain_text("did not answer")
    await expect(page.get_by_label("Message")).to_have_value("The queue is slow.")

    await page.keyboard.press("Enter")
    await say(page, "Thanks.")
    await expect(page.locator(".theirs p")).to_have_text(["The queue is slow.", "Thanks."])


async def test_messages_to_a_paused_mind_are_shown_as_waiting(page, open_as, mind):
    mind.settle("/messages", {"text": "Hello."})
    mind.post("/pause")
    mind.post("/messages", {"text": "From elsewhere."})
    mind.post("/messages", {"text": "This gets no reply.", "trust": "low"})
    await open_as("user", f"/minds/{mind.name}/chat")
    texts = ["Hello.", "From elsewhere.", "The queue is slow."]

    await say(page, texts[-1])

    await expect(page.locator(".theirs p")).to_have_text(texts)
    await page.reload()
    await expect(page.get_by_text("Waiting: it is paused")).to_have_count(2)
    mind.settle("/resume")
    await expect(page.get_by_role("link", name="Why this reply")).to_have_count(3)
    await expect(page.locator(".theirs p")).to_have_text(texts)


async def test_a_result_is_only_shown_under_the_form_that_gave_it(page, open_as, mind, refusals):
    await open_as("viewer", f"/minds/{mind.name}/policy")
    refusals += NETWORK_ERRORS
    await page.get_by_text("Back-test a change to the mind file").click()
    rules = page.get_by_label("Proposed rules")
    shown = page.locator("form", has=rules).locator(".answer")

    async def run(expected):
        await button(page, "Run the back-test").click()
        await expect(shown).to_contain_text(expected)

    await run("recorded")
    await rules.fill("[ ]")
    await expect(shown).to_be_empty()

    await run("recorded")
    await page.route("**/backtest", lambda route: route.abort(), times=1)
    await run("did not answer")
    await expect(shown).not_to_contain_text("recorded")

    released = await hold(page, "**/backtest")
    await button(page, "Run the back-test").click()
    await rules.fill("[]")
    released.set()
    await expect(shown).to_contain_text("The form was changed meanwhile")


@pytest.mark.parametrize("over_plain_http", [False, True])
async def test_an_older_tab_signs_out(page, open_as, api, mind, refusals, over_plain_http):
    await open_as("viewer", "/minds", minds=[mind.name])
    newer = await page.context.new_page()
    # A poll after the sign-out would reload this tab just as the test does.
    await freeze(newer)
    await newer.route("**/waiting", lambda route: route.fulfill(status=204))
    await newer.goto("/sign-in")
    await newer.get_by_label("Token").fill(token_for(api, "operator", minds=[mind.name])["token"])
    await button(newer, "Sign in").click()
    await newer.get_by_role("navigation", name="Main").wait_for()

    async def without_fetch_metadata(route):
        await route.fulfill(
            response=await route.fetch(
                headers={"sec-fetch-site": "none"}
                | {
                    name: value
                    for name, value in route.request.headers.items()
                    if name == "content-type"
                }
            )
        )

    if over_plain_http:
        refusals.append(403)
        await page.route("**/sign-out", without_fetch_metadata, times=1)
    await page.get_by_label("Account").click()
    await button(page, "Sign out").click()
    if over_plain_http:
        await expect(page.get_by_role("main")).to_contain_text("still signed in, as the operator")
        await button(page, "Sign out now").click()

    await expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    await newer.reload()
    await expect(newer.get_by_role("heading", level=1)).to_have_text("Sign in")


async def test_an_error_names_its_field_keeps_what_was_typed_and_stays(
    page, open_as, mind, refusals
):
    refusals.append(422)
    mind.post("/snapshots", {})
    await open_as("operator", f"/minds/{mind.name}/snapshots")
    await page.get_by_text("Fork it").click()
    name, error = page.get_by_label("The new mind's name"), page.get_by_role("alert")

    await name.fill("My Fork")
    await button(page, "Fork").click()

    await expect(error).to_contain_text("“The new mind's name”: use only lower-case letters")
    await expect(name).to_have_value("My Fork")
    await expect(name).to_have_attribute("aria-invalid", "true")
    await name.fill("my-fork")
    await expect(error).to_be_visible()
    await button(page, "Dismiss").click()
    await expect(error).to_have_count(0)


async def test_long_work_shows_that_it_is_going_on(page, open_as, mind):
    await open_as("operator", f"/minds/{mind.name}/replay")
    released = await hold(page, "**/replay")

    await button(page, "Replay").click()

    await expect(page.get_by_role("progressbar")).to_be_visible()
    await expect(page.locator(".working")).to_contain_text("s so far")
    released.set()
    await expect(page.get_by_role("progressbar")).to_have_count(0)
