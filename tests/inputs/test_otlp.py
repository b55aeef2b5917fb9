import gzip
import json
from datetime import UTC, datetime

import pytest
from google.protobuf.json_format import ParseDict
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
    ExportMetricsServiceResponse,
)

from noema_core.base.errors import Refusal
from noema_gateway.ingest.formats.otlp import MAX_SERIES, in_batches, read_metrics
from noema_gateway.ingest.formats.otlp_protobuf import parse_request
from tests.history.test_on_servers import forked
from tests.inputs.sending import events, send
from tests.support.api import answer, problem

NOW = datetime(2025, 6, 1, tzinfo=UTC)
NANOS = 1740823200 * 10**9
GZIP = {"Content-Encoding": "gzip"}
PROTOBUF = "application/x-protobuf"


def attributes(pairs):
    return [{"key": key, "value": {"stringValue": text}} for key, text in pairs.items()]


def export(*metrics):
    resource = {"attributes": attributes({"service.name": "mailer", "process.owner": "noor"})}
    return {"resourceMetrics": [{"resource": resource, "scopeMetrics": [{"metrics": metrics}]}]}


def metric(kind, *points, name="depth"):
    return {"name": name, "unit": "ms", kind: {"dataPoints": points}}


def values(*metrics):
    samples = read_metrics(json.loads(json.dumps(export(*metrics))), NOW).latest.values()
    return {sample.metric: sample.value for sample in samples}


def test_the_latest_point_of_each_series_arrives_gzipped_or_not(mind):
    def point(queue, value, nanos):
        labels = attributes({"queue": queue})
        return {"asInt": str(value), "timeUnixNano": str(nanos), "attributes": labels}

    points = point("a", 2, NANOS), point("a", 1, NANOS - 10**9), point("b", 5, NANOS)
    body = json.dumps(export(metric("gauge", *points))).encode()
    assert answer(send(mind, "/ingest/otlp", body)) == {}
    plain = mind.items("/metrics")
    assert answer(send(mind, "/ingest/otlp/v1/metrics", gzip.compress(body), headers=GZIP)) == {}
    assert (mind.items("/metrics"), events(mind, "metrics_received")) == (plain, [])
    plain.sort(key=lambda each: each["value"])
    assert [(each["labels"], each["value"], each["at"]) for each in plain] == [
        ({"service.name": "mailer", "queue": "a"}, 2, "2025-03-01T10:00:00Z"),
        ({"service.name": "mailer", "queue": "b"}, 5, "2025-03-01T10:00:00Z"),
    ]


@pytest.mark.parametrize("kind", ["histogram", "exponentialHistogram", "summary"])
def test_a_distribution_gives_its_count_and_sum(kind):
    assert values(metric(kind, {"count": "4", "sum": 9.5})) == {"depth_count": 4, "depth_sum": 9.5}


def test_a_point_with_no_recorded_value_is_not_a_zero():
    assert values(metric("sum", {"asDouble": 0, "flags": 1})) == {}


def test_a_bad_point_costs_only_itself_and_is_counted(mind):
    body = export(metric("gauge", {"asDouble": "NaN"}, {}), metric("sum", {"asInt": 3}, name="ok"))
    partial = answer(send(mind, "/ingest/otlp", body))["partialSuccess"]
    assert partial["rejectedDataPoints"] == "2"
    assert mind.only("/metrics")["metric"] == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("padding", [0, 1000])
def test_a_large_export_is_split_into_small_batches(padding):
    points = [
        {"asInt": 1, "attributes": attributes({"n": str(n), "pad": "é" * padding})}
        for n in range(MAX_SERIES + 3)
    ]
    read = read_metrics(json.loads(json.dumps(export(metric("gauge", *points)))), NOW)
    batches = list(in_batches(read.latest.values()))
    assert (sum(map(len, batches)), read.rejected) == (MAX_SERIES, 3)
    assert max(map(len, batches)) <= 1000
    assert sum(len(sample.model_dump_json().encode()) for sample in batches[0]) <= 300_000


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (gzip.compress(b" " * 11 * 2**20), GZIP, 413, "limit"),
        (gzip.compress(b"{}")[:-6], GZIP, 400, "gzip"),
        (b"{}", GZIP, 400, "gzip"),
        (b"{}", {"Content-Encoding": "zstd"}, 415, "gzip"),
        (b'{"resourceSpans": []}', {}, 422, "traces"),
    ],
    ids=["inflates too far", "cut short", "not gzip", "zstd", "traces"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(mind, body, headers, status, cause):
    assert cause in problem(send(mind, "/ingest/otlp", body, headers=headers), status)


def protobuf(body):
    return ParseDict(
        json.loads(json.dumps(body)), ExportMetricsServiceRequest()
    ).SerializeToString()


def test_protobuf_gives_the_same_samples_as_json():
    typed = [{"key": "n", "value": {"intValue": "7"}}, {"key": "on", "value": {"boolValue": True}}]
    at = {"timeUnixNano": str(NANOS), "attributes": [*typed, *attributes({"nul": "a\0b"})]}
    body = export(
        metric("gauge", at | {"asDouble": 0}, {"asDouble": "NaN"}, name="zero"),
        metric("sum", at | {"asInt": "-3"}, {"asDouble": 1, "flags": 1}),
        metric("histogram", {"count": "4", "sum": 0, "bucketCounts": ["1", "3"]}),
        metric("exponentialHistogram", {"positive": {"bucketCounts": ["2"]}}, name="wide"),
        metric("summary", {"count": "1"}, name="old"),
    )
    read = read_metrics(parse_request(protobuf(body)), NOW)
    assert read == read_metrics(json.loads(json.dumps(body)), NOW)
    assert (len(read.latest), read.rejected) == (7, 1)


def test_protobuf_is_answered_in_protobuf(mind):
    def sent(body):
        response = send(mind, "/ingest/otlp/v1/metrics", gzip.compress(body), PROTOBUF, GZIP)
        assert response.headers["content-type"] == PROTOBUF
        return response.status_code, response.content

    assert sent(b"") == sent(protobuf(export(metric("gauge", {"asInt": 3})))) == (200, b"")
    assert mind.only("/metrics")["value"] == 3
    status, body = sent(protobuf(export(metric("gauge", {"asDouble": "NaN"}))))
    partial = ExportMetricsServiceResponse.FromString(body).partial_success
    assert (status, partial.rejected_data_points) == (200, 1)
    status, body = sent(b"\n\x05cut")
    assert (status, "not an OTLP export" in Status.FromString(body).message) == (400, True)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (lambda: protobuf(export(metric("gauge", *[{}] * 50_001))), 413),
        (lambda: protobuf(export(metric("gauge", {"asInt": 1})))[:-3], 400),
        (lambda: b"\xff" * 20, 400),
        (lambda: b'{"resourceMetrics": []}', 400),
    ],
    ids=["too many points", "cut short", "an endless number", "JSON"],
)
def test_protobuf_that_cannot_be_taken_is_refused(body, status):
    with pytest.raises(Refusal) as refused:
        parse_request(body())
    assert refused.value.status == status


def test_only_the_sample_that_settles_a_prediction_is_logged(mind):
    criteria = {"metric": "depth", "op": "<", "threshold": 5}
    asked = {"subject": "mailer", "confidence": 0.7, "within": "1h", "criteria": criteria}
    mind.settle("/predictions", asked)
    for depth in (9, 8, 2, 1):
        mind.settle("/ingest/otlp", export(metric("gauge", {"asInt": depth})))
    logged = events(mind, "metrics_received")
    assert [each["samples"][0]["value"] for each in logged] == [9, 2]
    assert (mind.only("/predictions")["status"], mind.only("/metrics")["value"]) == ("confirmed", 1)


def test_a_redaction_drops_the_samples_that_name_its_term(mind):
    send_users(mind, "Ilse", "Tom")
    asked = {"term": "ilse", "reason": "Asked."}
    assert mind.post("/redactions", asked | {"dry_run": True})["samples"] == 1
    assert mind.post("/redactions", asked)["samples"] == 1
    assert mind.only("/metrics")["labels"]["user"] == "Tom"


def send_users(mind, *users):
    points = [{"asInt": 1, "attributes": attributes({"user": each})} for each in users]
    mind.post("/ingest/otlp", export(metric("gauge", *points)))


@pytest.mark.parametrize("by", ["id", "name"])
def test_an_entity_is_looked_for_in_samples_and_labels_under_all_its_names(mind, by):
    for name in ("Ilse", "Marek"):
        mind.settle("/messages", {"text": "The pump is loud.", "actor": name})
    ilse, alias = (mind.only("/entities", name=name) for name in ("Ilse", "Marek"))
    merge = {"action": "merge", "target_id": alias["id"], "into_id": ilse["id"]}
    mind.settle("/corrections", merge)
    send_users(mind, "Ilse", "Marek", "Tom")
    alert = {"status": "firing", "labels": {"alertname": "Loud", "service": "a", "owner": "marek"}}
    mind.settle("/ingest/alertmanager", {"version": "4", "alerts": [alert]})

    done = mind.post("/redactions", {"entity": ilse[by], "reason": "Asked."})

    assert (done["samples"], mind.only("/metrics")["labels"]["user"]) == (2, "Tom")
    kept_in = {each["type"] for each in done["untouched"]}
    assert "observation_received" in kept_in
    assert "observation_read" not in kept_in


def test_a_redaction_drops_the_samples_of_a_minds_forks_and_not_of_its_parent(api, mind):
    mind.settle("/messages", {"text": "Ilse runs the pump."})
    fork = forked(api, mind)
    forks_fork = forked(api, fork)
    for each in (mind, fork, forks_fork):
        send_users(each, "Ilse")

    done = fork.post("/redactions", {"term": "ilse", "reason": "Asked."})

    assert done["shared_with"] == [mind.name]
    assert [len(each.get("/metrics")["items"]) for each in (mind, fork, forks_fork)] == [1, 0, 0]


def test_a_pod_keeps_its_names_when_its_resource_says_too_much():
    names = {
        "service.name": "mailer",
        "service.version": "1.4.2",
        "deployment.environment.name": "production",
        "k8s.cluster.name": "production-eu-west-1",
        "k8s.namespace.name": "notifications",
        "k8s.deployment.name": "mailer",
        "k8s.pod.name": "mailer-7d9c6b5f48-x2x7q",
    }
    image = "123456789012.dkr.ecr.eu-west-1.amazonaws.example/notifications/mailer"
    node = "ip-10-12-113-201.eu-west-1.compute.internal"
    detected = {
        "cloud.account.id": "123456789012",
        "cloud.availability_zone": "eu-west-1a",
        "cloud.platform": "aws_eks",
        "cloud.provider": "aws",
        "cloud.region": "eu-west-1",
        "container.id": "c" * 64,
        "container.image.name": image,
        "container.image.tag": "1.4.2",
        "host.arch": "amd64",
        "host.id": "i-0123456789abcdef0",
        "host.image.id": "ami-0123456789abcdef0",
        "host.name": node,
        "host.type": "m6i.2xlarge",
        "k8s.container.name": "mailer",
        "k8s.node.name": node,
        "k8s.pod.ip": "10.12.113.57",
        "k8s.pod.uid": "275ecb36-5aa8-4c2a-9c47-d8bb681b9aff",
        "k8s.replicaset.name": "mailer-7d9c6b5f48",
        "service.instance.id": "notifications.mailer-7d9c6b5f48-x2x7q.mailer",
        "service.namespace": "notifications",
    }
    body = export()
    group = body["resourceMetrics"][0]
    group["resource"]["attributes"] = attributes(names | detected)
    group["scopeMetrics"] = [{"metrics": [metric("gauge", {"asInt": "1"})]}]

    (sample,) = read_metrics(json.loads(json.dumps(body)), NOW).latest.values()

    assert "other_labels" in sample.labels
    assert {name: sample.labels.get(name) for name in names} == names
