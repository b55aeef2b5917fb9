"""A shop's bad night, with something on every page of the console."""

import json
import math
import random
from datetime import timedelta
from urllib.parse import parse_qs

from noema_core.base.clock import wall_clock
from tests.support.waiting import eventually

SERVICES = ("frontend", "checkout", "orders", "database", "payments")
_RESTART = {"capability": "service.restart", "parameters": {"service": "${subject}"}}
_GRANT = {"request_capability": {"capability": "service.restart", "target": "mailer"}}
_METRICS = ("error_ratio", "memory_bytes", "latency_seconds")
# Its age then takes the most room in a list.
_HOURS = timedelta(minutes=231)
SHOP = {
    "dependencies": {
        "frontend": ["checkout", "orders"],
        "checkout": ["database", "payments"],
        "orders": ["database"],
    },
    "responsibilities": [
        {
            "name": "keep-services-up",
            "when": {"predicate": "alert:Service*"},
            "runbook": [_RESTART],
        },
        {"name": "keep-mail-going", "when": {"subject": "mailer"}, "runbook": [_GRANT]},
    ],
    "configuration": {"metrics": [{"name": name, "query": f"shop_{name}"} for name in _METRICS]},
}


class Metrics:
    """Answers as Prometheus would for a database that has leaked memory since its release."""

    def __init__(self):
        self.released_at = wall_clock() - timedelta(minutes=14)
        self.alerted_at = wall_clock() - timedelta(minutes=4)

    def value(self, metric, service, at):
        released, alerted = self.released_at.timestamp(), self.alerted_at.timestamp()
        leak = min(max((at - released) / (alerted - released), 0), 1)
        failing = min(max((at - alerted + 90) / 60, 0), 1) * (service != "payments")
        noise = 1 + 0.08 * random.Random(f"{metric}{service}{at}").gauss(0, 1)
        return {
            "error_ratio": (0.002 + 0.4 * failing) * noise,
            "memory_bytes": 2**29 * (1 + 2.8 * leak * (service == "database")) * noise**0.1,
            "latency_seconds": (0.03 + 1.4 * failing) * noise,
        }[metric]

    def __call__(self, received):
        form = {name: each for name, (each, *_) in parse_qs(received.body.decode()).items()}
        metric, result = form.get("query", "").removeprefix("shop_"), []
        if "start" in form and metric in _METRICS:
            times = range(*(math.ceil(float(form[name])) for name in ("start", "end", "step")))
            result = [
                {
                    "metric": {"service": each},
                    "values": [[at, str(self.value(metric, each, at))] for at in times],
                }
                for each in SERVICES
            ]
        kind = "matrix" if "start" in form else "vector"
        data = {"resultType": kind, "result": result} if form else []
        body = json.dumps({"status": "success", "data": data}).encode()
        return 200, {"Content-Type": "application/json"}, body


def alert(name, service, severity, summary, since, cluster="eu-1", status="firing"):
    labels = {"alertname": name, "service": service, "severity": severity, "cluster": cluster}
    runbook = f"https://runbooks.example.com/{name.lower()}"
    return {
        "status": status,
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {"summary": summary, "runbook_url": runbook},
        "startsAt": since.isoformat(),
    }


def live_through(mind, metrics):
    """Returns the outage, once its cause has been read from the evidence."""
    since = metrics.alerted_at

    def fire(*alerts):
        mind.settle("/ingest/alertmanager", {"alerts": alerts})

    release = {"specversion": "1.0", "id": "1", "source": "ci", "type": "deploy"}
    data = {"version": "15.4.1"}
    timed = {"time": metrics.released_at.isoformat(), "subject": "database", "data": data}
    mind.settle("/ingest/cloudevents", release | timed)
    for status in ("firing", "resolved"):
        fire(alert("QueueBacklog", "search", "warning", "9,200 jobs wait", since, status=status))
    fire(
        alert("ServiceDown", "database", "critical", "database refuses connections", since, ""),
        *(
            alert("ServiceFailing", each, "warning", f"40% of requests to {each} fail", since, "")
            for each in SERVICES[:3]
        ),
    )
    fire(
        alert("DiskFilling", "log-store", "warning", "/var/log is 91% full", since - _HOURS),
        alert("CertificateExpiring", "gateway", "info", "It expires in 6 days", since, "us-2"),
        *(
            alert("ServiceSlow", f"thumbnails-{n}", "warning", "p99 latency is 4 s", since, "")
            for n in (1, 2, 3)
        ),
        alert("MailStuck", "mailer", "warning", "No mail has left for 10 minutes", since, ""),
    )
    id = mind.only("/incidents", subject="database")["outage_id"]

    def diagnosed():
        outage = mind.get(f"/outages/{id}")
        return (outage["cause"] or {}).get("basis") == "evidence" and outage

    return eventually(diagnosed, "the outage's diagnosis")
