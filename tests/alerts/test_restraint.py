from datetime import timedelta

import pytest

from noema_core.api import models
from noema_core.briefing import lines_of_incident
from noema_core.events.execution import ToolExecuted, ToolStarted
from noema_executor.capabilities.host import HOST_TOOLS
from tests.alerts.sending import RESTART, RESTARTING, first_lines, items, kinds, sent
from tests.notices.telling import all_services
from tests.support.minds import (
    NEVER_ASKS,
    UNATTENDED,
    WORKER,
    alerted,
    in_memory,
    running_minds,
    virtually,
)

STATUS = RESTART | {"capability": "service.status"}


async def flap(minds, times, every_s):
    for _ in range(times):
        await minds.alert()
        await minds.wait(f"{every_s / 2}s")
        await minds.alert("resolved")
        await minds.wait(f"{every_s / 2}s")


@pytest.mark.lengthy
@pytest.mark.parametrize("every_s", [2, 30])
@all_services
async def test_six_flaps_are_one_restart_that_did_not_help_and_people_hear_of_them(
    minds, webhooks, every_s
):
    await minds.configure(**UNATTENDED, responsibilities=[RESTARTING])
    await flap(minds, 6, every_s)
    await minds.wait("1h")

    assert minds.workers.restarts == {WORKER: 1}
    assert {a["helped"] for each in await minds.items("incidents") for a in each["attempts"]} == {
        False
    }
    [page] = [each for each in items(webhooks) if "flapping" in each["text"]]
    ending = items(webhooks)[-1]
    assert "it is flapping: third time in an hour; not restarting again" in page["text"]
    assert "and it did not help; the alert came back" in page["text"]
    assert (ending["kind"], "sixth time in an hour" in ending["text"]) == ("ended", True)
    assert len(webhooks.posts) <= 3
    assert all(each["closed_at"] for each in await minds.items("incidents"))


@all_services
async def test_between_flaps_an_open_incident_does_not_say_that_its_alert_fires(minds, webhooks):
    await minds.configure(**UNATTENDED, responsibilities=[RESTARTING])
    await flap(minds, 4, 20)
    [incident] = [
        models.Incident(**it) for it in await minds.items("incidents") if not it["closed_at"]
    ]

    lines = dict(lines_of_incident(incident, incident.opened_at))

    assert ("firing" in lines["Alert"], "Cleared" in lines) == (False, True)


@all_services
async def test_an_alert_that_nothing_matches_is_told_as_flapping_and_then_no_more(minds, webhooks):
    await minds.configure(responsibilities=[])
    await flap(minds, 6, 240)
    assert kinds(webhooks) == ["escalation", "ended", "escalation", "ended", "escalation"]
    assert "Again: third time in an hour (flapping)" in items(webhooks)[-1]["text"]

    await minds.wait("10m")
    assert "was in trouble again (sixth time in an hour)" in first_lines(webhooks)[-1]
    assert await minds.statuses("incidents") == ["resolved"] * 3


@all_services
async def test_people_are_reminded_of_a_flapping_alert_that_then_stays(minds, webhooks):
    await minds.configure(responsibilities=[])
    await flap(minds, 3, 240)
    await minds.alert()
    await minds.wait("15m")
    assert "still needs a person (reminder 1)" in first_lines(webhooks)[-1]


@pytest.mark.parametrize(("limits", "asked"), [({}, 1), ({"max_per_hour": 3}, 0)])
@in_memory
async def test_blips_do_not_use_up_the_default_cap_for_the_outage_that_follows(
    minds, limits, asked
):
    await minds.configure(responsibilities=[RESTARTING | limits])
    await flap(minds, 3, 30)
    await minds.alert()

    await minds.wait("4m")
    assert await minds.items("approvals", status="pending") == []
    await minds.wait("1m")
    assert len(await minds.items("approvals", status="pending")) == asked


@all_services
async def test_a_return_too_short_for_its_page_is_still_told(minds, webhooks):
    await minds.configure(**UNATTENDED, responsibilities=[RESTARTING])
    await flap(minds, 2, 2)
    await minds.wait("1m")
    assert first_lines(webhooks) == [
        f"WorkerUnhealthy: {WORKER} was in trouble again (second time in an hour). "
        "Ended: the alert cleared"
    ]


@all_services
async def test_trouble_that_returns_after_the_cooldown_is_fixed_three_times_and_told(
    minds, webhooks
):
    await minds.configure(**NEVER_ASKS, responsibilities=[RESTARTING])
    await flap(minds, 4, 12 * 60)

    assert minds.workers.restarts == {WORKER: 3}
    second, third, fourth = first_lines(webhooks)
    assert ("second time" in second, "third time" in third) == (True, True)
    assert "fourth time in an hour; not restarting again" in fourth


@in_memory
async def test_zero_turns_restraint_off(minds):
    duty = RESTARTING | {"cooldown": 0, "max_per_hour": 0}
    await minds.configure(**NEVER_ASKS, responsibilities=[duty])
    await flap(minds, 6, 10)
    assert minds.workers.restarts == {WORKER: 6}


@pytest.mark.lengthy
@in_memory
async def test_a_schedule_and_a_runbook_that_only_reads_have_no_restraint(minds):
    often = RESTARTING | {"when": {"cron": "*/5 * * * *", "subject": "atlas-cache"}}
    await minds.configure(
        **UNATTENDED, responsibilities=[often, RESTARTING | {"name": "look", "runbook": [STATUS]}]
    )
    await flap(minds, 5, 6 * 60)

    assert minds.workers.restarts == {"atlas-cache": 6}
    assert len(await minds.items("incidents", origin="alert")) == 5


@all_services
async def test_one_more_alert_about_what_was_just_fixed_is_no_return(minds, webhooks):
    await minds.configure(**UNATTENDED, responsibilities=[RESTARTING])
    for status in ("firing", "resolved"):
        for instance in "ab":
            await minds.alert(status, instance=instance)
            await minds.wait("10s")
    await minds.wait("1h")

    [attempt] = (await minds.only("incidents"))["attempts"]
    assert (attempt["helped"], webhooks.posts) == (True, [])


def two_duties(second=(RESTART,)):
    return [
        RESTARTING | {"name": "first", "when": {"predicate": "alert:First"}},
        RESTARTING | {"name": "second", "when": {"predicate": "alert:Second"}, "runbook": second},
    ]


@pytest.mark.lengthy
@pytest.mark.parametrize("apart", ["0s", "2s"])
@pytest.mark.parametrize("asks", [True, False])
@in_memory
async def test_a_second_incident_waits_for_the_write_to_its_target_and_looks_again(
    minds, apart, asks
):
    minds.workers.restart_takes_s = 5
    await minds.configure(**{} if asks else UNATTENDED, responsibilities=two_duties())
    await minds.alert(alertname="First")
    await minds.wait(apart)
    await minds.alert(alertname="Second")
    if asks:
        await minds.approve()
    await minds.wait("1m")

    assert minds.workers.restarts == {WORKER: 1}
    assert await minds.statuses("incidents") == ["fulfilled"] * 2


@pytest.mark.parametrize(("later", "restarts"), [("5m", 1), ("20m", 2)])
@in_memory
async def test_a_write_serves_another_incident_only_until_its_alert_should_have_cleared(
    minds, later, restarts
):
    duty = RESTARTING | {"runbook": [{"wait": later}, RESTART]}
    await minds.configure(**UNATTENDED, responsibilities=[duty])
    await minds.alert()
    await minds.invoke("service.restart", service=WORKER)
    await minds.wait(later)
    await minds.wait("1m")

    assert minds.workers.restarts == {WORKER: restarts}


@in_memory
async def test_the_second_goes_ahead_when_the_first_is_called_off(minds):
    await minds.configure(responsibilities=two_duties())
    for name in ("First", "Second"):
        await minds.alert(alertname=name)
    await minds.alert("resolved", alertname="First")
    assert await minds.statuses("approvals") == ["withdrawn", "pending"]


@in_memory
async def test_writes_to_one_target_never_overlap_though_each_is_made(minds):
    minds.workers.restart_takes_s = 5
    later = [{"wait": "1s"}, RESTART | {"parameters": {"service": "atlas-proxy"}}]
    duty = RESTARTING | {"runbook": later}
    await minds.configure(**UNATTENDED, responsibilities=[duty])
    await minds.tell(*(alerted(subject=f"atlas-{number}") for number in range(4)))
    await minds.wait("2m")

    writes = [
        e
        for e in await minds.payloads(ToolStarted | ToolExecuted)
        if e.capability == "service.restart"
    ]
    assert [type(each) for each in writes] == [ToolStarted, ToolExecuted]
    assert await minds.statuses("incidents") == ["fulfilled"] * 4


@pytest.mark.lengthy
@pytest.mark.parametrize(("labels", "priority"), [({"severity": "P1"}, 0.5), ({}, 0.9)])
@in_memory
async def test_a_fifth_of_the_hours_writes_is_kept_for_what_is_urgent(minds, labels, priority):
    urgent = RESTARTING | {"name": "urgent", "when": {"subject": "shop-*"}, "priority": priority}
    await minds.configure(
        **UNATTENDED,
        responsibilities=[RESTARTING, urgent],
        configuration={"max_writes_per_hour": 10},
    )
    await minds.tell(*(alerted(subject=f"atlas-{number}") for number in range(12)))
    await minds.wait("1m")
    assert minds.workers.restarts.total() == 8

    await minds.tell(*(alerted(subject=f"shop-{number}", **labels) for number in range(3)))
    await minds.wait("1m")
    assert minds.workers.restarts.total() == 10


@all_services
async def test_a_runbook_that_only_reads_tells_its_findings_at_once_and_stays_open(minds, webhooks):
    await minds.configure(responsibilities=[RESTARTING | {"runbook": [STATUS, STATUS]}])
    await minds.alert()
    await minds.wait("6s")

    assert (await minds.statuses("incidents"), kinds(webhooks)) == (["escalated"], ["escalation"])
    assert items(webhooks)[0]["text"].count(f"Found: service.status on {WORKER}: not healthy") == 1
    await minds.alert("resolved")
    assert await minds.statuses("incidents") == ["resolved"]


@pytest.mark.parametrize(
    "labels",
    [
        {"job": "node-exporter", "instance": "atlas-db-1:9100"},
        {"job": "kubelet", "persistentvolumeclaim": "atlas-data"},
    ],
)
@virtually
async def test_a_restart_refuses_a_subject_of_another_kind(labels):
    async with running_minds(more_tools=HOST_TOOLS) as minds:
        await minds.configure(**UNATTENDED, responsibilities=[RESTARTING])
        await minds.alert(subject="", **labels)
        await minds.advance(timedelta(seconds=1))

        assert await minds.items("executions") == []
        assert "does not apply to a" in (await minds.only("incidents"))["reason"]


@all_services
async def test_an_alert_that_waits_for_another_incidents_approval_is_told_with_it(minds, webhooks):
    await minds.configure(responsibilities=two_duties())
    await minds.alert(alertname="First", severity="info")
    await minds.wait("10s")
    await minds.alert(alertname="Second", severity="critical")
    await minds.wait("3s")

    first, second = items(webhooks)
    assert (second["alert"], second["quiet"], second["url"]) == ("Second", False, first["url"])


@in_memory
async def test_a_write_that_is_allowed_does_not_wait_for_anothers_approval(minds):
    await minds.configure(**UNATTENDED, responsibilities=two_duties())
    await minds.tell(sent(alertname="First", notes={"grafana_state_reason": "Error"}))
    await minds.alert(alertname="Second")
    await minds.wait("1m")

    assert (minds.workers.restarts, await minds.statuses("approvals")) == (
        {WORKER: 1},
        ["withdrawn"],
    )
    assert await minds.statuses("incidents") == ["fulfilled"] * 2


@in_memory
async def test_whoever_acknowledges_trouble_that_is_held_back_has_taken_it_over(minds):
    await minds.configure(**UNATTENDED, responsibilities=[RESTARTING])
    await flap(minds, 1, 60)
    await minds.alert()
    await minds.acknowledge(await minds.only("incidents", status="escalated"))
    await minds.wait("2h")
    assert minds.workers.restarts == {WORKER: 1}


@pytest.mark.parametrize(("given", "asks_again"), [({}, True), ({"cooldown": "10m"}, False)])
@in_memory
async def test_the_default_cooldown_follows_only_a_write_that_was_not_called_off(
    minds, given, asks_again
):
    await minds.configure(responsibilities=[RESTARTING | given])
    await flap(minds, 1, 60)
    await minds.alert()
    assert await minds.statuses("approvals") == ["withdrawn", *["pending"] * asks_again]


@pytest.mark.parametrize(
    ("labels", "says"),
    [
        ({"alertname": "CertExpiring"}, "has reached its cooldown"),
        ({"severity": "critical"}, "Severity rose from warning"),
    ],
)
@all_services
async def test_another_alert_in_a_cooldown_is_told_at_once_and_not_as_a_return(
    minds, webhooks, labels, says
):
    await minds.configure(**UNATTENDED, responsibilities=[RESTARTING])
    await minds.alert(severity="warning")
    await minds.wait("1m")
    await minds.alert(**{"severity": "warning"} | labels)
    await minds.wait("6s")

    [told] = items(webhooks)
    assert (says in told["text"], "back" in told["text"]) == (True, False)


@in_memory
async def test_approvals_that_nobody_answers_fill_the_cap_for_an_hour_only(minds):
    await minds.configure(configuration={"max_writes_per_hour": 2})
    await minds.tell(*(alerted(subject=f"atlas-{number}") for number in range(3)))
    assert len(await minds.items("approvals")) == 2
    await minds.wait("61m")
    assert await minds.statuses("approvals") == ["pending"] * 3


@pytest.mark.parametrize("change", [{"runbook": [STATUS]}, {"subject": "atlas-cache"}])
@in_memory
async def test_a_runbook_that_is_replaced_does_not_go_on(minds, change):
    waits = RESTARTING | {"runbook": [{"wait": "5m"}, RESTART]}
    await minds.configure(**UNATTENDED, responsibilities=[waits])
    await minds.alert()
    await minds.configure(**UNATTENDED, responsibilities=[waits | change])
    await minds.wait("6m")

    assert WORKER not in minds.workers.restarts
    assert (await minds.statuses("incidents"))[0] == "dropped"
    assert len(await minds.items("incidents", origin="alert")) == 2
