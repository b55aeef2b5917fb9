"""The page that a notice links to, and escalations on the first page."""

from urllib.parse import urljoin

import pytest
from playwright.async_api import expect

from tests.console.browsing import destination, text_of, tree_of
from tests.console.test_forms import press
from tests.console.test_incidents import fire
from tests.support.stage import unhealthy_pod_alert
from tests.support.workers import on_call


async def test_a_notices_link_leads_through_sign_in_to_the_facts_and_the_decision(
    page, open_as, api
):
    mind, webhook = api.new_mind(on_call()), unhealthy_pod_alert()
    mind.settle("/ingest/alertmanager", webhook)
    id = mind.only("/incidents")["id"]

    await open_as("operator", f"/incidents/{mind.name}/{id}", minds=[mind.name])

    for text in ("firing for", *webhook["alerts"][0]["annotations"].values()):
        await expect(page.locator(f"#incident-{id}")).to_contain_text(text)
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    await page.get_by_role("button", name="Acknowledge").click()
    await expect(page.get_by_text("acknowledged by the operator").first).to_be_visible()
    await page.get_by_label("Note", exact=True).fill("not during the sale")
    await page.get_by_role("button", name="Deny").click()
    await expect(page.locator("[data-status]")).to_contain_text("denied")
    assert mind.only("/incidents")["acknowledged_by"] == "the operator"
    await expect(page.locator("#tried")).to_contain_text("Reason: not during the sale")
    await page.get_by_role("link", name="Incidents", exact=True).click()
    row = page.get_by_role("listitem").filter(has_text=mind.name)
    await expect(row).to_contain_text("Denied by the operator: not during the sale")


@pytest.mark.parametrize(
    ("url", "linked"),
    [
        ("https://wiki.example/disks?host=db&x=1#full", True),
        ("javascript:alert(1)//https://wiki.example", False),
        ("https://wiki.example@other.example/", False),
        ("//wiki.example", False),
        ('https://wiki.example/"onx="1', False),
    ],
)
def test_only_a_plain_runbook_address_is_a_link(visitor, mind, url, linked):
    annotations = {"runbook_url": url, "summary": "https://summary.example"}
    alert = {"labels": {"alertname": "DiskFull"}, "annotations": annotations}
    mind.settle("/ingest/alertmanager", {"alerts": [alert]})

    shown = visitor("viewer").page(f"/incidents/{mind.name}/{mind.only('/incidents')['id']}")

    assert url in text_of(shown)
    assert tree_of(shown).xpath("//dd//@href") == [url] * linked


def test_the_first_page_has_each_escalation_until_it_is_acknowledged(visitor, mind):
    for severity in ("info", "warning", "Critical"):
        fire(mind, {"service": severity.lower(), "severity": severity})
    operator = visitor("operator", minds=[mind.name])

    for left in (["critical", "warning", "info"], ["warning", "info"], ["info"]):
        first = operator.page("/")
        escalated = tree_of(first).xpath("//article[.//button]/h2/a/text()")
        assert [each.split()[-1] for each in escalated] == left
        assert "Nothing is waiting" not in text_of(first)
        assert operator.page("/waiting").text.strip() == f"<b>{len(left)}</b>"
        destination(press(operator, "/", "Acknowledge"))

    last = text_of(operator.page("/"))
    assert "3 incidents are still open" in last
    assert "Nothing is waiting" not in last


@pytest.mark.slow
def test_an_old_critical_escalation_is_first_in_a_storm(visitor, mind):
    fire(mind, {"service": "db", "severity": "critical"})
    fire(mind, *({"service": f"web-{n}"} for n in range(210)))
    viewer = visitor("viewer", minds=[mind.name])

    first = viewer.page("/")

    assert text_of(first, "(//article)[1]/h2") == "DiskFull is firing for db"
    assert viewer.page("/waiting").text.strip() == "<b>211</b>"
    assert text_of(viewer.page("/", q="WEB-209"), "//h2") == "DiskFull is firing for web-209"
    for at in ("/", f"/minds/{mind.name}/incidents"):
        page, seen = viewer.page(at), []
        while True:
            seen += tree_of(page).xpath("//@id[starts-with(., 'item-')]")
            if not (more := tree_of(page).xpath("//a[.='Next']/@href")):
                break
            page = viewer.page(urljoin(at, more[0]))
        assert sorted(seen) == sorted(
            f"item-{mind.name}-{e['id']}" for e in mind.items("/incidents")
        )


@pytest.mark.slow
def test_a_critical_approval_is_first_though_a_page_of_others_came_before(visitor, api):
    restart = {"capability": "service.restart", "parameters": {"service": "${subject}"}}
    restarting = {"name": "restart", "when": {"predicate": "alert:*"}, "runbook": [restart]}
    mind = api.new_mind({"responsibilities": [restarting]})
    fire(mind, *({"service": f"web-{n}"} for n in range(26)))
    fire(mind, {"service": "db", "severity": "critical"})

    first = visitor("viewer", minds=[mind.name]).page("/")

    assert text_of(first, "(//article)[1]//h3") == "Approve service.restart on db?"
    assert "together" not in text_of(first, "(//article)[1]")
    assert "Decide it together with 25 like it" in text_of(first, "(//article)[2]")


def test_what_concerns_another_cluster_is_told_apart(visitor, mind):
    before = mind.post("/snapshots", {})["id"]
    fire(mind, {"service": "db", "cluster": "eu"}, {"service": "db", "cluster": "us"})
    mind.settle("/silences", {"subject": "db", "labels": {"cluster": "eu"}, "expires_in": "1h"})
    after = mind.post("/snapshots", {})["id"]
    viewer = visitor("viewer")

    silenced = {
        each["labels"]["cluster"]: "Silenced by"
        in text_of(viewer.page(f"/incidents/{mind.name}/{each['id']}"))
        for each in mind.items("/incidents")
    }
    compared = mind.get(f"/compare/{mind.name}", snapshot_id=before, other_snapshot_id=after)

    assert silenced == {"eu": True, "us": False}
    assert sorted(each["summary"] for each in compared["incidents"]["items"]) == [
        f"DiskFull is firing for db (cluster {each})" for each in ("eu", "us")
    ]


def test_a_like_approval_for_another_environment_starts_unticked(visitor, api):
    restart = {"capability": "service.restart", "parameters": {"service": "${subject}"}}
    duty = {"name": "restart", "when": {"subject": "web*"}, "runbook": [restart]}
    mind = api.new_mind({"responsibilities": [duty]})
    fire(mind, *({"service": f"web-{n}", "env": e} for n, e in enumerate(["test", "test", "prod"])))
    ids = {each["target"]: each["id"] for each in mind.items("/approvals")}

    shown = tree_of(visitor("operator").page(f"/approvals/{mind.name}/{ids['web-0']}/alike"))

    assert len(shown.xpath("//input[@type='checkbox']")) == 3
    assert shown.xpath("//input[@checked]/@name") == [f"hash.{ids[e]}" for e in ("web-0", "web-1")]
