import asyncio
import json
from contextlib import suppress

import nats.errors
import psutil
import pytest

from tests.inputs.sending import events
from tests.support.servers import nats_user
from tests.support.waiting import PATIENCE_S, eventually

# A body of so many, the limit, about as many as the broker carries, and the status past the limit.
COUNTS = {
    "text": (lambda n: "a" * n, 65_536, 2**20, 413),
    "list": (lambda n: json.dumps([{"text": "a"}] * n), 1000, 60_000, 413),
    "depth": (
        lambda n: (
            '{"specversion": "1.0", "id": "1", "source": "/ci", "type": "t", "data": '
            + "[" * (n - 1)
            + "]" * (n - 1)
            + "}"
        ),
        64,
        500_000,
        422,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("of", "most", "far", "status"), COUNTS.values(), ids=list(COUNTS))
async def test_a_count_is_taken_up_to_its_limit(install, mind, costing, of, most, far, status):
    async with nats_user(install, "feed") as (client, _):

        async def ask(count):
            reply = await client.request(f"noema.inbox.{mind.name}", of(count).encode(), PATIENCE_S)
            return json.loads(reply.data)

        with costing(64):
            assert [(await ask(count))["status"] for count in (far, most + 1)] == [status] * 2
            assert await asyncio.to_thread(events, mind) == []
            assert "status" not in await ask(most)


def slow_consumers(install):
    """The broker's line for each connection that it closed for falling too far behind."""
    lines = (install.folder / "nats.log").read_text().splitlines()
    return [line for line in lines if "Slow Consumer Detected: MaxPending" in line]


async def test_a_flood_is_not_held_and_the_next_request_is_answered(install, mind, costing):
    subject, earlier = f"noema.inbox.{mind.name}", slow_consumers(install)
    async with nats_user(install, "feed") as (client, _):
        with costing(200):
            # In bursts, each awaited: at 64 MiB ahead the broker cuts the gateway off, as below.
            for _ in range(10):
                for _ in range(39):
                    await client.publish(subject, b"a" * 10**6)
                refusal = await client.request(subject, b"a" * 10**6, PATIENCE_S)
                assert json.loads(refusal.data)["status"] == 413
            reply = await client.request(subject, b"Next.", PATIENCE_S)
    assert slow_consumers(install) == earlier
    assert "observation_id" in json.loads(reply.data)


def test_a_flood_that_the_broker_cuts_off_costs_the_gateway_no_other_connection(install, mind):
    gateway, port = psutil.Process(install.connection.pids["gateway"]), install.secrets.nats_port

    def connections():
        return {e.laddr for e in gateway.net_connections() if e.raddr and e.raddr.port == port}

    async def flood():
        async with nats_user(install, "feed") as (client, _):
            for _ in range(100):
                await client.publish(subject, b"a" * 10**6)
                await client.flush(PATIENCE_S)
            with pytest.raises(nats.errors.NoRespondersError):
                await ask_until_refused(client)

    async def ask_until_refused(client):
        # The broker closes the connection in the background. A request before that is lost.
        for _ in range(int(PATIENCE_S)):
            with suppress(nats.errors.TimeoutError):
                await client.request(subject, b"Meanwhile.", timeout=1)

    async def ask():
        async with nats_user(install, "feed") as (client, _):
            with suppress(nats.errors.NoRespondersError):
                return json.loads((await client.request(subject, b"Next.", PATIENCE_S)).data)

    subject, before = f"noema.inbox.{mind.name}", connections()
    earlier = len(slow_consumers(install))
    # As when other work has the processor.
    gateway.suspend()
    try:
        asyncio.run(flood())
    finally:
        gateway.resume()

    assert "observation_id" in eventually(lambda: asyncio.run(ask()), "the inbox to listen again")
    assert len(before - connections()) == 1
    assert ["noema gateway inbox" in line for line in slow_consumers(install)[earlier:]] == [True]
