"""What a message and a search cost as a mind's memories grow, on a real `noema up`.

Run it from the repository's root: python -m benchmarks.memory [--model none] [SIZE ...]
"""

import argparse
import random
import statistics
import sys
import time
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

from noema_cognition.settings import EmbeddingSettings
from tests.support.api import answer
from tests.support.install import Install

SEARCH_P95_MS = 100
LIST_LENGTH = 1000
READY_WITHIN_S = 2 * 3600

PEOPLE = ["Ada", "Bo", "Chen", "Dara", "Emeka", "Farah", "Gus"]
PARTS = ["cache", "queue", "disk", "certificate", "backup", "replica", "index", "scheduler"]
STATES = ["slow", "full", "healthy", "stuck", "stale", "noisy", "offline", "overloaded"]
CAUSES = ["upgrade", "migration", "import", "failover", "audit", "release", "rollback", "sale"]
SYLLABLES = [first + vowel for first in "bdgklmnprstv" for vowel in "aeiou"]


class Talk:
    """Seeded on-call chat, in which a few services come up often and most seldom do."""

    def __init__(self):
        self._random = random.Random(0)
        self._services = ["".join(self._random.choices(SYLLABLES, k=3)) for _ in range(20_000)]
        self._odds = list(accumulate(1 / rank for rank in range(1, len(self._services) + 1)))

    def _thing(self):
        (service,) = self._random.choices(self._services, cum_weights=self._odds)
        return f"the {service} {self._random.choice(PARTS)}"

    def _message(self, text):
        room = f"room-{self._random.randrange(20)}"
        actor = self._random.choice(PEOPLE)
        return {"text": text, "actor": actor, "conversation": room, "trust": "user"}

    def statement(self):
        host, pick = f"db-{self._random.randrange(500)}.prod", self._random.choice
        return self._message(
            f"{self._thing()} on {host} is {pick(STATES)} after the {pick(CAUSES)}"
        )

    def question(self):
        return self._message(f"Why is {self._thing()} {self._random.choice(STATES)}?")


def until_answered(request):
    """A large import can outlast one request's wait."""
    deadline = time.monotonic() + READY_WITHIN_S
    while (response := request()).status_code in (202, 503) and time.monotonic() < deadline:
        time.sleep(1)
    return answer(response)


def fill(mind, talk, start, end):
    for first in range(start, end, LIST_LENGTH):
        messages = [talk.statement() for _ in range(min(LIST_LENGTH, end - first))]
        options = {"headers": {"Idempotency-Key": f"fill-{first}"}, "wait": "settled"}
        until_answered(lambda m=messages, o=options: mind.request("POST", "/messages", m, **o))


def wait_for_index(mind, model):
    """Until every memory is indexed and embedded, so that the timed searches do all their work."""
    deadline = time.monotonic() + READY_WITHIN_S
    while True:
        page = until_answered(lambda: mind.request("GET", "/memories", q="backup", limit=1))
        retrieval = page["retrieval"]
        if model == "none" or retrieval["embedded"] == 1:
            return
        if "cannot be loaded" in (retrieval["note"] or "") or time.monotonic() > deadline:
            sys.exit(f"the memories were not embedded: {retrieval['note']}")
        time.sleep(2)


def p50_and_p95_ms(call, samples):
    times = []
    for _ in range(samples):
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]


def measure(mind, sizes, samples, model):
    talk, held, results = Talk(), 0, {}
    calls = {
        "search": lambda: mind.get("/memories", q=talk.question()["text"], limit=10),
        "statement": lambda: mind.settle("/messages", talk.statement()),
        "question": lambda: mind.settle("/messages", talk.question()),
    }
    for size in sizes:
        started = time.monotonic()
        fill(mind, talk, held, size)
        filled = time.monotonic()
        wait_for_index(mind, model)
        print(
            f"{max(size, held):,} memories: sent in {filled - started:.0f} s, "
            f"ready {time.monotonic() - filled:.0f} s later"
        )
        results[size] = {name: p50_and_p95_ms(call, samples) for name, call in calls.items()}
        for name, (p50, p95) in results[size].items():
            print(f"  {name:<10} p50 {p50:6.1f} ms   p95 {p95:6.1f} ms", flush=True)
        held = max(size, held) + 2 * samples
    return results


def meets_targets(results):
    small, large = min(results), max(results)
    met = results[large]["search"][1] < SEARCH_P95_MS
    print(f"search under {SEARCH_P95_MS} ms at p95: {'yes' if met else 'no'}")
    for name in ("statement", "question"):
        growth = results[large][name][0] / results[small][name][0]
        print(
            f"a {name} costs {growth:.1f} times as much with {large / small:g} times the memories"
        )
        met &= growth <= large / small
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument("--samples", type=int, default=100, help="timed calls of each kind")
    parser.add_argument("--model", default=EmbeddingSettings().embedding_model, help="or none")
    asked = parser.parse_args()
    environment = {"NOEMA_EMBEDDING_MODEL": asked.model}
    with TemporaryDirectory() as home, Install(Path(home), environment=environment) as install:
        print(f"embedding model: {asked.model}")
        results = measure(install.api.new_mind(), sorted(asked.sizes), asked.samples, asked.model)
    sys.exit(0 if meets_targets(results) else 1)


if __name__ == "__main__":
    main()
