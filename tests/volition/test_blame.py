"""What is blamed for an alert: only what is in its environment, and not too firmly."""

import pytest

from noema_core.base.clock_steps import ClockSteps
from noema_core.domain.alerts.facts import Facts
from noema_core.domain.diagnosis import OutageCause, Ranking
from noema_core.events.commitments import IncidentEscalated
from noema_core.events.investigations import InvestigationRequested
from noema_core.events.perception import Happening
from tests.alerts.sending import items
from tests.notices.telling import all_services
from tests.support.minds import in_memory, said
from tests.support.outages import fail, held, ranking, shop, told
from tests.volition.test_investigations import investigated


async def report(minds, type="deploy", **data):
    happening = Happening(
        type=type, subject="checkout", data={"version": "v2"} | data, notable=True
    )
    sent = {"channel": "cloudevent", "trust": "source", "happening": happening}
    await minds.tell(said(f"A {type} of checkout.", "ci", **sent))
    await minds.wait("1m")


async def cause(minds):
    found = (await minds.only("outages", status="open"))["cause"]
    return found and (found["subject"], found["basis"], found["conclusive"])


@pytest.mark.parametrize(
    ("where", "labels", "is_blamed"),
    [
        ({"environment": "staging"}, {}, False),
        ({"environment": "Production"}, {"namespace": "shop"}, True),
        ({"environment": "production"}, {"namespace": "shop-staging"}, False),
        ({"environment": "stage"}, {"env": "staging"}, True),
        ({"environment": "prod-us"}, {"env": "production-eu"}, False),
        ({"namespace": "blue"}, {"namespace": "green"}, False),
        ({"cluster": "us"}, {"cluster": "eu"}, False),
        ({}, {"env": "staging"}, True),
    ],
)
@in_memory
async def test_a_change_is_blamed_and_listed_only_where_it_was_made(
    minds, where, labels, is_blamed
):
    await minds.configure(commitments=[], responsibilities=[])
    await report(minds, **where)
    await fail(minds, "checkout", **labels)

    assert await cause(minds) == (("checkout", "change", False) if is_blamed else None)
    [escalated] = await minds.payloads(IncidentEscalated)
    assert bool(escalated.facts.changes) is is_blamed


@in_memory
async def test_a_push_that_went_only_to_staging_is_not_blamed(minds):
    await minds.configure(**shop())
    await report(minds, "github.push")
    await report(minds, environment="staging")
    await fail(minds, "checkout")
    assert await cause(minds) is None


@all_services
async def test_a_page_lists_a_release_once_however_often_it_was_reported(minds, webhooks):
    await minds.configure(**shop(responsibilities=[]))
    for type in ("github.push", "github.deployment", "github.deployment_status"):
        await report(minds, type)
    await fail(minds, "checkout", "frontend")
    await minds.wait("1m")
    assert {each["text"].count("Changed:") for each in items(webhooks)} == {1}


@pytest.mark.parametrize(("env", "waiting"), [("staging", []), ("production", ["checkout"])])
@in_memory
async def test_a_dependency_holds_a_write_only_in_its_own_environment(minds, env, waiting):
    await minds.configure(**shop())
    await fail(minds, "database", env=env)
    await fail(minds, "checkout", env="prod")
    await minds.wait("40s")
    assert await held(minds) == waiting
    assert minds.workers.restarts["checkout"] == 1 - len(waiting)


@pytest.mark.parametrize("name", ["BackupTooOld", "KubePodNotReady"])
@in_memory
async def test_a_warning_is_only_the_likely_cause_of_a_critical_alert_whose_hold_is_told(
    minds, name
):
    await minds.configure(**shop())
    await fail(minds, "database", alertname=name, severity="warning")
    await fail(minds, "checkout", severity="critical")
    assert await cause(minds) == ("database", "map", False)
    assert await told(minds) == ["database", "checkout"]


@investigated
async def test_a_dependencys_older_alert_does_not_hide_a_bad_release(minds):
    await fail(minds, "database", alertname="BackupTooOld")
    await minds.wait("30m")
    await report(minds)
    await fail(minds, "checkout")

    assert await cause(minds) == ("checkout", "change", False)
    asked = (await minds.payloads(InvestigationRequested))[-1]
    assert [each.subject for each in asked.alerts] == ["checkout", "database"]
    assert not any("caused BackupTooOld" in e["proposition"] for e in await minds.items("beliefs"))


@investigated
async def test_a_victims_log_neither_unseats_its_dependency_nor_ends_the_search(minds):
    await fail(minds, "database", "checkout")
    minds.found = ranking("checkout", trusted=False)
    await minds.wait("10s")
    assert await cause(minds) == ("database", "map", True)

    minds.found = ranking("database")
    await minds.wait("30s")
    assert await cause(minds) == ("database", "evidence", True)


@pytest.mark.parametrize(("trusted", "heading"), [(True, "Cause"), (False, "Likely cause")])
def test_a_cause_that_needs_log_text_is_told_only_as_likely(trusted, heading):
    found = OutageCause(subject="database", basis="evidence", conclusive=True, trusted=trusted)
    facts = Facts(incident_id="1", subject="checkout", cause=found)
    assert next(facts.lines(None, ClockSteps()))[0] == heading


@pytest.mark.parametrize(
    ("alert", "unread", "before", "after"),
    [
        ("HighErrorRate", [], False, True),
        ("HighErrorRate", ["Prometheus timed out."], False, False),
        ("ServiceDown", ["Prometheus timed out."], True, True),
    ],
)
@investigated
async def test_the_map_blames_a_symptom_firmly_only_once_all_evidence_was_read(
    minds, alert, unread, before, after
):
    minds.found = Ranking(unread=unread)
    await minds.alert(subject="database", alertname=alert)
    await minds.alert(subject="checkout")
    assert await cause(minds) == ("database", "map", before)

    await minds.wait("20s")
    assert await cause(minds) == ("database", "map", after)
