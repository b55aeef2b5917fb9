"""Against a real MCP server, over both transports."""

import json
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir

import pytest

from noema_core.base.errors import NoemaError
from noema_core.config.settings import from_environment
from noema_core.domain.authority.capabilities import BadParameters
from noema_executor.settings import ExecutorSettings
from tests.capabilities.calling import executor, running
from tests.deploy.certificates import Authority
from tests.support.peer import Peer
from tests.support.ports import free_ports
from tests.support.waiting import eventually

LAUNCHER = str(Path(__file__).with_name("ticket_launcher.py"))
# Not under `tmp_path`, which can be too long for a socket's address.
HOST = Path(gettempdir(), f"tickets-{secrets.token_hex(8)}", "host")
KEY = "marmalade-at-dawn"
TOOLS = ["open_ticket", "whoami", "crash"]
OPEN = "mcp.tickets.open_ticket"

pytestmark = pytest.mark.processes


@pytest.fixture(scope="module")
def ticket_host():
    HOST.parent.mkdir(mode=0o700)
    with socket.create_server(str(HOST), family=socket.AF_UNIX) as listener:
        command = [sys.executable, LAUNCHER, "--host", str(listener.fileno())]
        host = subprocess.Popen(command, pass_fds=[listener.fileno()], env={})
    yield
    host.kill()
    host.wait()
    shutil.rmtree(HOST.parent)


def launching(*arguments):
    return ["-I", "-S", LAUNCHER, *map(str, (HOST, *arguments))]


@pytest.fixture
def ledger(tmp_path, ticket_host):
    (tmp_path / "ledger").touch()
    return tmp_path / "ledger"


def over_stdio(ledger, tools=TOOLS):
    server = {"command": sys.executable, "args": launching(ledger), "tools": tools}
    return {"tickets": server | {"env": {"TICKETS_KEY": KEY}}}


def over_http(port):
    headers = {"Authorization": f"Bearer {KEY}"}
    return {"tickets": {"url": f"http://127.0.0.1:{port}/mcp", "headers": headers, "tools": TOOLS}}


@contextmanager
def serving(ledger, port, *tls):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running([sys.executable, *launching(ledger, port, *tls)], ledger.with_name("log"), env={}):
        eventually(listens, "the MCP server")
        yield
    eventually(lambda: not listens(), "the MCP server to end")


@pytest.fixture(params=["stdio", "http"])
def servers(request, ledger):
    if request.param == "stdio":
        yield over_stdio(ledger)
    else:
        [port] = free_ports([0])
        with serving(ledger, port):
            yield over_http(port)


@pytest.mark.slow
async def test_a_listed_tool_is_a_write_that_asks_whatever_its_server_says(servers, ledger):
    async with executor(mcp_servers=servers) as tools:
        offered = tools.published[OPEN]
        event = await tools.call(OPEN, queue="ops", title="disk full")

    assert (offered.access, offered.idempotent, offered.default_effect) == ("write", False, "ASK")
    assert (event.output["structured"], event.trust) == ({"queue": "ops"}, "low")
    assert ledger.read_text() == "ops: disk full\n"
    assert "mcp.tickets.unlisted" not in tools.published
    with pytest.raises(BadParameters, match="one is unknown"):
        offered.target_of({"queue": "ops", "urgent": True})


async def test_a_secret_reaches_the_server_and_comes_back_nowhere(
    servers, ledger, capfd, monkeypatch
):
    monkeypatch.setenv("NOEMA_DATABASE_URL", "the executor's own")
    async with executor(mcp_servers=servers) as tools:
        output = await tools.output("mcp.tickets.whoami")
        error = await tools.error("mcp.tickets.whoami", fail=True)

    assert ledger.read_text().count(KEY) == 2
    assert output["text"].endswith("[secret], with []")
    assert "[secret] has expired" in error
    assert KEY not in str([output, error, tools.published, capfd.readouterr()])


async def test_a_password_that_nobody_configured_reaches_the_server_and_comes_back_masked(ledger):
    address = "postgres://app:quince-jelly@db/x"
    async with executor(mcp_servers=over_stdio(ledger)) as tools:
        output = await tools.output(OPEN, queue=address)

    assert ledger.read_text() == f"{address}: \n"
    assert output["structured"] == {"queue": "postgres://[secret]@db/x"}
    assert "quince" not in str(output)


async def test_a_server_that_dies_in_a_write_leaves_its_outcome_unknown(servers, ledger):
    async with executor(mcp_servers=servers) as tools:
        event = await tools.call("mcp.tickets.crash")

    assert event.event_type == "tool_outcome_unknown"
    assert ledger.read_text() == "crashed\n"


async def test_the_configuration_can_say_otherwise(ledger):
    terms = {"access": "read", "risk": "low", "default": "allow", "trust": "source"}
    servers = over_stdio(ledger, {"open_ticket": terms | {"target": "queue"}})
    async with executor(mcp_servers=servers) as tools:
        offered = tools.published[OPEN]

    assert (offered.access, offered.risk, offered.default_effect) == ("read", "low", "ALLOW")
    assert (offered.output_trust, offered.target_of({"queue": "Ops"})) == ("source", "ops")


async def test_a_server_may_be_down_at_the_start_and_redeployed_later(ledger):
    [port] = free_ports([0])
    async with executor(mcp_servers=over_http(port)) as tools:
        assert "NOEMA_MCP_SERVERS" in await tools.error(OPEN, queue="down")
        with serving(ledger, port):
            await tools.output(OPEN, queue="first")
            assert "one is unknown" in await tools.error(OPEN, queue="ops", urgent=True)
        with serving(ledger, port):
            await tools.output(OPEN, queue="second")

    assert ledger.read_text() == "first: \nsecond: \n"


async def test_a_command_that_does_not_exist_fails_only_its_own_tools(tmp_path):
    servers = {"tickets": {"command": str(tmp_path / "absent"), "tools": TOOLS}}
    async with executor(mcp_servers=servers) as tools:
        assert "FileNotFoundError" in await tools.error(OPEN, queue="ops")
        assert (await tools.output("host.memory.status"))["total_bytes"] > 0


async def test_a_refused_credential_is_told_from_a_server_that_is_down():
    with Peer() as peer:
        peer.routes["mcp"] = lambda request: (401, {}, b"")
        async with executor(mcp_servers=over_http(peer.server_address[1])) as tools:
            assert "answered 401" in await tools.error(OPEN, queue="ops")


async def test_a_schema_of_an_older_draft_or_with_a_foreign_pattern_is_usable(ledger):
    given = {"place": "Zürich", "at": [47.4, 8.5]}
    async with executor(mcp_servers=over_stdio(ledger, ["locate"])) as tools:
        assert (await tools.output("mcp.tickets.locate", **given))["text"] == "Zürich"

    for wrong in ({"at": [1, "a"]}, {"at": [1, 2, 3]}, {"place": "a" * 11}, {"pattern": "b"}):
        with pytest.raises(BadParameters):
            tools.published["mcp.tickets.locate"].target_of(given | wrong)


async def test_a_remote_reference_in_a_schema_is_never_fetched(ledger):
    with Peer() as peer:
        peer.routes["schema"] = lambda request: (200, {}, b"{}")
        servers = over_stdio(ledger, ["attach"])
        # Given as an argument, since the values of `env` are hidden in a schema too.
        servers["tickets"]["args"][:0] = [f"ATTACHMENT_SCHEMA={peer.url}/schema", sys.executable]
        servers["tickets"]["command"] = "env"
        async with executor(mcp_servers=servers) as tools:
            offered = tools.published["mcp.tickets.attach"]
            assert offered.parameters_schema["properties"]["file"]["$ref"] == f"{peer.url}/schema"
            with pytest.raises(BadParameters, match=r"\$ref"):
                offered.target_of({"file": "a"})

        assert peer.received("schema") == []


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"tools": []}, "either a command"),
        ({"command": "a", "headers": {"Key": KEY}, "tools": []}, "either a command"),
        ({"url": f"ftp://{KEY}", "tools": []}, "http or https"),
        ({"command": "a"}, "tickets.tools: it is missing"),
        ({"command": "a", "tools": {"b": {"trust": "operator"}}}, "low, source or system"),
    ],
)
def test_a_mistaken_configuration_is_refused_with_its_cause(monkeypatch, server, cause):
    monkeypatch.setenv("NOEMA_MCP_SERVERS", json.dumps({"tickets": server}))
    with pytest.raises(NoemaError, match=f"NOEMA_MCP_SERVERS.*{cause}") as refusal:
        from_environment(ExecutorSettings)
    assert KEY not in str(refusal.value)


async def test_no_kind_of_content_is_dropped_silently(ledger):
    async with executor(mcp_servers=over_stdio(ledger, ["attachments"])) as tools:
        output = await tools.output("mcp.tickets.attachments")

    assert output["text"].splitlines() == [
        "found these",
        *("[resource file:///notes]", "the disk is full"),
        *("[resource file:///env]", "opened by [secret]"),
        "[resource file:///core left out: application/x-coredump]",
        "[link to runbook: file:///runbook] What to do",
        "[image left out: image/png]",
        "[audio left out: audio/wav]",
    ]


async def test_a_server_may_have_a_private_authority(ledger, tmp_path, monkeypatch):
    authority, [port] = Authority(tmp_path / "authority"), free_ports([0])
    servers = {"tickets": {"url": f"https://127.0.0.1:{port}/mcp", "tools": TOOLS}}
    with serving(ledger, port, *authority.issue("tickets")), Peer() as proxy:
        monkeypatch.setenv("https_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "elsewhere")
        async with executor(mcp_servers=servers) as tools:
            assert "could not be reached" in await tools.error(OPEN, queue="ops")
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
        async with executor(mcp_servers=servers) as tools:
            assert (await tools.output(OPEN, queue="ops"))["structured"] == {"queue": "ops"}
