"""One run of chaos, and the reckoning after it."""

import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack

from tests.chaos.guarded import GuardedWorkload
from tests.support.cluster import Cluster
from tests.support.peer import Peer

_ALERTS_A_SECOND = 4
_FROZEN_FOR_S = (1, 3, 9)


def _strike(cluster, random, done):
    name = random.choice(list(cluster.children))
    if random.random() < 0.15 and name != "postgres":
        cluster.send(name, signal.SIGSTOP)
        time.sleep(random.choice(_FROZEN_FOR_S))
        cluster.send(name, signal.SIGCONT)
        done["freezes"] += 1
    else:
        cluster.stop(name)
        time.sleep(random.uniform(0, 2))
        cluster.start(name)
        done["kills"] += 1
        done[f"of {name.partition('-')[0]}"] += 1


def _start_any_that_gave_up(cluster, done):
    """As an orchestrator would. A service that starts while a server is away says so and ends."""
    for name, child in cluster.children.items():
        if child.process.poll() is not None:
            done[f"{name.partition('-')[0]} ended by itself"] += 1
            cluster.start(name)


def chaos(folder, random, kills, actions):
    done = Counter()
    with ExitStack() as stack:
        peers = [stack.enter_context(Peer()) for _ in range(3)]
        # The executor may reach all three, so that only policy stands in the way.
        reachable = {"NOEMA_HTTP_ALLOW": ",".join(peer.address for peer in peers)}
        cluster = stack.enter_context(Cluster(folder, reachable))
        workload = GuardedWorkload(cluster, *peers, minds=64)
        with workload.running(_ALERTS_A_SECOND):
            while done["kills"] < kills or len(workload.effects) < actions:
                # Spread over the whole run, and never faster than work goes on between them.
                if done["kills"] * actions <= len(workload.effects) * kills:
                    _strike(cluster, random, done)
                    print(
                        f"{done['kills']} kills, {len(workload.effects)} actions", file=sys.stderr
                    )
                time.sleep(random.uniform(0.2, 2))
                _start_any_that_gave_up(cluster, done)
                workload.check_so_far()
        time.sleep(5)
        _start_any_that_gave_up(cluster, done)
        cluster.wait_until_even()
        incidents = workload.reckon()
        verified = cluster.run("verify")
        assert verified.returncode == 0, verified.stdout + verified.stderr
    return {
        **done,
        "alerts": len(workload.acknowledged),
        "actions": workload.effects.total(),
        "incidents": dict(incidents),
        "guarded": dict(workload.guarded),
    }
