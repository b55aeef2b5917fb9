"""What the ranking concludes from the evidence of each kind of fault."""

import pytest

from noema_diagnosis.evidence import Evidence
from noema_diagnosis.health import judge_health
from noema_diagnosis.metrics.names import read_name
from noema_diagnosis.ranking import rank
from tests.support.shop_evidence import AT, FAULTS, WINDOWS, incident

KINDS = {
    "dead": "down",
    "gone": "down",
    "slow": "latency",
    "timeouts": "latency",
    "release": "change",
    "leak": "saturation",
    "full disk": "saturation",
    "lost node": "down",
    "busy": "saturation",
}


def series(subject, metric, before, after, caller=None):
    """Ten minutes of it, which change a minute before the alert."""
    values = [(AT + time, after if time >= -60 else before) for time in range(-600, 1, 10)]
    return {"subject": subject, "metric": metric, "caller": caller, "values": values}


def failing(subject):
    return series(subject, "error_ratio", 0, 0.5)


def well(subject):
    return series(subject, "error_ratio", 0, 0)


def evidence(*all_series, **fields):
    alert = {"subject": "web", "metric": "error_ratio"}
    calls = [("web", "api"), ("api", "db")]
    return Evidence(**{"at": AT, "alert": alert, "calls": calls, "series": all_series} | fields)


def flood(subject):
    return {"subject": subject, "template": "FATAL: no space left", "count": 10**6}


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_found_in_short_and_long_histories(fault, window):
    fields, cause = incident(fault, window, seed=100)

    found = rank(Evidence(**fields))

    assert (found.conclusive, found.trusted_cause) == (True, cause)
    assert found.causes[0].kind == KINDS[fault]
    if KINDS[fault] == "saturation":
        short_of = {"leak": "memory", "full disk": "disk", "busy": "cpu"}
        assert found.causes[0].resource == short_of[fault]


@pytest.mark.parametrize("window", WINDOWS)
def test_a_false_alarm_has_no_conclusive_cause(window):
    for seed in range(100, 105):
        found = rank(Evidence(**incident("false alarm", window, seed)[0]))

        assert (found.conclusive, found.trusted_cause) == (False, None)


def test_a_cause_is_told_with_its_figures_and_its_victims():
    found = rank(evidence(failing("web"), failing("api"), series("db", "up", 1, 0)))

    assert found.summary == "The cause is db."
    assert found.causes[0].evidence == (
        "It went down 60 s before the alert: `up` fell from 1 to 0.",
        "api and web depend on it and are in trouble too.",
    )


def test_a_release_is_blamed_only_if_it_came_before_the_trouble():
    def blamed(seconds):
        change = {"subject": "api", "at": AT + seconds, "version": "v2", "author": "ci"}
        return rank(evidence(failing("web"), failing("api"), well("db"), changes=[change])).causes[
            0
        ]

    assert blamed(-90).change.version == "v2"
    assert blamed(-90).evidence[0] == "It was released (v2, by ci) 30 s before its trouble began."
    assert (blamed(-20).subject, blamed(-20).change) == ("api", None)


def test_a_disk_that_filled_before_its_service_stopped_is_told():
    used = [(AT - 1320 + 60 * minute, 0.71 + 0.0145 * minute) for minute in range(21)]
    disk = {"subject": "db", "metric": "disk_used_ratio", "values": used}

    first = rank(evidence(failing("web"), failing("api"), series("db", "up", 1, 0), disk)).causes[0]

    assert first.subject == "db"
    assert "Its disk_used_ratio went from 72.5% to 100% in 19 minutes." in first.evidence


def test_a_series_of_errors_that_begins_with_the_first_error_rose_from_none():
    errors = failing("db") | {"values": failing("db")["values"][-7:]}

    found = rank(evidence(failing("web"), failing("api"), series("db", "up", 1, 1), errors))

    assert found.trusted_cause == "db"


def test_an_alert_on_a_filling_disk_is_borne_out_by_slight_growth():
    used = [(AT - 60 * minutes, 0.9 - minutes / 1000) for minutes in range(60)]
    disk = {"subject": "db", "metric": "volume_used_ratio", "values": used}
    alert = {"subject": "db", "metric": "KubePersistentVolumeFillingUp"}

    assert rank(evidence(disk, alert=alert)).trusted_cause == "db"
    assert not rank(evidence(series("db", "volume_used_ratio", 0.9, 0.9), alert=alert)).conclusive


def test_time_lost_between_the_ends_of_a_call_is_blamed_on_the_network():
    ends = [
        series("db", "request_client_seconds", 0.012, 0.6, caller="api"),
        series("db", "request_server_seconds", 0.01, 0.01, caller="api"),
    ]

    first = rank(evidence(failing("web"), *ends)).causes[0]

    assert (first.subject, first.kind) == ("db", "network")


def test_metrics_whose_names_say_nothing_still_lead_to_the_deepest_that_moved():
    moved = [series(subject, "m1", 1, 30) for subject in ("web", "api")]

    found = rank(
        evidence(*moved, series("db", "m1", 1, 1), alert={"subject": "web", "metric": "m1"})
    )

    assert found.trusted_cause == "api"


def test_trouble_that_the_alerting_subject_does_not_depend_on_is_not_blamed():
    found = rank(evidence(failing("web"), well("api"), series("batch", "up", 1, 0)))

    assert [each.subject for each in found.causes] == ["web"]


def test_two_equal_causes_are_not_conclusive():
    down = [series(subject, "up", 1, 0) for subject in ("a", "b")]

    found = rank(evidence(failing("web"), *down, calls=[("web", "a"), ("web", "b")]))

    assert found.summary == "No single cause stands out: a is close to b."
    assert not found.conclusive


def test_a_subject_is_not_blamed_firmly_while_its_dependency_is_unread():
    found = rank(evidence(failing("web"), unread=["Prometheus timed out for api."]))

    assert found.summary == "web is the likeliest cause, but nothing recent was read of api."
    assert (found.conclusive, found.unread) == (False, ("Prometheus timed out for api.",))


def test_log_text_can_raise_a_cause_but_never_a_trusted_one():
    found = rank(evidence(failing("web"), failing("api"), patterns=[flood("db")]))
    without = rank(evidence(failing("web"), failing("api")))

    assert "Its log has a new line, 1,000,000 times: `FATAL: no space left`." in {
        sentence for each in found.causes for sentence in each.evidence
    }
    assert found.trusted_cause == without.trusted_cause != "db"
    alone = rank(evidence(failing("web"), patterns=[flood("api")]))
    assert (alone.causes[0].subject, alone.trusted_cause) == ("api", None)


@pytest.mark.parametrize("fault", [*FAULTS, "false alarm"])
def test_log_text_changes_nothing_that_a_fix_is_chosen_by(fault):
    fields, _ = incident(fault, "a minute", seed=101)
    without = rank(Evidence(**fields))

    for subject in ("frontend", "cache", "database"):
        found = rank(Evidence(**fields, patterns=[flood(subject)]))

        assert found.trusted_cause == without.trusted_cause
        if found.trusted_cause:
            assert found.causes[0].but(evidence=()) == without.causes[0].but(evidence=())


def test_health_comes_from_fresh_series_and_conditions_and_never_from_logs():
    stale = well("stale") | {"values": well("stale")["values"][:-2]}
    read = evidence(
        failing("web"),
        well("api"),
        stale,
        conditions=[{"subject": "cache", "reason": "OOMKilled"}],
        patterns=[flood("api"), flood("db")],
    )

    assert judge_health(read) == {
        "web": "unhealthy",
        "api": "healthy",
        "db": "unknown",
        "stale": "unknown",
        "cache": "unhealthy",
    }


def test_a_restart_after_the_alert_is_not_taken_for_the_cause():
    up = [(AT + time, time not in (20, 30)) for time in range(-600, 61, 10)]
    restarted = {"subject": "web", "metric": "up", "values": [(at, int(on)) for at, on in up]}

    found = rank(evidence(restarted, failing("web"), failing("api"), well("db")))

    assert found.trusted_cause == "api"


def test_a_subject_that_stopped_when_its_disk_filled_is_called_down():
    full = series("db", "volume_used_ratio", 0.7, 1)
    first = rank(evidence(failing("web"), failing("api"), series("db", "up", 1, 0), full)).causes[0]
    assert (first.subject, first.kind) == ("db", "down")
    assert any("70% to 100%" in each for each in first.evidence)


@pytest.mark.parametrize(("after", "is_blamed"), [(0, True), (2, False)])
def test_a_metric_of_any_name_that_falls_from_its_ceiling_is_trouble(after, is_blamed):
    found = rank(evidence(failing("web"), failing("api"), series("db", "zustand", 3, after)))
    assert (found.causes[0].subject == "db") is is_blamed


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("errors", "HTTPCode_Target_5XX_Count http_500 errorrate unsuccessful_requests"),
        ("latency", "responsetime query_time gc_pause_nanos"),
        ("saturation", "cpuusage memfree ram_used space_used busy_workers"),
        ("traffic", "Invocations bytes_sent"),
        ("unknown", "members memcached_items bucket_500"),
    ],
)
def test_common_metric_names_are_understood(kind, names):
    assert {read_name(name).meaning.kind for name in names.split()} == {kind}


@pytest.mark.parametrize(("unread", "conclusive"), [([], True), (["Prometheus timed out."], False)])
def test_a_dependency_that_merely_runs_is_not_cleared_by_a_failed_read(unread, conclusive):
    runs = {"subject": "db", "metric": "healthy", "values": [(AT, 1)]}

    found = rank(evidence(failing("web"), failing("api"), runs, unread=unread))

    assert (found.causes[0].subject, found.conclusive) == ("api", conclusive)
    assert rank(evidence(failing("web"), failing("api"), well("db"), unread=unread)).conclusive
