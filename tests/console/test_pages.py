"""Every page, on a mind whose every free text is markup."""

import math
from urllib.parse import urljoin, urlsplit

import pytest

from noema_gateway.console.routes import PAGES
from tests.console.browsing import destination, text_of, tree_of
from tests.support.stage import unhealthy_alert
from tests.support.workers import on_call

MARKUP = "\"'></pre></title><x-made onx=1>{{ 6*7 }}</x-made>"


@pytest.fixture(scope="module")
def lived(install, peer):
    peer.routes["markup"] = lambda received: (200, {}, MARKUP.encode())
    mind = install.api.new_mind(on_call(display_name=MARKUP))
    marked = mind.as_a("operator", MARKUP)
    for actor, text in [("Tom", "The pump is failing."), (MARKUP, "The pump is not failing.")]:
        mind.settle("/messages", {"text": text, "actor": actor, "trust": "user"})
    marked.settle("/messages", {"text": f"The banner is {MARKUP}"})
    marked.settle("/facts", {"subject": "sign", "predicate": "reads", "value": MARKUP})
    criteria = {"subject": "sign", "predicate": "says", "value": MARKUP}
    marked.settle("/predictions", {"confidence": 0.7, "within": "1h", "criteria": criteria})
    marked.settle("/facts", criteria)
    marked.settle("/goals", {"title": MARKUP, "subject": MARKUP})
    marked.settle("/silences", {"subject": MARKUP, "expires_in": "1h", "reason": MARKUP})
    # Only within brackets can a glob of a host hold any character.
    glob = f"[{MARKUP.replace('/', '')}]"
    marked.settle("/grants", {"capability": "http.fetch", "target": glob, "expires_in": "1h"})
    parameters = {"url": f"{peer.url}/markup", "json": MARKUP}
    asked = marked.settle("/invocations", {"capability": "http.post", "parameters": parameters})
    answer = {"parameters_hash": asked["parameters_hash"], "note": MARKUP}
    marked.settle(f"/approvals/{asked['approval_id']}/approve", answer)
    alert = unhealthy_alert()
    alert["alerts"][0]["labels"]["note"] = alert["alerts"][0]["annotations"]["summary"] = MARKUP
    marked.settle("/ingest/alertmanager", alert)
    marked.settle("/documents", {"text": f"# PumpOld\n## Fix\n{MARKUP}", "title": MARKUP})
    marked.settle("/snapshots", {"label": MARKUP})
    return mind


def assert_all_text(response):
    tree = tree_of(response)
    assert not tree.xpath("//x-made | //*[@onx or @style] | //style | //script[not(@src)]")
    assert "<x-made" not in response.text


def crawl(person, start="/"):
    """Follows every link, but to one page for each path."""
    pages, waiting = {}, [start]
    while waiting:
        path = waiting.pop()
        if path not in pages:
            pages[path] = person.page(path)
            for link in tree_of(pages[path]).xpath("//@href | //@src"):
                # So that a proxy may add a prefix, and nothing comes from another host.
                assert link.startswith((".", "#")), link
                if "/static/" not in link:
                    waiting.append(urlsplit(urljoin(path, link)).path)
    return pages


@pytest.mark.slow
def test_every_link_leads_to_a_page_on_which_markup_stays_text(visitor, lived):
    pages = crawl(visitor("operator", minds=[lived.name]))

    for page in pages.values():
        assert_all_text(page)
    shown = [r for page in PAGES for r in page.router.routes if "GET" in r.methods]
    unreached = {r.path for r in shown if not any(map(r.path_regex.match, pages))}
    # One approval has none like it, and a proposal takes hours: test_night.py has both pages.
    rare = {"/approvals/{mind}/{id}/alike", "/proposals/{mind}/{id}"}
    assert unreached - rare == {"/sign-in", "/sign-in/oidc", "/sign-in/oidc/callback", "/waiting"}
    tabs = "incidents timeline chat beliefs memories predictions wants policy approvals executions"
    for tab in [*tabs.split(), "snapshots", "replay"]:
        assert "<x-made onx=1>" in text_of(pages[f"/minds/{lived.name}/{tab}"]), tab


def test_markup_stays_text_in_queries_errors_and_answers(visitor, lived):
    admin, at = visitor("admin"), f"/minds/{lived.name}"
    answers = [
        admin.page("/sign-in", next=MARKUP, code=MARKUP),
        admin.page(f"{at}/memories", q=MARKUP),
        admin.page(f"{at}/beliefs", subject=MARKUP),
        admin.page(f"{at}/wants", status=MARKUP),
        admin.page(f"{at}/timeline", correlation_id=MARKUP),
        admin.submit(f"{at}/policy/backtest", policies='[{"<x-made>": 1}]'),
        admin.submit(f"{at}/redaction", kind="actor", aim=MARKUP, reason=MARKUP),
    ]

    for answered in answers:
        assert "&lt;x-made" in answered.text, answered.url
        assert_all_text(answered)


def test_every_page_of_a_new_mind_opens_and_offers_a_viewer_no_write(visitor, mind):
    pages = crawl(visitor("viewer", minds=[mind.name]))

    actions = {a for page in pages.values() for a in tree_of(page).xpath("//form/@action")}
    assert {each.rpartition("/")[2] for each in actions} == {"sign-out", "backtest", "experiments"}
    for tab in ("incidents", "chat", "beliefs", "memories", "wants", "plans", "snapshots"):
        assert text_of(pages[f"/minds/{mind.name}/{tab}"], "//*[@class='empty']/p"), tab


def test_a_beliefs_arithmetic_comes_to_its_score(visitor, lived):
    belief = lived.only("/beliefs", subject="pump")

    page = visitor("viewer").page(f"/minds/{lived.name}/beliefs/{belief['id']}")

    term = {td.get("data-term"): float(td.text) for td in tree_of(page).xpath("//td[@data-term]")}
    support = term["for"] * term["diversity"] - term["against"]
    assert "+ 1.5 \N{MULTIPLICATION SIGN} (for" in text_of(page)
    log_odds = math.log(term["prior"] / (1 - term["prior"])) + 1.5 * support
    assert 1 / (1 + math.exp(-log_odds)) == pytest.approx(belief["score"], abs=0.01)
    assert text_of(page, "//*[@class='family']/p/b[1]") == f"Tom {MARKUP}"
    assert len(tree_of(page).xpath("//svg[@role='img']/circle")) == belief["version"] > 1


def test_the_back_test_starts_from_the_files_rules_and_shows_what_changes(visitor, lived):
    viewer, at = visitor("viewer"), f"/minds/{lived.name}/policy"
    (as_they_are,) = tree_of(viewer.page(at)).xpath("//textarea/text()")
    stricter = '[{"effect": "DENY", "capability": "http.post"}]'

    assert "atlas-db*" in as_they_are
    assert "change 0 of 2" in text_of(viewer.submit(f"{at}/backtest", policies=as_they_are))
    assert "1 from ASK to DENY" in text_of(viewer.submit(f"{at}/backtest", policies=stricter))


def test_the_offered_experiment_runs_and_its_results_are_shown(visitor, install, lived, tmp_path):
    viewer, at = visitor("viewer"), f"/minds/{lived.name}/experiments"
    (starter,) = tree_of(viewer.page(at)).xpath("//pre[@id='starter']/text()")
    (tmp_path / "trial.yaml").write_text(starter)
    install.run("experiment", tmp_path / "trial.yaml")
    results = (tmp_path / "trial.results.json").read_text().replace('"trial"', '"<x-made>"')

    for saved in (results, "\ufeff" + results.replace("\n", "\r\n")):
        shown = viewer.submit(at, files={"results": saved.encode()})

        assert text_of(shown, "(//thead)[1]//th") == "cautious bold"
        assert text_of(shown, "//*[contains(@class, 'badge')]") == "passed passed"
        assert text_of(shown, "//*[@id='verdict']") == "Passed: 2 of 2 expectations were met."
        assert_all_text(shown)


def test_a_warning_says_what_it_is_about_and_a_bare_step_ends_in_no_colon(visitor, api):
    (keeping,) = on_call()["responsibilities"]
    mind = api.new_mind(
        on_call(responsibilities=[keeping | {"runbook": []}], configuration={"strong_belief": 0.7})
    )
    mind.settle("/ingest/alertmanager", unhealthy_alert())
    viewer, at = visitor("viewer"), f"/minds/{mind.name}"

    warnings = text_of(viewer.page(f"{at}/state"), "//section[h2='Warnings']//li")

    assert "on one source alone" in warnings
    assert "WorkerUnhealthy is firing for atlas-worker" in warnings
    assert "summarise done" in text_of(viewer.page(f"{at}/plans"))


@pytest.mark.slow
def test_older_pages_give_every_event_once_and_newest_first(visitor, mind):
    facts = [{"subject": f"host-{n}", "predicate": "rack", "value": "7"} for n in range(130)]
    mind.settle("/facts", facts[:110])
    for fact in facts[110:]:
        mind.settle("/facts", fact)
    mind.settle("/pause")
    viewer, at = visitor("viewer"), f"/minds/{mind.name}/timeline"

    for filters in ({}, {"type": "observation_received"}):
        page, seen, pages = viewer.page(at, **filters), [], 1
        while True:
            seen += tree_of(page).xpath("//details[starts-with(@id, 'event-')]/@id")
            if not (older := tree_of(page).xpath("//a[.='Older']/@href")):
                break
            page, pages = viewer.page(urljoin(at, older[0])), pages + 1

        assert seen[::-1] == [f"event-{each['id']}" for each in mind.items("/events", **filters)]
        assert filters or pages > 2


def test_a_message_to_a_paused_mind_is_shown_while_it_waits(visitor, mind):
    user = visitor("user")
    mind.post("/pause")

    waiting = destination(user.submit(f"/minds/{mind.name}/chat", text="The queue is slow."))

    assert "The queue is slow." in text_of(user.page(waiting))
    mind.settle("/resume")
    assert "Why this reply" in text_of(user.page(waiting))
