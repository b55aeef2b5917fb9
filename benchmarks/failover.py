"""How long after each fault every mind is acting again, with two replicas of every service.

Run it from the repository's root: python -m benchmarks.failover
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.cluster import Cluster
from tests.support.faults import FAULTS
from tests.support.peer import Peer
from tests.support.workload import Workload

TARGET_S = 15
ALERTS_A_SECOND = 5


def main():
    with (
        TemporaryDirectory() as folder,
        Peer() as peer,
        Cluster(Path(folder), {"NOEMA_HTTP_ALLOW": peer.address}) as cluster,
    ):
        workload, times_s = Workload(cluster, peer), []
        with workload.running(ALERTS_A_SECOND):
            print(f"no fault: {workload.until_every_mind_acts():.1f} s")
            for fault in FAULTS:
                with fault(cluster):
                    times_s.append(workload.until_every_mind_acts())
                print(f"{fault.__name__}: {times_s[-1]:.1f} s", flush=True)
                cluster.wait_until_even()
        print(f"incidents: {dict(workload.reckon())}")
    return max(times_s) > TARGET_S


if __name__ == "__main__":
    sys.exit(main())
