import shutil
from contextlib import ExitStack, closing

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.console.browsing import PHONE, Visitor, token_for
from tests.console.provider import Provider
from tests.console.replicas import Replica
from tests.support.waiting import PATIENCE_S

expect.set_options(timeout=PATIENCE_S * 1000)

# Chromium would load its address bar's pop-ups, and a spare renderer, for every test.
_UNUSED = (
    "WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup SpareRendererForSitePerProcess"
)
# Our list replaces Playwright's, so it repeats those that bear on a page's behaviour.
_UNSTEADY = (
    "AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose HttpsUpgrades PaintHolding "
    "ThirdPartyStoragePartitioning AvoidCorsURLLoaderRestartOnRedirect MediaRouter LensOverlay "
    "OptimizationHints AimEnabled"
)
_FRUGAL = ["--disable-gpu", f"--disable-features={','.join(f'{_UNUSED} {_UNSTEADY}'.split())}"]


@pytest.fixture
def visitor(install):
    """Makes one, signed in if it is given a role."""
    with ExitStack() as stack:

        def visitor(role=None, *, url=None, **asked):
            made = stack.enter_context(closing(Visitor(url or install.connection.url)))
            return made.sign_in(token_for(install.api, role, **asked)["token"]) if role else made

        yield visitor


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def replica(install, provider, tmp_path_factory):
    with Replica(install, provider, tmp_path_factory.mktemp("replica")) as replica:
        yield replica


@pytest.fixture
def viewport():
    return PHONE


@pytest.fixture
def zone():
    return "UTC"


@pytest.fixture
def refusals():
    """The statuses, or errors' words, that a test means to provoke and Chromium reports."""
    return []


@pytest.fixture
def site(install):
    """Where the browser finds the console."""
    return f"{install.connection.url}/"


def pytest_collection_modifyitems(items):
    # A module's tests share a browser, and so its event loop.
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.asyncio(loop_scope="module"), append=False)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=offline + _FRUGAL)
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, site, viewport, zone, refusals):
    """Fails if the page logs or raises an error, breaks its policy, or turns to another host."""
    faults = []
    context = await browser.new_context(
        base_url=site, viewport=viewport, is_mobile=viewport == PHONE, timezone_id=zone
    )
    context.set_default_timeout(PATIENCE_S * 1000)
    page = await context.new_page()
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda said: said.type in ("error", "warning") and faults.append(said.text))
    page.on("request", lambda sent: sent.url.startswith(site) or faults.append(sent.url))
    yield page
    seen = list(faults)
    await context.close()
    meant = [f"status of {each}" if isinstance(each, int) else each for each in refusals]
    assert [each for each in seen if not any(words in each for words in meant)] == []


@pytest.fixture
def open_as(page, api):
    """Follows a link in a browser that has yet to sign in."""

    async def open_as(role, path, **asked):
        await page.goto(path)
        await page.get_by_label("Token").fill(token_for(api, role, **asked)["token"])
        await page.get_by_role("button", name="Sign in").click()
        await page.get_by_role("navigation", name="Main").wait_for()

    return open_as
