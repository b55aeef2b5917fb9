"""The commands that an operator uses beside a running install."""

import json
import signal
import socket
import subprocess

import pytest

from tests.support.install import NOEMA, run_noema, users_environment
from tests.support.waiting import PATIENCE_S, eventually
from tests.support.workers import on_call, raise_alert


@pytest.fixture
def mind(api):
    return api.new_mind(on_call())


def test_an_approval_is_listed_approved_and_explained(install, mind):
    id = raise_alert(mind)["id"]
    assert f"{id}  {mind.name} asks: service.restart" in install.run("approvals").stdout
    assert "parameters_hash" in install.run("approve", id, "--hash", "0", status=1).stderr

    assert json.loads(install.run("approve", id, "--json").stdout)["status"] == "approved"

    eventually(lambda: mind.only("/incidents")["status"] == "fulfilled")
    assert json.loads(install.run("approvals", mind.name, "--json").stdout) == []
    assert "WorkerUnhealthy" in install.run("why", id).stdout
    assert "is pending" in install.run("approve", id, status=1).stderr


def test_a_denial_keeps_its_note_and_the_name_on_the_token(install, mind):
    token = install.run("token", "create", "Dana", "--role", "operator", "--mind", mind.name).stdout
    id = raise_alert(mind)["id"]

    remote = {"NOEMA_URL": f"{install.connection.url}/", "NOEMA_TOKEN": token}
    install.run("deny", mind.name, id, "--note", "Not now.", **remote)

    denied = mind.get(f"/approvals/{id}")
    assert (denied["status"], denied["decided_by"], denied["note"]) == (
        "denied",
        "Dana",
        "Not now.",
    )


def test_a_token_is_listed_and_revoked(install):
    made = json.loads(install.run("token", "create", "Al", "--role", "viewer", "--json").stdout)
    assert made["id"] in install.run("token", "list").stdout

    install.run("token", "revoke", made["id"])

    assert "revoked" in install.run("approvals", status=1, NOEMA_TOKEN=made["token"]).stderr


def test_pause_and_resume(install, mind):
    install.run("pause", mind.name)
    assert mind.get()["paused"]

    install.run("resume", mind.name)
    assert not mind.get()["paused"]


def test_tail_follows_each_event_once_until_ctrl_c(install, mind, tmp_path):
    printed, command = tmp_path / "printed", [*NOEMA, "tail", mind.name, "--json"]
    with printed.open("wb") as output:
        tail = subprocess.Popen(command, env=install.environment, stdout=output, stderr=output)
    try:
        eventually(printed.read_text)
        raise_alert(mind)
        ids = [event["id"] for event in mind.items("/events")]
        eventually(lambda: printed.read_text().count("\n") >= len(ids))
    finally:
        tail.send_signal(signal.SIGINT)
        tail.wait(PATIENCE_S)

    lines = printed.read_text().strip().splitlines()
    assert [json.loads(line)["id"] for line in lines][: len(ids)] == ids


def test_what_someone_wrote_cannot_steer_the_terminal(install, mind):
    mind.as_a("user", "eve\x1b[2J").settle("/messages", {"text": "Hi \x1b[2J."})

    for printed in (install.run("tail", mind.name, "--no-follow"), install.run("token", "list")):
        assert "\\x1b[2J" in printed.stdout
        assert "\x1b" not in printed.stdout


def test_a_terminal_that_lacks_a_character_gets_it_spelt_out(install, mind):
    mind.as_a("user", "Zoë").settle("/messages", {"text": "Hello from Zoë."})

    printed = install.run("tail", mind.name, "--no-follow", PYTHONIOENCODING="ascii")

    assert "Zo\\xeb" in printed.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        ("approvals", {}, "start `noema up`"),
        ("approvals", {"NOEMA_URL": "{url}"}, "NOEMA_TOKEN"),
        ("approvals", {"NOEMA_URL": "{url}", "NOEMA_TOKEN": "t"}, "does not answer"),
        ("approvals", {"NOEMA_URL": "127.0.0.1:{port}", "NOEMA_TOKEN": "t"}, "http://"),
        ("apply -f missing.yaml", {}, "missing.yaml"),
        ("why \udcff a", {"NOEMA_URL": "{url}", "NOEMA_TOKEN": "t"}, "utf-8"),
        ("rebuild", {}, "holds no install"),
        ("serve nothing", {}, "choose from"),
        ("serve policy", {}, "NOEMA_DATABASE_URL"),
        ("serve policy", {"NOEMA_DATABASE_URL": "postgresql://127.0.0.1:{port}"}, "PostgreSQL"),
        ("serve policy", {"NOEMA_DATABASE_URL": "postgresql://127.0.0.1:port"}, "DATABASE_URL"),
        ("up", {"NOEMA_NATS_URL": "nats://127.0.0.1:{port}"}, "or neither"),
        ("migrate", {"NOEMA_NATS_URL": "nats://[", "NOEMA_DATABASE_URL": "{url}"}, "NATS_URL"),
        ("up", {"NOEMA_PARTITIONS": "many"}, "NOEMA_PARTITIONS"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(tmp_path, arguments, variables, cause):
    # Bound and not listening, so that the port is this test's own and refuses connections.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        url = f"http://127.0.0.1:{port}"
        given = {name: text.format(url=url, port=port) for name, text in variables.items()}

        refused = run_noema(users_environment(tmp_path, **given), *arguments.split(), status=1)

    (line,) = refused.stderr.splitlines()
    assert cause in line
