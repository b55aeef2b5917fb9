"""Every form that leads to a page, pressed in Chromium, with and without a proxy's prefix."""

from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from noema_gateway.console.routes import PAGES
from tests.console.browsing import DESKTOP
from tests.console.proxy import behind_a_prefix
from tests.console.test_approving import ask_to_post, link_to
from tests.support.stage import unhealthy_alert
from tests.support.workers import on_call, raise_alert

FORMS = [route for each in PAGES for route in each.router.routes if "POST" in route.methods]
# These are answered in place.
STAYING = ("chat", "backtest", "replay", "experiments", "redaction")


@pytest.fixture
def viewport():
    return DESKTOP


@pytest.fixture(params=["", "/ops/noema"], ids=["bare", "prefixed"])
def site(request, install):
    if not request.param:
        yield f"{install.connection.url}/"
        return
    with behind_a_prefix(install.connection.url, request.param) as address:
        yield address


def asking_for_a_grant(api):
    (keeping,) = on_call()["responsibilities"]
    runbook = [{"request_capability": {"capability": "service.restart", "target": "mailer"}}]
    mind = api.new_mind({"responsibilities": [keeping | {"runbook": runbook}]})
    mind.settle("/ingest/alertmanager", unhealthy_alert("atlas-mailer"))
    assert mind.only("/capability-requests")["status"] == "pending"
    return mind


def suspended(api):
    (keeping,) = on_call()["responsibilities"]
    looks = [{"capability": "service.status", "parameters": {"service": "${subject}"}}] * 3
    file = on_call(
        responsibilities=[keeping | {"runbook": looks}], configuration={"plan_budget": 2}
    )
    mind = api.new_mind(file)
    mind.settle("/ingest/alertmanager", unhealthy_alert())
    return mind


@pytest.mark.slow
async def test_every_form_leads_back_to_its_page(page, site, api, peer):
    posted = []
    page.on("request", lambda sent: sent.method == "POST" and posted.append(sent.url))

    async def press(path, label, *, to=None, opening=None, fields=(), **typed):
        if page.url != site + path:
            await page.goto(site + path)
        if opening:
            await page.locator("summary", has_text=opening).first.click()
        for name, value in (dict(fields) | typed).items():
            await page.locator(f"[name={name}]:visible").last.fill(value)
        async with page.expect_navigation() as arrival:
            await page.get_by_role("button", name=label, exact=True).last.click()
        assert ((await arrival.value).status, page.url) == (
            200,
            site + (path if to is None else to),
        ), label

    mind, other, resting = asking_for_a_grant(api), asking_for_a_grant(api), suspended(api)
    at, fork = f"minds/{mind.name}", f"{mind.name}-fork"
    admin = api.post("/tokens", {"name": "the admin", "role": "admin"})["token"]
    await press("sign-in?next=minds", "Sign in", to="minds", token=admin)
    try:
        await press("minds", "Pause all")
        await press("minds", "Resume all")
    finally:
        api.post("/resume")

    for each, label in [(other, "Deny"), (mind, "Grant")]:
        minds = [each.name] if each is other else [mind.name, resting.name, fork]
        token = api.post("/tokens", {"name": "Mira", "role": "operator", "minds": minds})["token"]
        await press("sign-in?next=incidents", "Sign in", to="incidents", token=token)
        await press("", label)
    mind.put("", on_call(mind=mind.name), wait="settled")
    raise_alert(mind)
    await page.goto(f"{site}{at}/policy")
    await page.get_by_text("Back-test a change to the mind file").click()
    await page.get_by_label("Proposed rules").fill('[{"effect": "DENY"}]')
    await page.get_by_role("button", name="Run the back-test").click()
    await page.locator(".answer a").last.click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Why this step")
    await press(f"{at}/intentions?status=blocked", "Abandon")
    await press(f"minds/{resting.name}/intentions", "Resume")

    mind.settle("/ingest/alertmanager", {"alerts": [{"labels": {"alertname": "Stray"}}]})
    stray = mind.only("/incidents", origin="unmatched")
    own = f"incidents/{mind.name}/{stray['id']}"
    await press(own, "Acknowledge")
    await press(own, "Add the note", note="Looking.")
    await press(
        own, "Close the incident", opening="Close", to=f"{own}?deferred=yes", reason="Known."
    )
    await press(own, "Hand it over", opening="Hand over", fields={"to": "Tom"})
    mind.settle(
        "/ingest/alertmanager", {"alerts": [{"labels": {"alertname": "A", "job": "other"}}]}
    )
    await page.reload()
    for label in ("Merge it in", "Split it off"):
        await press(own, label, opening="Correct")
    await press(own, "Name the cause", opening="Correct", subject="other")
    await press(f"{at}/incidents", "Silence", subject="web")
    await press(f"{at}/incidents", "Lift")
    await press(at, "Pause")
    await press(at, "Resume")
    await page.goto(f"{site}{at}/policy")
    await page.get_by_text("Give a grant").click()
    await page.get_by_role("combobox", name="Capability").select_option("logs.query")
    await press(f"{at}/policy", "Grant", target="web")
    await press(f"{at}/policy", "Revoke")
    await page.get_by_text("Add a rule").click()
    await page.get_by_label("Action", exact=True).fill("http.post")
    await page.get_by_label("On", exact=True).fill("example.com")
    await press(f"{at}/policy", "Add the rule")
    await press(f"{at}/policy", "Remove", opening="Remove, or keep")
    await press(f"{at}/commitments", "Add the hold", opening="Put a hold", target="mailer")
    await press(f"{at}/commitments", "Lift")

    for subject, label in [("queue", "It is wrong"), ("cache", "It is a fact")]:
        mind.settle("/messages", {"text": f"The {subject} is slow."})
        belief = mind.only("/beliefs", subject=subject)
        await press(f"{at}/beliefs/{belief['id']}", label, opening="Correct it")

    peer.routes["garbled"] = lambda received: (0, {}, b"")
    await press(link_to(ask_to_post(mind, peer))[1:], "Deny")
    await press(f"{link_to(ask_to_post(mind, peer, 1))[1:]}/alike", "Deny these", to="")
    parameters = {"url": f"{peer.url}/garbled"}
    asked = mind.settle("/invocations", {"capability": "http.post", "parameters": parameters})
    mind.decide(asked | {"id": asked["approval_id"]}, wait="settled")
    await press(f"{at}/executions", "It happened")

    await press(f"{at}/snapshots", "Take a snapshot")
    await press(f"{at}/snapshots", "Fork", opening="Fork it", slug=fork)
    await press(f"minds/{fork}", "Archive", opening="Archive this fork")
    await page.get_by_label("Account").click()
    await press(f"minds/{fork}", "Sign out", to="sign-in")
    await expect(page.get_by_label("Token")).to_be_visible()

    paths = [urlsplit(each.removeprefix(site[:-1])).path for each in posted]
    unpressed = [each.path for each in FORMS if not any(map(each.path_regex.match, paths))]
    assert [each for each in unpressed if not set(each.split("/")) & {*STAYING, "proposals"}] == []
