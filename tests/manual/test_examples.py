"""Every example in the reference chapters, on the shared install."""

import json
import re
import shutil

import jsonschema
import pytest
from ruamel.yaml import YAML

from noema_app.experiments.file import Experiment
from noema_core.domain.authority.capabilities import Cluster
from noema_core.domain.definition.mind_file import MindFile
from noema_core.domain.definition.validation import entries_of, faults
from noema_core.events.notices import NoticeItem
from noema_diagnosis.evidence import parse_evidence
from noema_executor.capabilities.services import RESTART
from noema_executor.decider.notice_records import Message
from noema_executor.fixes.capabilities import kubernetes_capabilities
from noema_executor.notices.formats import FORMATS
from tests.inputs.sending import pdf
from tests.manual.pages import CONTRIBUTING, GETTING_STARTED, PAGES, ROOT, examples, name_of
from tests.manual.reader import Reader, reads_as
from tests.manual.settings import assert_are_settings
from tests.support.messages_api import answer

# Commands that are not typed here, by how they begin.
LEFT_OUT = {
    "it makes the environment that the tests run in": ("make ", ". .venv/"),
    "it installs Noema anew, from a package index": ("pip install ",),
    "it needs containers or a cluster": ("docker ", "kubectl ", "for name in "),
    "tests/notices/test_prometheus.py runs it": ("prometheus",),
    "tests/inputs sends the same with a library": ("nats ",),
    "it downloads or needs a model": (
        "noema eval --model",
        "M=/",
        "micromamba ",
        ".venv/",
        "python3 ",
        "$M/",
        "MKL_",
        "NOESIS_",
    ),
}
# What a page takes to have happened before a command. The last of these prints its ID.
EARLIER = {
    "noema approve ID --set service": ["noema invoke shop service.restart service=shop-worker"],
    "noema approve ID --set 'json": ["noema invoke shop http.post url=$PEER/manual json:={}"],
    "noema settle": [
        "noema invoke shop http.post url=$PEER/manual-garbled json:={}",
        "noema approve ID --wait",
        "noema executions shop --status outcome_unknown",
    ],
    "curl -N": ["noema invoke atlas http.post url=$PEER/manual json:={}", "noema deny ID"],
}
PRINTED_BY_PYTHON = {
    "docs/guides/add-an-alert-source.md": ("db-1 firing",),
    "docs/reference/client.md": ("pump", "'observation'", "Mira", "approved True", "409 ", "fan"),
    "docs/reference/noesis.md": ("Load multiplies.",),
}


def pages_with(*languages):
    """Except the two that have tests of their own."""
    found = [
        page
        for page in PAGES
        if page not in (GETTING_STARTED, CONTRIBUTING) and examples(page, *languages)
    ]
    return pytest.mark.parametrize("page", found, ids=name_of)


@pytest.fixture
def reader(tmp_path, install, peer):
    """With the minds, files and variables that the pages speak of."""
    url, token = install.connection.url, install.connection.token
    variables = {
        "TOKEN": token,
        "AUTH": f"Authorization: Bearer {token}",
        "M": f"{url}/api/v1/minds/atlas",
        "PEER": peer.url,
    }
    peer.routes["manual-garbled"] = lambda received: (0, {}, b"")
    with Reader(tmp_path, install.environment | variables, {8420: url.split(":")[-1]}) as reader:
        (tmp_path / "mailer.md").write_text("The mailer sends receipts.")
        (tmp_path / "mailer.pdf").write_bytes(pdf("The mailer has one queue."))
        (tmp_path / "minds").mkdir()
        for file in ("atlas.yaml", "shop/mind.yaml"):
            shutil.copy(tmp_path / "examples" / file, tmp_path / "minds")
        reader.enter("noema apply -f minds")
        yield reader


@pytest.mark.slow
@pages_with("sh", "console")
def test_a_pages_commands_work(page, reader, monkeypatch):
    if page.is_relative_to(ROOT / "examples"):
        reader.folder /= page.parent.relative_to(ROOT)
    monkeypatch.chdir(reader.folder)
    for example in examples(page, "sh", "console"):
        for command, shown in example.commands:
            if command.startswith(sum(LEFT_OUT.values(), ())):
                continue
            for start, earlier in EARLIER.items():
                for each in earlier if command.startswith(start) else ():
                    reader.enter(each)
            # One is up already, so it is only the settings that are tried.
            reader.enter(re.sub(r"\bnoema up\b", "", command) or "true", shown)
    assert_are_settings(reader.environment)


@pages_with("python")
def test_a_pages_python_runs(page, install, messages_api, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOEMA_URL", install.connection.url)
    monkeypatch.setenv("NOEMA_TOKEN", install.connection.token)
    messages_api.otherwise = answer("Load multiplies.", 0.9, "Retries add load")
    names = {}

    for example in examples(page, "python"):
        asked = len(messages_api.requests)
        exec(example.text, names)
        assert (len(messages_api.requests) > asked) == ("noesis" in example.text)

    printed = capsys.readouterr().out
    assert [each for each in PRINTED_BY_PYTHON[name_of(page)] if each not in printed] == []


@pages_with("yaml", "json")
def test_a_pages_data_is_what_noema_takes_or_gives(page, reader, install, api):
    for example in examples(page, "yaml", "json"):
        read = json.loads if example.language == "json" else YAML(typ="safe").load
        match data := read(reader.with_own_ports(example.text)):
            case {"mind": mind, "items": items}:
                items = [NoticeItem.model_validate(each) for each in items]
                notice = Message(notice_id=data["id"], mind=mind, route=None, items=items)
                sent = FORMATS["json"](notice, "https://noema.example.com")
                assert reads_as(data.pop("text").replace("…", "..."), sent.pop("text"))
                assert sent == data
            case {"responsibilities": _} if "service.rollback" in example.text:
                # The shared install has nothing to roll back with.
                offered = [
                    RESTART,
                    *kubernetes_capabilities(Cluster(name="prod", namespace="shop")),
                ]
                entries = entries_of(MindFile.model_validate(data))
                assert list(faults(entries, {each.name: each for each in offered})) == []
            case {"mind": mind}:
                (reader.folder / "example.yaml").write_text(example.text)
                assert f"{mind}:\n" in reader.enter("noema apply -f example.yaml --dry-run")
            case {"expect": _}:
                whole = YAML(typ="safe").load(ROOT / "examples/experiments/cautious-and-bold.yaml")
                Experiment.model_validate(whole | data)
            case {"criteria": _}:
                mind = api.new_mind()
                mind.settle("/facts", {"subject": "checkout", "predicate": "state", "value": "up"})
                mind.settle("/predictions", data | {"belief_id": mind.only("/beliefs")["id"]})
                assert mind.only("/predictions")["confidence"] == data["confidence"]
            case {"detail": _}:
                asked = {"capability": "service.restart", "parameters": {}}
                assert api.mind("atlas").request("POST", "/invocations", asked).json() == data
            case {"receivers": [{"webhook_configs": [{"url": url}]}]}:
                alerts = {"alerts": [{"labels": {"alertname": "Up"}, "status": "resolved"}]}
                post(install, url, alerts)
            case {"exporters": {"otlp_http/noema": {"endpoint": url}}}:
                post(install, f"{url}/v1/metrics", {"resourceMetrics": []})
            case {"mcpServers": {"noema": {"url": url}}}:
                listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
                assert "recall" in post(install, url, listing)
            case {"at": _, "series": [_]}:
                assert parse_evidence(example.text).series[0].subject == "database"
            case {"tickets": _}:
                assert_are_settings({"NOEMA_MCP_SERVERS": example.text})
            case {"image": _}:
                assert_are_chart_values(data)
            case {"services": services}:
                composed = YAML(typ="safe").load(ROOT / "docker-compose.yml")["services"]
                assert set(services) <= set(composed)
                for service in services.values():
                    assert_are_settings(service["environment"])
            case _:
                pytest.fail(f"nothing checks this example:\n{example.text}")


def post(install, url, body):
    headers = {
        "Authorization": f"Bearer {install.connection.token}",
        "Accept": "application/json, text/event-stream",
    }
    return install.http.post(url, json=body, headers=headers).raise_for_status().text


def assert_are_chart_values(given):
    def merged(base, over):
        if not (isinstance(base, dict) and isinstance(over, dict)):
            return over
        return base | {name: merged(base.get(name), value) for name, value in over.items()}

    chart = ROOT / "deploy/helm/noema"
    values = merged(YAML(typ="safe").load(chart / "values.yaml"), given)
    jsonschema.validate(values, json.loads((chart / "values.schema.json").read_text()))


def test_no_example_is_in_a_language_that_nothing_here_reads():
    languages = {example.language for page in PAGES for example in examples(page)}

    assert languages == {"sh", "console", "python", "yaml", "json", "mermaid"}
