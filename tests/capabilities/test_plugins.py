"""The example plug-in, really installed, and plug-ins with faults."""

import subprocess
import sys
from pathlib import Path

import orjson
import pytest
from structlog.testing import capture_logs

from noema_core.domain.authority.capabilities import BadParameters
from tests.capabilities.calling import executor
from tests.support.peer import Peer

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
TOKEN = "gooseberry-fool"
PLUGIN = """
from noema_executor.plugin import Capability, Tool

async def run(call):
    return {{"from": "the plug-in"}}

def tools(context):
    terms = dict(access="read", risk="low", default_effect="ALLOW", idempotent=True)
    for name in {names}:
        yield Tool(Capability(name=name, description="", parameters_schema={schema}, **terms), run)
"""


class FlagServer(Peer):
    def __init__(self):
        super().__init__()
        self.routes["flags"] = lambda request: (200, {}, request.body or b'{"enabled": true}')
        self.RequestHandlerClass = type(
            "Handler", (self.RequestHandlerClass,), {"do_PUT": self.RequestHandlerClass.do_POST}
        )


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    def install(names, schema=None):
        metadata, module = tmp_path / "trial-1.dist-info", tmp_path.name
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: trial\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[noema.capabilities]\ntrial = {module}:tools")
        (tmp_path / f"{module}.py").write_text(PLUGIN.format(names=names, schema=schema or {}))
        monkeypatch.syspath_prepend(tmp_path)

    return install


@pytest.fixture
def example(tmp_path, monkeypatch):
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path, EXAMPLE], check=True, capture_output=True)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.processes
async def test_the_example_acts_with_a_secret_that_stays_hidden(example, monkeypatch):
    with FlagServer() as server:
        monkeypatch.setenv("FLAGS_URL", f"{server.url}/flags")
        monkeypatch.setenv("FLAGS_TOKEN", TOKEN)
        async with executor() as tools:
            assert await tools.output("flag.disable", flag="New-Cart") == {"enabled": False}
            server.routes["flags"] = lambda request: (401, {}, f"{TOKEN} has expired".encode())
            error = await tools.error("flag.status", flag="new-cart")

    sent = server.received("flags")[0]
    assert (sent.method, sent.path) == ("PUT", "/flags/new-cart")
    assert orjson.loads(sent.body) == {"enabled": False}
    assert sent.headers["Authorization"] == f"Bearer {TOKEN}"
    assert error.endswith("401: [secret] has expired")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("service.restart", "already"),
        ("sudo_shell", "already"),
        ("notify.send", "already"),
        ("trial.first", "already"),
        ("Sudo_Shell", "lower-case"),
        (None, "Capability.name: it must be text"),
    ],
)
async def test_a_plugin_with_a_fault_changes_nothing(install_plugin, name, cause):
    async with executor() as tools:
        built_in = tools.published
    install_plugin(["trial.first", name])

    with capture_logs() as logs:
        async with executor() as tools:
            assert tools.published == built_in

    [log] = logs
    assert log["plugin"] == "trial"
    assert cause in log["reason"]


@pytest.mark.parametrize("reference", ["#/type", "#/properties/a", "#/absent"])
async def test_a_broken_reference_refuses_the_parameters(install_plugin, reference):
    install_plugin(["trial.read"], {"properties": {"a": {"$ref": reference}}})
    async with executor() as tools:
        with pytest.raises(BadParameters, match="leads to no schema"):
            tools.published["trial.read"].target_of({"a": 1})


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a": {}}, "additionalProperties": True},
        {"$ref": "#/$defs/all", "$defs": {"all": {"properties": {"a": {}}}}},
    ],
)
async def test_unknown_parameters_are_refused_however_open_the_schema(install_plugin, schema):
    install_plugin(["trial.read"], schema)
    async with executor() as tools:
        assert await tools.output("trial.read", a=1) == {"from": "the plug-in"}
        with pytest.raises(BadParameters):
            tools.published["trial.read"].target_of({"a": 1, "b": 2})
