"""An order whose outcome comes to hold while it waits."""

import pytest

from tests.support.minds import WORKER, in_memory, running_minds, virtually
from tests.volition.test_runbooks import PROD


async def order(minds, where=""):
    await minds.say(f"restart {WORKER}{where}", "dana", trust="operator")


@in_memory
async def test_an_order_is_fulfilled_with_no_action_when_its_service_recovers(minds):
    await minds.configure()
    await minds.invoke("service.status", service=WORKER)
    await order(minds)

    minds.workers.healthy = {WORKER}
    await minds.invoke("service.status", service=WORKER)

    intention = (await minds.items("intentions"))[0]
    assert (intention["status"], intention["reason"]) == ("fulfilled", "the outcome holds already")
    assert await minds.statuses("wants") == ["satisfied"]
    assert await minds.statuses("approvals") == ["withdrawn"]
    assert not minds.workers.restarts


@pytest.mark.parametrize(("before", "after"), [(True, True), (False, False), (True, False)])
@in_memory
async def test_an_order_stands_unless_its_service_has_recovered(minds, before, after):
    await minds.configure()
    minds.workers.healthy = {WORKER} if before else set()
    await minds.invoke("service.status", service=WORKER)
    await order(minds)

    minds.workers.healthy = {WORKER} if after else set()
    await minds.invoke("service.status", service=WORKER)
    await minds.approve()

    assert minds.workers.restarts == {WORKER: 1}


@pytest.mark.parametrize(("namespace", "status"), [("shop", "withdrawn"), ("blog", "pending")])
@virtually
async def test_a_namesake_that_recovers_meets_no_order(namespace, status):
    async with running_minds(cluster=PROD) as minds:
        await minds.configure()
        await minds.invoke("service.status", service=WORKER, namespace=namespace)
        await order(minds, " in namespace shop")

        minds.workers.healthy = {(await minds.only("executions"))["target"]}
        await minds.invoke("service.status", service=WORKER, namespace=namespace)

        assert await minds.statuses("approvals") == [status]
