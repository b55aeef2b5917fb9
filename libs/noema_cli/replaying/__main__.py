"""A worker. It answers each pickled order with a line of JSON, and ends when its input does."""

import asyncio
import gc
import os
import pickle
import sys
from contextlib import suppress
from importlib import import_module

import orjson

from noema_core.hosting.replays import Replay


async def _work() -> None:
    # Whatever is logged or printed must not be taken for an answer.
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while True:
        service, after, parcel = pickle.load(sys.stdin.buffer)
        if parcel:
            history, worlds = await parcel.opened()
        decider = import_module(f"noema_{service}.decider").DECIDER
        found = await Replay(decider, history, worlds, after).run()
        answers.write(orjson.dumps(found, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z))
        answers.flush()


# The minds that are on call come first.
os.nice(10)
gc.set_threshold(50_000, 20, 20)
with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
    asyncio.run(_work())
