"""What a mind goes on to hold, for each way in."""

from tests.inputs.sending import send
from tests.support.api import answer


def recalled(mind, words):
    return [memory["content"] for memory in mind.get("/memories", q=words)["items"]]


def test_a_fact_becomes_a_belief(mind):
    mind.settle("/facts", {"subject": "mailer", "predicate": "replicas", "value": 3})
    assert mind.only("/beliefs", subject="mailer")["value"] == "3"


def test_only_the_latest_version_of_a_document_is_recalled(mind):
    for text in (
        "Drain the queue at noon.",
        "Drain the queue at dusk.",
        "Drain the queue at dusk.",
    ):
        mind.settle("/documents", {"text": text, "source": "wiki/queue"})
    assert recalled(mind, "drain the queue") == ["Drain the queue at dusk."]


def test_a_deployment_is_believed_and_an_issue_is_not(mind):
    def deliver(event, body):
        body, headers = body | {"repository": {"name": "shop"}}, {"X-GitHub-Event": event}
        answer(send(mind, "/ingest/github", body, headers=headers, wait="settled"))

    words = "The database is down."
    deliver("issues", {"action": "opened", "issue": {"number": 1, "title": words, "body": words}})
    assert mind.items("/beliefs") == []
    deliver("deployment_status", {"deployment_status": {"state": "success", "environment": "live"}})
    belief = mind.only("/beliefs", subject="shop")
    assert (belief["predicate"], belief["value"]) == ("deployment:live", "success")
    assert "has the status success" in recalled(mind, "deployment of shop")[0]


def test_metrics_are_kept_as_series_and_not_as_memories(mind):
    for depth in (4, 9):
        metric = {"name": "queue.depth", "gauge": {"dataPoints": [{"asInt": depth}]}}
        mind.settle(
            "/ingest/otlp", {"resourceMetrics": [{"scopeMetrics": [{"metrics": [metric]}]}]}
        )
    series = mind.only("/metrics")
    assert (series["metric"], series["value"]) == ("queue.depth", 9)
    assert recalled(mind, "queue depth") == []
