"""Two replicas of every service, on a NATS cluster of three nodes, under load."""

import pytest

from noema_core.hosting.replica import fair_share
from tests.support.api import answer
from tests.support.cluster import Cluster
from tests.support.faults import FAULTS, database_crashed_in_a_takeover
from tests.support.peer import Peer
from tests.support.waiting import eventually
from tests.support.workload import Workload

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def peer():
    with Peer() as peer:
        yield peer


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, peer):
    with Cluster(tmp_path_factory.mktemp("cluster"), {"NOEMA_HTTP_ALLOW": peer.address}) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def workload(cluster, peer):
    return Workload(cluster, peer)


@pytest.mark.parametrize("replicas", [1, 2, 3, 5, 20])
def test_the_shares_cover_each_partition_once_and_differ_by_one_at_most(replicas):
    names = {f"replica-{number}" for number in range(replicas)}
    shares = [fair_share(name, names - {name}, 16) for name in names]
    assert sorted(each for share in shares for each in share) == list(range(16))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize("fault", [*FAULTS, database_crashed_in_a_takeover])
def test_a_fault_loses_no_input_and_repeats_no_effect(cluster, workload, fault):
    with workload.running(alerts_a_second=4):
        workload.until_every_mind_acts()
        with fault(cluster):
            workload.until_every_mind_acts()
        cluster.wait_until_even()

    standing = workload.reckon()

    if fault is FAULTS[0]:
        assert standing.keys() == {"fulfilled"}, "a clean hand-over leaves no outcome unknown"


def test_a_list_across_minds_shows_every_replicas_latest(cluster, workload):
    for number in range(8):
        answer(cluster.call("PUT", f"/minds/late-{number}", {}))
        assert f"late-{number}" in {each["mind"] for each in cluster.items("/minds")}


def test_a_pause_of_all_has_reached_every_replica_when_it_returns(cluster, workload):
    answer(cluster.call("POST", "/pause"))
    paused = {each["paused"] for each in cluster.items("/minds")}
    answer(cluster.call("POST", "/resume"))
    assert paused == {True}


def test_a_redaction_reaches_forks_on_other_replicas(cluster, workload):
    said = {"text": "The vault's password is quokka.", "actor": "ann"}
    answer(cluster.call("PUT", "/minds/eldest", {}))
    answer(cluster.call("POST", "/minds/eldest/messages?wait=settled", said))
    forks = [f"fork-{number}" for number in range(4)]
    for fork in forks:
        answer(cluster.call("POST", "/minds/eldest/clones", {"slug": fork}))

    def remembering():
        return [m for m in forks if "quokka" in str(cluster.items(f"/minds/{m}/memories"))]

    assert remembering() == forks
    asked = {"term": "quokka", "reason": "a secret"}
    cluster.call("POST", "/minds/eldest/redactions", asked).raise_for_status()
    eventually(lambda: cluster.items("/minds/eldest/redactions", status="completed"))
    assert remembering() == []


def test_afterwards_the_copies_and_the_read_models_agree_with_the_log(cluster, workload):
    verified = cluster.run("verify")
    assert verified.returncode == 0, verified.stdout + verified.stderr
