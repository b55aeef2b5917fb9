"""A graph of steps in a row, each checkpointed before the next begins."""

import os
import secrets
from contextlib import AsyncExitStack
from itertools import pairwise
from typing import TypedDict

import uvloop
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, START, StateGraph
from rounds import STEP_BYTES, STEPS, take_orders

# A saver has one lock, so workers that shared a single one would queue for it.
SAVERS = 16


class State(TypedDict):
    output: str


async def step(state):
    return {"output": secrets.token_hex(STEP_BYTES // 2)}


async def main():
    graph, names = StateGraph(State), [f"step{number}" for number in range(STEPS)]
    for name in names:
        graph.add_node(name, step)
    for edge in pairwise([START, *names, END]):
        graph.add_edge(*edge)
    async with AsyncExitStack() as stack:
        url = os.environ["DATABASE_URL"]
        savers = [
            await stack.enter_async_context(AsyncPostgresSaver.from_conn_string(url))
            for _ in range(SAVERS)
        ]
        await savers[0].setup()
        graphs = [graph.compile(checkpointer=saver) for saver in savers]

        async def incident(worker):
            thread = {"configurable": {"thread_id": secrets.token_hex(16)}}
            await graphs[worker % SAVERS].ainvoke({"output": ""}, thread, durability="sync")

        await take_orders(incident)


if __name__ == "__main__":
    uvloop.run(main())
