"""How many events a second a replay covers, through the API of a real `noema up`.

Run it from the repository's root: python -m benchmarks.replay [--split]
"""

import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.memory import Talk, until_answered
from noema_cli.demo.stage import WORKER, unhealthy_alert
from tests.support.api import answer
from tests.support.install import Install
from tests.support.workers import on_call, running_stage

TARGET = 5000
RUNS = 5


def incidents(mind, talk):
    """Each asks for a restart, is refused, is escalated, is asked about, and resolves."""
    for number in range(200):
        alert = unhealthy_alert(f"{WORKER}-{number}")
        mind.settle("/ingest/alertmanager", alert)
        for approval in mind.items("/approvals", status="pending"):
            answer(mind.decide(approval, "deny"))
        mind.settle("/messages", {"text": f"What did you do about {WORKER}-{number}?"})
        alert["alerts"][0]["status"] = "resolved"
        mind.settle("/ingest/alertmanager", alert)


def conversation(mind, talk):
    """Ten statements for each question. Replay reads every sentence again."""
    for _ in range(100):
        said = [*(talk.statement() for _ in range(10)), talk.question()]
        until_answered(lambda said=said: mind.request("POST", "/messages", said, wait="settled"))


def measure(mind, name):
    rates = []
    for _ in range(RUNS):
        started = time.perf_counter()
        found = mind.post("/replays")
        rates.append(found["events"] / (time.perf_counter() - started))
    median = statistics.median(rates)
    print(
        f"{name}: {median:,.0f} events a second ({min(rates):,.0f} to {max(rates):,.0f}), "
        f"{found['events']:,} events, steps {found['steps']}"
    )
    return median >= TARGET and found["first_divergence"] is None


def main():
    split, met = "--split" in sys.argv, []
    with (
        TemporaryDirectory() as folder,
        running_stage(Path(folder)) as stage,
        Install(Path(folder, "install"), split=split, environment=stage.environment) as install,
    ):
        for live in (incidents, conversation):
            mind = install.api.new_mind(on_call())
            live(mind, Talk())
            mind.settle("/pause")
            met.append(measure(mind, live.__name__))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
