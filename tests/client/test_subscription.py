"""On an install of its own, whose processes these tests kill."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing
from itertools import islice

import pytest

from noema_core.client import AsyncClient, errors
from tests.support.install import Install
from tests.support.waiting import PATIENCE_S, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    with Install(tmp_path_factory.mktemp("split"), split=True) as install:
        yield install


def test_no_event_is_missed_or_repeated_across_crashes(install, mind):
    def send_and_crash():
        with install.client(patience_s=PATIENCE_S) as sender:
            for victim in ("gateway", "snapshot"):
                sender.send_messages(mind.name, [{"text": f"Note {n}."} for n in range(30)])
                install.kill(victim)
            sender.say(mind.name, "The end.", wait="settled")

    seen = []
    with install.client() as client, closing(client.subscribe(mind.name)) as events:
        seen.append(next(events))
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(send_and_crash)
            while seen[-1].payload.get("text") != "The end.":
                seen.append(next(events))
            sending.result()
        listed = list(client.events(mind.name))
        seen += islice(events, len(listed) - len(seen))

    assert seen == listed
    assert sum(event.type == "observation_received" for event in seen) == 61


async def test_the_async_one_goes_on_after_a_clean_stop(install, mind):
    async with (
        install.client(AsyncClient, patience_s=PATIENCE_S) as client,
        aclosing(client.subscribe(mind.name, type="observation_received")) as events,
    ):
        await client.say(mind.name, "Before.")
        assert (await anext(events)).payload["text"] == "Before."
        url, pid = f"/api/v1/minds/{mind.name}/events/stream", install.connection.pids["gateway"]
        headers = {"Authorization": f"Bearer {install.connection.token}"}
        with install.http.stream("GET", client.url + url, headers=headers) as plain:
            os.kill(pid, signal.SIGTERM)
            assert plain.read().endswith(b": the gateway is stopping\n\n")
        eventually(lambda: install.connection.pids["gateway"] != pid)

        await client.say(mind.name, "After.")

        assert (await anext(events)).payload["text"] == "After."


def test_it_raises_once_its_token_is_revoked(install, client, mind):
    made = client.create_token("watcher", "viewer")
    with install.client(token=made.token) as watcher:
        events = watcher.subscribe(mind.name)
        next(events)
        client.revoke_token(made.id)
        client.say(mind.name, "Hello.")

        with pytest.raises(errors.Unauthenticated):
            list(events)
