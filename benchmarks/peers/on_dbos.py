"""A workflow of steps in a row, each recorded before the next begins."""

import asyncio
import os
import secrets
from concurrent.futures import ThreadPoolExecutor

import uvloop
from dbos import DBOS
from rounds import STEP_BYTES, STEPS, take_orders

THREADS = 16


@DBOS.step()
def step():
    return secrets.token_hex(STEP_BYTES // 2)


@DBOS.workflow()
def workflow():
    for _ in range(STEPS):
        step()


def main():
    url = os.environ["DATABASE_URL"]
    DBOS(config={"name": "bench", "system_database_url": url, "log_level": "ERROR"})
    DBOS.launch()
    with ThreadPoolExecutor(THREADS) as threads:

        async def incident(worker):
            await asyncio.get_running_loop().run_in_executor(threads, workflow)

        uvloop.run(take_orders(incident))
    DBOS.destroy()


if __name__ == "__main__":
    main()
