"""How many events a second a replay covers, through the API of a real `noema up`.

Run it from the repository's root: python -m benchmarks.replay [ROUNDS]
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


def live_a_round(mind, talk, number):
    """An incident that asks and is refused, among fifty statements and five questions."""
    alert = unhealthy_alert(f"{WORKER}-{number}")
    mind.settle("/ingest/alertmanager", alert)
    for approval in mind.items("/approvals", status="pending"):
        answer(mind.decide(approval, "deny"))
    for _ in range(5):
        said = [*(talk.statement() for _ in range(10)), talk.question()]
        until_answered(lambda said=said: mind.request("POST", "/messages", said, wait="settled"))
    alert["alerts"][0]["status"] = "resolved"
    mind.settle("/ingest/alertmanager", alert)


def main(rounds=60):
    with (
        TemporaryDirectory() as folder,
        running_stage(Path(folder)) as stage,
        Install(Path(folder, "install"), environment=stage.environment) as install,
    ):
        mind, talk = install.api.new_mind(on_call()).as_a("operator", relay=True), Talk()
        for number in range(rounds):
            live_a_round(mind, talk, number)
        rates = []
        for _ in range(RUNS):
            started = time.perf_counter()
            found = mind.post("/replays")
            rates.append(found["events"] / (time.perf_counter() - started))
    print(f"{found['events']:,} events, steps {found['steps']}")
    median = statistics.median(rates)
    print(f"events a second: median {median:,.0f}, from {min(rates):,.0f} to {max(rates):,.0f}")
    return median < TARGET or found["first_divergence"] is not None


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
