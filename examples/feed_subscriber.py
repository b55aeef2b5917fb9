"""Prints each approval that any mind asks for, from Noema's feed.

    python examples/feed_subscriber.py "$(noema connection nats_url)"

The consumer is durable: started again, it goes on where it stopped.
"""

import asyncio
import sys

from faststream import AckPolicy, FastStream
from faststream.nats import JStream, NatsBroker, PullSub
from pydantic import BaseModel


class Action(BaseModel):
    capability: str
    target: str


class ApprovalRequested(BaseModel):
    action: Action
    risk: str


class Data(BaseModel):
    mind: str
    payload: ApprovalRequested


if len(sys.argv) != 2:
    sys.exit(__doc__)

broker = NatsBroker(sys.argv[1], logger=None)


@broker.subscriber(
    "noema.events.*.action.approval_requested",
    # The stream is Noema's, and a reader may not declare it.
    stream=JStream("NOEMA_EVENTS", declare=False),
    durable="approval-printer",
    # A larger batch would be handled out of order.
    pull_sub=PullSub(1),
    # By default, an event whose handler fails is dropped.
    ack_policy=AckPolicy.NACK_ON_ERROR,
)
async def announce(subject: str, data: Data) -> None:
    """The parameters are attributes of the CloudEvent. `subject` is the approval's id."""
    action, risk = data.payload.action, data.payload.risk
    print(f"{data.mind} asks for {action.capability} on {action.target} ({risk} risk)")
    print(f"  noema approve {subject}", flush=True)


if __name__ == "__main__":
    asyncio.run(FastStream(broker, logger=None).run())
