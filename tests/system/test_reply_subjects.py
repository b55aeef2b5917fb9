"""The reply subjects of nats-server 2.16, which 2.15 uses behind a flag."""

import asyncio
import json
import os
import signal
from secrets import token_hex

import pytest

from noema_app import installation
from noema_core.base.names import FEED_STREAM, LOG_STREAM, SERVICES
from tests.support.api import answer
from tests.support.install import Install
from tests.support.servers import nats_user, stream_messages
from tests.support.waiting import PATIENCE_S, eventually
from tests.support.workers import on_call, raise_alert

pytestmark = pytest.mark.slow

MB = 10**6


def reconfigure(install, change):
    file = install.folder / "nats" / "nats.conf"
    configuration = json.loads(file.read_text())
    change(configuration)
    file.write_text(json.dumps(configuration, indent=2))


def with_new_subjects(configuration):
    configuration["feature_flags"] = {"js_ack_fc_v2": True}


def with_old_permissions(configuration):
    for user in configuration["authorization"]["users"]:
        if publish := user.get("permissions", {}).get("publish"):
            old = ("$JS.FC.*", "$JS.ACK.*")
            publish["allow"] = [each for each in publish["allow"] if not each.startswith(old)]


@pytest.fixture(scope="module")
def install(tmp_path_factory, stage):
    """Started on a data folder whose nats.conf an older version wrote."""
    install = Install(tmp_path_factory.mktemp("replies"), environment=stage.environment)
    with installation.opened(install.folder):
        reconfigure(install, with_old_permissions)
    with install:
        # `up` starts a server again with the file as it finds it.
        reconfigure(install, with_new_subjects)
        install.kill("nats")
        install.wait_until_ready()
        yield install


def test_an_incident_passes_after_ten_megabytes_of_log(install):
    filler = install.api.new_mind()
    filler.post("/pause")

    async def log_bytes():
        async with nats_user(install, "admin") as (client, _):
            return (await client.jetstream().stream_info(LOG_STREAM)).state.bytes

    while asyncio.run(log_bytes()) <= 10 * MB:
        for _ in range(20):
            # Random, since the log is compressed.
            filler.post("/messages", {"text": token_hex(30_000)})
    mind = install.api.new_mind(on_call())
    answer(mind.decide(raise_alert(mind), wait="settled"))

    assert mind.only("/incidents")["status"] == "fulfilled"
    assert stream_messages(install, "admin", LOG_STREAM)[0].reply.split(".")[4] == LOG_STREAM
    assert "permissions violation" not in install.log.read_text()


async def test_the_feeds_user_answers_flow_control_and_acknowledges(install):
    subject = "noema.events.filler.padding"
    async with (
        nats_user(install, "admin") as (admin, _),
        nats_user(install, "feed") as (feed, errors),
    ):
        for _ in range(100):
            await admin.jetstream().publish(subject, b"a" * 50_000)
        js = feed.jetstream(timeout=PATIENCE_S)
        pushed = await js.subscribe(subject, stream=FEED_STREAM, ordered_consumer=True)
        for _ in range(100):
            await pushed.next_msg(PATIENCE_S)
        pulled = await js.pull_subscribe(subject, "team", stream=FEED_STREAM)
        (message,) = await pulled.fetch(1, PATIENCE_S)
        await message.ack_sync(PATIENCE_S)

        assert message.reply.split(".")[4] == FEED_STREAM
        assert (await pulled.consumer_info()).num_ack_pending == 0
        assert errors.empty()


def test_doctor_names_a_missing_permission_and_migrate_refuses_it(install):
    def faults(status):
        found = json.loads(install.run("doctor", "--json", status=status).stdout)
        return [each for each in found if each["level"] == "fault"]

    secrets = install.secrets
    assert faults(0) == []
    reconfigure(install, with_old_permissions)
    os.kill(install.connection.pids["nats"], signal.SIGHUP)
    eventually(lambda: "Reloaded server" in (install.folder / "nats.log").read_text(), "the reload")

    found = faults(1)
    # As the chart's Job has them.
    refused = install.run(
        "migrate",
        status=1,
        NOEMA_NATS_URL=secrets.nats_url_of("admin"),
        NOEMA_READER_NATS_URL=secrets.nats_url_of("reader"),
        NOEMA_DATABASE_URL=secrets.database_url_of("admin"),
    )

    details = {each["detail"].split()[3]: each["detail"] for each in found}
    assert details.keys() == {"reader", "feed", *SERVICES} - {"gateway"}
    assert "$JS.FC.*.*.NOEMA_LOG.>" in details["policy"]
    assert "$JS.ACK.*.*.NOEMA_EVENTS.> or $JS.FC.*.*.NOEMA_EVENTS.>" in details["feed"]
    assert all("noema provision" in each["remedy"] for each in found)
    assert "$JS.FC.*.*.NOEMA_LOG.>" in refused.stderr
