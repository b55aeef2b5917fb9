from datetime import UTC, datetime

from noema_gateway.console.charts import draw
from noema_gateway.console.trouble import Trouble
from noema_gateway.console.trouble_map import lay_out_map

AT = 1_800_000_000


def moment(seconds):
    return datetime.fromtimestamp(AT + seconds, UTC).isoformat()


def drawn(points, *changed_at):
    series = {"metric": "memory_bytes", "points": [[AT + at, value] for at, value in points]}
    changes = [{"at": moment(each)} for each in changed_at]
    return draw({"alert_at": moment(0), "series": [series], "changes": changes})


def test_a_line_breaks_where_samples_are_missing_and_marks_stand_at_their_times():
    points = [(-90, 0), (-80, 1024), (-70, 1024), (0, 2048), (10, 2048)]

    charts = drawn(points, -40, -9000)

    (chart,) = charts.charts
    assert chart.path == "M0 100.0L10 50.0L20 50.0M90 0.0L100 0.0"
    assert (chart.high, chart.low) == ("2 KiB", "0")
    assert (charts.alert_x, [x for x, _ in charts.changes]) == (90, [50])


def test_a_series_that_ended_long_before_the_alert_has_an_empty_line():
    assert drawn([(-3600, 1), (-3500, 1)]).charts[0].path == ""


def test_the_map_keeps_to_the_incidents_cluster_and_draws_a_cycle():
    def edge(subject, target, cluster=""):
        places = {"cluster": cluster, "subject_namespace": "", "target_namespace": ""}
        return {"subject": subject, "target": target, "trusted": True, **places}

    incident = {"subject": "api", "labels": {"cluster": "eu"}}
    edges = [edge("web", "api"), edge("api", "auth"), edge("auth", "api"), edge("api", "db", "us")]

    found = lay_out_map(Trouble(incident, None, [incident]), edges)

    assert found.rows[0][0].name == "web"
    assert {node.name for row in found.rows for node in row} == {"web", "api", "auth"}
    assert len(found.lines) == 3
