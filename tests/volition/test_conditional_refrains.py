from noema_core.events.commitments import CommitmentGiven, CommitmentImposed, CommitmentLifted
from noema_policy.decider import DECIDER
from tests.support.minds import MIND, UNATTENDED, WORKER, in_memory

DURING_BACKUP = {
    "name": "not during the backup",
    "polarity": "refrain",
    "subject": WORKER,
    "conditions": [{"subject": "backup", "value": "running"}],
}
DURING_FAILOVER = DURING_BACKUP | {"conditions": [{"labels": {"alertname": "Failover"}}]}


async def restarts_after_a_request(minds):
    await minds.invoke("service.restart", service=WORKER)
    return minds.workers.restarts[WORKER]


@in_memory
async def test_it_binds_policy_only_while_a_trusted_belief_holds(minds):
    await minds.configure(**UNATTENDED | {"commitments": [DURING_BACKUP]})
    await minds.state("backup", "state", "running", "a page", trust="low")
    assert await restarts_after_a_request(minds) == 1

    await minds.state("backup", "state", "running")
    assert await restarts_after_a_request(minds) == 1

    await minds.wait("1m")
    await minds.state("backup", "state", "finished", "a page", trust="low")
    assert await restarts_after_a_request(minds) == 1

    await minds.state("backup", "state", "finished")
    assert await restarts_after_a_request(minds) == 2


@in_memory
async def test_a_firing_alert_imposes_it_and_the_incident_goes_to_people(minds):
    await minds.configure(**UNATTENDED | {"commitments": [DURING_FAILOVER]})
    await minds.alert(subject="db", alertname="Failover")

    await minds.alert()

    assert not minds.workers.restarts
    assert await minds.statuses("incidents", subject=WORKER) == ["escalated"]
    [imposed], [failover] = (
        await minds.events(CommitmentImposed),
        await minds.items("beliefs", subject="db"),
    )
    assert imposed.parents == (failover["id"],)


@in_memory
async def test_a_waiting_approval_is_withdrawn_when_it_comes_to_bind(minds):
    await minds.configure(commitments=[DURING_FAILOVER])
    await minds.alert()
    assert await minds.statuses("approvals") == ["pending"]

    await minds.alert(subject="db", alertname="Failover")

    assert await minds.statuses("approvals") == ["withdrawn"]
    assert set(await minds.statuses("intentions")) == {"abandoned"}


@in_memory
async def test_other_conditions_under_the_same_name_bind_before_volition_has_seen_them(minds):
    await minds.configure(**UNATTENDED)
    await minds.commit(**DURING_BACKUP)
    await minds.commit(**DURING_FAILOVER)
    assert len(await minds.events(CommitmentLifted)) == 2

    state, binding = DECIDER.new_state(MIND), []
    for commit in await minds.commits(MIND):
        DECIDER.fold(state, commit)
        if commit.holds(CommitmentGiven) or commit.holds(CommitmentLifted):
            binding.append(len(state.refrains(commit.now)))

    assert binding == [1, 0, 1, 0]
