import asyncio
import json

import pytest

from tests.inputs.sending import events
from tests.support.servers import nats_user
from tests.support.waiting import PATIENCE_S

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


async def test_a_flood_is_not_held_and_the_next_request_is_answered(install, mind, costing):
    subject = f"noema.inbox.{mind.name}"
    async with nats_user(install, "feed") as (client, _):
        with costing(200):
            for _ in range(400):
                await client.publish(subject, b"a" * 10**6)
                await client.flush(PATIENCE_S)
            reply = await client.request(subject, b"Next.", PATIENCE_S)
    assert "observation_id" in json.loads(reply.data)
