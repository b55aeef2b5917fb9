"""Why, the back-test and replay claim no more than is so, and a fork looks like one."""

import json

from playwright.async_api import expect

from tests.console.browsing import text_of
from tests.console.test_forms import press
from tests.console.test_stale_forms import button
from tests.support.api import answer
from tests.support.waiting import eventually
from tests.support.workers import on_call, raise_alert


async def test_why_gives_each_event_a_row_with_its_own_time(page, open_as, api):
    (keeping,) = on_call()["responsibilities"]
    looking = {"capability": "service.status", "parameters": {"service": "${subject}"}}
    runbook = [looking, *keeping["runbook"]]
    mind = api.new_mind(on_call(responsibilities=[keeping | {"runbook": runbook}]))
    approval = raise_alert(mind)
    answer(mind.as_a("operator", "Mira").decide(approval, "deny", wait="settled"))
    incident = mind.only("/incidents", status="escalated")
    mind.as_a("operator", "Tom").settle(f"/incidents/{incident['id']}/acknowledge")
    mind.settle("/silences", {"subject": "atlas-*", "expires_in": "1h"})
    types = (
        *("approval_requested", "approval_denied", "incident_escalated", "incident_acknowledged"),
        *("silence_began", "alert_silenced", "incident_closed", "action_requested", "step_ended"),
    )
    events = {name: mind.items("/events", type=name) for name in types}
    assert all(events.values()), events
    await open_as("viewer", "/", minds=[mind.name])

    for record in (approval, incident):
        await page.goto(f"/minds/{mind.name}/why/{record['id']}")
        rows = await page.locator(".graph li").evaluate_all(
            "rows => rows.map(row => [row.querySelector('span').textContent,"
            " row.querySelector('time').dateTime])"
        )

        happened = [[each["summary"], each["at"]] for alike in events.values() for each in alike]
        assert [each for each in happened if each not in rows] == []


async def test_a_back_test_says_what_overrides_a_rule(page, open_as, api):
    mind = api.new_mind(on_call())
    raise_alert(mind)
    await open_as("viewer", f"/minds/{mind.name}/policy")
    allowing = {"effect": "ALLOW", "capability": "service.restart", "target": "atlas-worker"}

    await page.get_by_text("Back-test a change to the mind file").click()
    await page.get_by_label("Proposed rules").fill(json.dumps([allowing]))
    await button(page, "Run the back-test").click()

    shown = page.locator(".answer:not(:empty)")
    await expect(shown).to_contain_text(
        "ALLOW service.restart on atlas-worker” is overridden for 1"
    )
    await expect(shown).to_contain_text("ASK, because of commitment production-changes-need")
    await expect(shown.locator(".good")).to_have_count(0)


async def test_a_grant_that_a_commitment_overrides_says_so(page, open_as, api):
    mind = api.new_mind(on_call())
    await open_as("operator", f"/minds/{mind.name}/policy")
    await page.get_by_text("Give a grant").click()
    await page.get_by_role("combobox", name="Capability").select_option("service.restart")
    await page.get_by_label("Target", exact=True).fill("atlas-worker")

    await button(page, "Grant").click()

    await expect(page.get_by_role("alert")).to_contain_text("production-changes-need-approval")
    await page.get_by_role("link", name="Continue").click()
    await expect(button(page, "Revoke")).to_be_visible()


async def test_a_replay_is_green_only_if_it_confirmed_every_step(page, open_as, mind):
    mind.settle("/messages", {"text": "The password is swordfish."})
    await open_as("operator", f"/minds/{mind.name}/replay")
    shown = page.locator(".answer")
    await button(page, "Replay").click()
    await expect(shown.locator(".good")).to_contain_text("Nothing diverged")

    mind.settle("/redactions", {"term": "swordfish", "reason": "a secret"})
    await button(page, "Replay").click()
    await expect(shown).to_contain_text("Not confirmed")
    await expect(shown).to_contain_text("has since been erased")
    await expect(shown.locator(".good")).to_have_count(0)

    quiet = mind.post("/snapshots", {})
    await page.reload()
    await page.get_by_label("From").select_option(quiet["id"])
    await button(page, "Replay").click()
    await expect(shown).to_contain_text("nothing was confirmed")
    await expect(shown.locator(".good")).to_have_count(0)


def test_a_fork_is_marked_wherever_it_appears(visitor, api, mind):
    fork, origin = api.mind(f"{mind.name}-fork"), f"a fork of {mind.name}"
    mind.settle("/clones", {"slug": fork.name})
    viewer = visitor("viewer", minds=[mind.name, fork.name])
    at, parent = f"/minds/{fork.name}", f"/minds/{mind.name}"

    for path in (at, f"{at}/chat", "/minds", f"{parent}/compare", f"{parent}/snapshots"):
        assert f"{origin}, still a sandbox" in text_of(viewer.page(path), "//body"), path

    fork.put("", on_call(mind=fork.name), wait="settled")
    approval = raise_alert(fork)
    incident = fork.only("/incidents")
    pages = (f"/approvals/{fork.name}/{approval['id']}", f"/incidents/{fork.name}/{incident['id']}")
    for path in (at, "/", "/minds", "/incidents", *pages):
        shown = text_of(viewer.page(path), "//body")
        assert (origin in shown, "sandbox" in shown) == (True, False), path


def test_a_fork_is_archived_unless_it_changed_meanwhile(visitor, api, mind):
    fork, operator = api.mind(f"{mind.name}-fork"), visitor("operator")
    mind.settle("/clones", {"slug": fork.name})
    stale = operator.page(f"/minds/{fork.name}")
    fork.put("", {"mind": fork.name, "status": "disabled"})

    assert press(operator, stale, "Archive").status_code == 409
    assert press(operator, f"/minds/{fork.name}", "Archive").status_code == 303

    eventually(lambda: fork.get()["status"] == "archived")
    assert fork.get()["origin"]["adopted"] is False
    assert operator.submit(f"/minds/{mind.name}/archive", version="1").status_code == 409
