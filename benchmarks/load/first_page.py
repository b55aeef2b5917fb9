"""The console's first page in Chromium, with as many open incidents, of which one is critical."""

import shutil
import time
from statistics import median

from playwright.async_api import async_playwright, expect

from benchmarks.load.bench import alert
from benchmarks.load.figures import Figure

SIZE = 5_000
_A_WEBHOOK = 100
_LOADS = 7
_PHONE = {"width": 360, "height": 740}
_OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


async def _seconds(page, address, subject):
    """From asking for the page until it has loaded with the subject on its first screen."""
    await page.goto("about:blank")
    started = time.perf_counter()
    await page.goto(address)
    await expect(page.locator("article h2", has_text=subject)).to_be_in_viewport(ratio=1)
    return time.perf_counter() - started


async def measure(bench, size):
    if not (chromium := shutil.which("chromium")):
        print("  It needs chromium, which is not installed.")
        return []
    mind, url = bench.new_mind(), bench.install.connection.url
    alerts = [alert(f"job-{number:05}") for number in range(size)]
    alerts[size * 2 // 3] = alert("database", "critical")
    for first in range(0, size, _A_WEBHOOK):
        await bench.post_alerts(mind, alerts[first : first + _A_WEBHOOK])
    await bench.settle(mind)
    answers = []
    for _ in range(_LOADS):
        started = time.perf_counter()
        assert bench.install.api.get("/inbox")["needing_a_person"] == size
        answers.append(time.perf_counter() - started)
    last = f"job-{size - 1:05}"
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=[_OFFLINE])
        page = await browser.new_page(viewport=_PHONE)
        await page.goto(bench.install.api.post("/sign-in-links")["url"])
        await page.get_by_role("button", name="Sign in").click()
        await page.get_by_role("navigation", name="Main").wait_for()
        loads = [await _seconds(page, url, "database") for _ in range(_LOADS)]
        searches = [await _seconds(page, f"{url}/?q={last}", last) for _ in range(_LOADS)]
        ends = [await _seconds(page, f"{url}/?after={size - 1}", "job-") for _ in range(_LOADS)]
        await browser.close()
    return [
        Figure("the first page, median", median(loads), "s", at_most=1),
        Figure("the first page, slowest", max(loads), "s"),
        Figure("GET /inbox alone, median", median(answers), "s"),
        Figure("a search for one of them, median", median(searches), "s"),
        Figure("the last page, median", median(ends), "s"),
    ]
