"""On an install of its own, whose services these tests stop or quarantine."""

import asyncio
import os
import signal

import pytest

from noema_core.log.jetstream import JetStreamLog
from tests.console.browsing import text_of
from tests.console.test_forms import press
from tests.support.install import Install
from tests.support.servers import nats_user
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    with Install(tmp_path_factory.mktemp("split"), split=True) as install:
        yield install


def test_a_mind_is_paused_from_a_page_that_a_service_cannot_give(visitor, install, mind):
    operator, frozen = visitor("operator", minds=[mind.name]), install.connection.pids["snapshot"]

    os.kill(frozen, signal.SIGSTOP)
    try:
        failed = operator.get(f"/minds/{mind.name}")
        assert (failed.status_code, text_of(failed, "//main//button")) == (
            503,
            f"Pause {mind.name}",
        )
        assert "pause is recorded" in text_of(press(operator, failed, f"Pause {mind.name}"))
    finally:
        os.kill(frozen, signal.SIGCONT)

    install.wait_until_ready()
    assert mind.get()["paused"]
    # With a key, it would have waited for the frozen service's receipt.
    assert not mind.only("/events", type="mind_paused")["payload"].get("command_id")


def test_the_first_page_does_not_call_it_quiet_while_incidents_cannot_be_read(
    visitor, install, mind
):
    viewer, frozen = visitor("viewer", minds=[mind.name]), install.connection.pids["volition"]

    os.kill(frozen, signal.SIGSTOP)
    try:
        shown = text_of(viewer.page("/"))
    finally:
        os.kill(frozen, signal.SIGCONT)

    assert "the volition service is not answering" in shown
    assert "Nothing is waiting" not in shown
    install.wait_until_ready()


def test_a_form_does_not_look_done_while_its_service_is_away(visitor, install, mind):
    operator, frozen = visitor("operator"), install.connection.pids["volition"]
    page = operator.page(f"/minds/{mind.name}/incidents")

    os.kill(frozen, signal.SIGSTOP)
    try:
        shown = press(operator, page, "Silence", subject="web")
    finally:
        os.kill(frozen, signal.SIGCONT)

    assert (shown.status_code, "not yet in force" in text_of(shown)) == (202, True), text_of(shown)
    install.wait_until_ready()
    eventually(lambda: mind.items("/silences", status="active"))


def test_the_page_of_a_quarantined_mind_offers_an_operator_the_pause_of_all(visitor, install, mind):
    async def damage():
        async with nats_user(install, "admin") as (client, _):
            await (await JetStreamLog.open(client)).append(mind.name, "policy", b"?", "a", None)

    asyncio.run(damage())
    operator, at = visitor("operator"), f"/minds/{mind.name}"
    eventually(lambda: operator.get(at).status_code == 423)
    assert text_of(visitor("viewer").get(at), "//main//button") == ""

    assert "pause is recorded" in text_of(press(operator, operator.get(at), "Pause all"))

    assert install.api.get("/pause")["paused"]
