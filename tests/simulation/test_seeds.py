import sys
from contextlib import nullcontext
from functools import cache
from types import SimpleNamespace

import pytest

from tests.simulation import __main__ as soak
from tests.simulation.planted import FAULTS
from tests.simulation.running import counts_of, simulate, tally

# Few seeds have a write that is aimed at a cause, or that waits for a change. The last has both.
SEEDS = (*range(40), 120)
# A verdict on an earlier fix changes what an open outage's page says of the past. A suggestion
# takes up an incident whose runbook has changed.
RARE_SEEDS = (731, 772)

pytestmark = pytest.mark.lengthy


@cache
def counts(seed):
    return counts_of(simulate(seed))


# The first eight seeds have one of each kind of mind.
@pytest.mark.parametrize(
    "seed",
    [*SEEDS[:8], *(pytest.param(n, marks=pytest.mark.slow) for n in (*SEEDS[8:], *RARE_SEEDS))],
)
def test_the_promises_hold(seed):
    counts(seed)


@pytest.mark.slow
def test_the_seeds_give_each_check_something_to_look_at():
    never = [name for name in counts(0) if not any(counts(seed)[name] for seed in SEEDS)]
    assert never == []


@pytest.mark.slow
def test_a_seed_gives_the_same_run_every_time():
    def course(seed):
        install = simulate(seed).install
        return [message.subject for message in install.log.messages], install.restarts

    assert course(3) == course(3) != course(4)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught(monkeypatch, name):
    fault = FAULTS[name]
    fault.plant(monkeypatch)

    seeds = dict.fromkeys((fault.likely_seed, *SEEDS))
    failure = next((failure for _, failure in map(tally, seeds) if failure), "no seed failed")

    assert fault.complaint in failure


@pytest.mark.slow
def test_the_soak_prints_the_first_failure_and_fails(monkeypatch, capsys):
    fault = FAULTS["escalations are not sent"]
    fault.plant(monkeypatch)
    # In this process, which is the one that has the fault.
    monkeypatch.setattr(soak, "Pool", lambda processes: nullcontext(SimpleNamespace(imap=map)))
    monkeypatch.setattr(sys, "argv", ["soak", "--seeds=40", "--most-failures=1"])

    assert soak.main() == 1
    assert fault.complaint in capsys.readouterr().out
