"""One night's outage in Chromium, and every page's accessibility, on an install of their own."""

import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.async_api import expect

from noema_core.base.clock import wall_clock
from noema_core.sandbox.virtual_time import run_virtually
from noema_gateway.console.routes import PAGES
from tests.autonomy.test_served import give_past, hours_of_incidents
from tests.console import night
from tests.console.browsing import DESKTOP, NETWORK_ERRORS, PHONE, destination, text_of, tree_of
from tests.console.test_forms import press
from tests.support.install import Install
from tests.support.minds import MIND
from tests.support.peer import Peer
from tests.support.waiting import eventually
from tests.support.workers import running_stage

pytestmark = pytest.mark.slow

# A folder in which to save what the browser saw, as for the manual's images.
SCREENSHOTS = os.environ.get("SCREENSHOTS")
ROUTES = [route for page in PAGES for route in page.router.routes if "GET" in route.methods]
UNFOLD = "document.querySelectorAll('main details').forEach((each) => (each.open = true))"
# The console does not poll in a hidden tab, so nothing moves under a check or a tap.
HOLD_STILL = "Object.defineProperty(document, 'hidden', { value: true })"
# A rule's impact is fixed, so those that cannot find a serious fault are not run.
FAULTS = """async () => {
  const lesser = axe._audit.rules.filter(({ impact }) => ["minor", "moderate"].includes(impact));
  const rules = Object.fromEntries(lesser.map(({ id }) => [id, { enabled: false }]));
  const options = { rules, resultTypes: ["violations"], selectors: false, preload: false };
  const found = await axe.run(options);
  const faults = found.violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 150)}`);
  const broken = (each) => each.offsetHeight > 1.9 * parseFloat(getComputedStyle(each).lineHeight);
  if ([...document.querySelectorAll(".severity")].some(broken)) faults.push("a severity is broken");
  const page = document.documentElement;
  return page.scrollWidth > page.clientWidth ? [...faults, "it is wider than the screen"] : faults;
}"""


@pytest.fixture(scope="module")
def metrics():
    return night.Metrics()


@pytest.fixture(scope="module")
def install(tmp_path_factory, metrics):
    """It has a Prometheus, and a mind that has earned two proposals on the virtual clock."""
    commits = run_virtually(hours_of_incidents(), wall_clock() - timedelta(hours=9))
    with Peer() as prometheus, running_stage(tmp_path_factory.mktemp("s"), ["database"]) as stage:
        prometheus.routes["api"] = metrics
        environment = stage.environment | {"NOEMA_PROMETHEUS_URL": prometheus.url}
        with Install(tmp_path_factory.mktemp("night"), environment=environment) as install:
            give_past(install, commits)
            stage.break_worker("database")
            yield install


@pytest.fixture(scope="module")
def shop(install, metrics):
    mind = install.api.mind("shop")
    mind.put("", night.SHOP | {"mind": "shop"}, wait="settled")
    mind.outage = night.live_through(mind, metrics)
    mind.settle("/messages", {"text": "Mira owns payments."})
    mind.settle("/silences", {"subject": "staging-*", "expires_in": "8h", "reason": "load test"})
    runbook = "# ServiceDown\n## Mitigation\nRestart it, and then check its last release."
    mind.settle("/documents", {"text": runbook, "title": "Shop runbooks"})
    mind.settle("/snapshots", {"label": "before the sale"})
    note = {"note": "Memory has climbed since 15.4.1. Restart now, and roll back in the morning."}
    mind.as_a("operator", "Mira").settle(f"/incidents/{mind.outage['id']}/notes", note)
    return mind


@pytest.fixture
def viewport():
    return DESKTOP


@pytest.fixture
def zone():
    return "Asia/Tokyo"


@pytest.fixture
def refusals():
    """Leaving a page may cut one of its polls short."""
    return NETWORK_ERRORS


async def save(page, name, **options):
    if SCREENSHOTS:
        await page.screenshot(path=Path(SCREENSHOTS, f"{name}.png"), **options)


def one_of_each_page(person):
    found, waiting = {}, ["/"]
    for path in waiting:
        route = next((each.path for each in ROUTES if each.path_regex.match(path)), None)
        if route and route not in found:
            found[route] = path
            links = tree_of(person.page(path)).xpath("//a/@href[starts-with(., '.')]")
            waiting += [urlsplit(urljoin(path, each)).path for each in links]
    return [*found.values()]


@pytest.mark.timeout(600)
async def test_no_page_has_a_serious_fault_of_accessibility(page, open_as, visitor, shop):
    paths = [f"/incidents/shop/{shop.outage['id']}", "/", "/minds/shop"]
    paths += [f"/proposals/{MIND}/{shop.mind(MIND).items('/proposals')[0]['id']}"]
    # The links to these are in parts that a page leaves out if they are slow to read.
    slow = next(each for each in shop.items("/approvals") if each["target"] == "thumbnails-1")
    approval = f"/approvals/shop/{slow['id']}"
    paths += [approval, f"{approval}/alike", f"{paths[0]}/postmortem"]
    paths += one_of_each_page(visitor("admin", minds=["shop"]))
    first = (next(filter(route.path_regex.match, paths), None) for route in ROUTES)
    pages = [*filter(None, first), "/incidents?show=ended", "/sign-in"]
    unreached = {each.path for each in ROUTES if not any(map(each.path_regex.match, pages))}
    assert unreached == {"/sign-in/oidc", "/sign-in/oidc/callback", "/waiting"}
    await page.add_init_script(HOLD_STILL)
    await open_as("admin", "/")
    await page.add_init_script(AXE_SCRIPT)
    faults = {}

    for path in pages:
        await page.goto(path)
        name = "-".join(part for part in path.split("/") if len(part) < 23)
        # The two sizes have the same colours, so each is checked in one theme.
        for size, theme in [(DESKTOP, "light"), (PHONE, "dark")]:
            await page.set_viewport_size(size)
            await page.emulate_media(color_scheme=theme)
            await save(page, f"{size['width']}{name}", full_page=True)
            await page.evaluate(UNFOLD)
            for fault in await page.evaluate(FAULTS):
                faults.setdefault(fault, f"{path}, {size['width']} wide, {theme}")

    assert faults == {}
    # The check itself still finds what it is meant to.
    await page.evaluate("document.querySelector('h1').style.color = '#222'")
    await page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    found = {each.partition(":")[0] for each in await page.evaluate(FAULTS)}
    assert found >= {"button-name", "color-contrast"}


async def test_an_outage_is_understood_and_decided_from_one_page(page, open_as, shop):
    await page.set_viewport_size(PHONE)
    await open_as("operator", "/", minds=["shop"])
    first = page.get_by_role("article").first
    await expect(first).to_contain_text("4 incidents")
    await expect(first.get_by_role("button", name="Approve")).to_be_in_viewport(ratio=1)
    await expect(page.get_by_role("article").filter(has_text="checkout")).to_have_count(1)
    await save(page, "inbox")

    await first.get_by_role("heading", level=2).get_by_role("link").click()

    for size in (DESKTOP, PHONE):
        await page.set_viewport_size(size)
        await expect(page.get_by_role("heading", level=1)).to_contain_text("database")
        await expect(page.get_by_role("button", name="Approve")).to_be_in_viewport(ratio=1)
    memory = page.locator("figure", has_text="memory_bytes").first
    await expect(memory).to_contain_text("database")
    marks = [await memory.locator(f"line.{e}").get_attribute("x1") for e in ("change", "alert")]
    assert 0 < float(marks[0][:-1]) < float(marks[1][:-1]) < 100
    await expect(page.locator(".map .cause")).to_contain_text("database")
    await expect(page.locator(".map .bad")).to_have_count(4 + 4)
    await expect(page.locator(".map .quiet")).to_contain_text("payments")
    await expect(page.locator("#timeline")).to_contain_text("ServiceDown on database began firing")
    await expect(page.locator("#notes")).to_contain_text("Memory has climbed")
    await expect(page.locator("#alert")).to_contain_text("Shop runbooks: Mitigation")
    await expect(page.locator("#alert")).to_contain_text("JST")
    await expect(page.get_by_role("main")).not_to_contain_text("UTC")
    await page.set_viewport_size(DESKTOP | {"height": 900})
    await save(page, "outage")
    address = page.url

    await page.get_by_role("button", name="Approve").click()

    await expect(page.locator("#tried")).to_contain_text("approved by the operator")
    await expect(page.locator("#tried")).to_contain_text("health check passed")
    assert page.url == address
    await page.locator("#tried").get_by_role("link").click()
    await expect(page.locator("[data-outcome]")).to_contain_text("executed")


async def test_acknowledging_keeps_the_readers_place(page, open_as, shop):
    await page.set_viewport_size(PHONE)
    await open_as("operator", "/", minds=["shop"])
    card = page.get_by_role("article").filter(has_text="log-store")
    await card.wait_for()
    await page.evaluate(HOLD_STILL)

    await card.get_by_role("button", name="Acknowledge").click()

    await expect(card).to_contain_text("With the operator")
    await page.wait_for_function("() => scrollY > 500")


async def test_the_overview_shows_a_pause_made_elsewhere(page, open_as, shop):
    await open_as("operator", "/minds/shop")
    await expect(page.locator("#on-call")).to_contain_text("keep-services-up")
    await expect(page.locator("#open")).to_contain_text("thumbnails-1")

    shop.post("/pause")

    await expect(page.locator("#mind-state")).to_contain_text("paused")
    await page.get_by_role("button", name="Resume").click()
    await expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_a_proposal_is_read_with_its_proof_and_adopted_or_dismissed(visitor, install):
    mind, operator = install.api.mind(MIND), visitor("operator", minds=[MIND])
    one, other = (f"/proposals/{MIND}/{e['id']}" for e in mind.items("/proposals", status="open"))
    review = "//article//a[.='Review']"
    eventually(lambda: text_of(operator.page("/"), review) == "Review Review", "both in the inbox")

    assert "would have saved 3 approvals" in text_of(operator.page(one, proof="yes"))
    adopted = operator.page(destination(press(operator, one, "Adopt")))
    dismissed = operator.page(destination(press(operator, other, "Dismiss", note="Fix the leak.")))

    assert "Commit this to the mind file" in text_of(adopted)
    assert "effect: ALLOW" in text_of(adopted, "//pre")
    assert "Fix the leak." in text_of(dismissed)
    assert [each["status"] for each in mind.items("/proposals")] == ["adopted", "dismissed"]
