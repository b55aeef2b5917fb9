"""Calls through Slack's SDK to the stand-in, and the settings that they need."""

import asyncio
import json
import ssl
from contextlib import asynccontextmanager, suppress

import pytest

from noema_core.base.errors import NoemaError
from noema_core.config.settings import from_environment
from noema_core.config.slack import SlackSettings
from noema_core.slack.errors import SlackError
from noema_core.slack.web_api import WebApi
from noema_executor.notices.slack.poster import SlackPoster
from noema_gateway.slack.listener import Listener
from noema_gateway.slack.people import People
from noema_gateway.slack.settings import SlackListenerSettings
from noema_gateway.slack.socket_mode import SocketMode
from tests.deploy.certificates import Authority
from tests.support.slack import APP_TOKEN, BOT_TOKEN, CHANNEL, Slack, failing, rate_limited
from tests.support.waiting import PATIENCE_S, eventually


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def slack():
    with Slack() as slack:
        yield slack


@pytest.fixture
def private_slack(tmp_path, monkeypatch):
    authority, tls = Authority(tmp_path / "authority"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*authority.issue("slack"))
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    with Slack(tls) as slack:
        yield slack


def api_of(slack, token=BOT_TOKEN):
    return WebApi(SlackSettings(slack_api_url=slack.url), token)


async def say(api):
    return await api.call("chat.postMessage", channel=CHANNEL, text="Hello")


@asynccontextmanager
async def proxy_to(slack):
    """A proxy that leads only to the stand-in. Yields its URL and the tunnels asked of it."""
    asked, tunnels = [], []

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()
        with suppress(OSError):
            await writer.wait_closed()

    async def tunnel(reader, writer):
        tunnels.append(asyncio.current_task())
        asked.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        from_slack, to_slack = await asyncio.open_connection(*slack.address.split(":"))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, to_slack), copy(from_slack, writer))

    server = await asyncio.start_server(tunnel, "127.0.0.1", 0)
    yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", asked
    server.close()
    await asyncio.gather(*tunnels)


@pytest.mark.parametrize(("no_proxy", "tunnels"), [("elsewhere.example", 3), ("127.0.0.1", 0)])
async def test_calls_and_the_socket_follow_the_proxy_and_the_authority(
    private_slack, monkeypatch, no_proxy, tunnels
):
    async with asyncio.timeout(PATIENCE_S), proxy_to(private_slack) as (url, asked):
        monkeypatch.setenv("HTTPS_PROXY", url)
        monkeypatch.setenv("NO_PROXY", no_proxy)

        await say(api_of(private_slack))
        listener = Listener(None, api_of(private_slack), {})
        socket_mode = SocketMode(api_of(private_slack, APP_TOKEN), listener)
        listening = asyncio.create_task(socket_mode.run())
        await asyncio.to_thread(eventually, lambda: private_slack.sockets, "the socket")
        envelope = private_slack.push({"type": "app_rate_limited"})
        await asyncio.to_thread(eventually, lambda: envelope in private_slack.acknowledged)
        listening.cancel()
        await asyncio.wait([listening])

    assert len(private_slack.messages) == 1
    assert asked == [private_slack.address] * tunnels


async def test_another_authority_is_not_trusted(private_slack, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(Authority(tmp_path / "other", "other").file))

    with pytest.raises(SlackError, match="CertificateError"):
        await say(api_of(private_slack))


async def test_a_short_rate_limit_is_waited_out_and_a_long_one_stops_further_calls(slack):
    api = api_of(slack)
    slack.trouble["chat.postMessage"] += [rate_limited(0), None, rate_limited(120)]
    await say(api)

    for _ in range(2):
        with pytest.raises(SlackError) as raised:
            await say(api)
        assert 3 < raised.value.retry_after_s <= 120
    assert (len(slack.calls), len(slack.messages)) == (3, 1)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (failing("invalid_auth"), "with invalid_auth; check its token"),
        (failing("<!channel> xoxb"), "with 200"),
        ((503, {"Content-Type": "text/html"}, "<h1>Down</h1>"), "with 503"),
        ((502, {"Content-Type": "text/plain"}, "Bad gateway"), "with 502"),
        ((200, {"Content-Type": "application/json"}, "{"), "with 200"),
        ((200, {"Content-Type": "text/plain"}, "Blocked"), "was not Slack's"),
    ],
)
async def test_any_other_answer_is_an_error_in_noemas_own_words(slack, answer, said):
    slack.trouble["chat.postMessage"].append(answer)

    with pytest.raises(SlackError, match=f"{said}$"):
        await say(api_of(slack))


async def test_a_person_has_their_highest_role_and_an_unread_group_grants_none(slack):
    roles = {"U0ANN": "user", "S0SRE": {"role": "operator", "minds": ["shop"]}}
    mapped = SlackListenerSettings(slack_roles=roles).slack_roles
    people = People(api_of(slack), mapped)

    ann = await people.find("U0ANN")
    assert ann.lacks("talk", "shop") is None
    assert "could not be read" in ann.lacks("operate", "shop")

    slack.groups["S0SRE"] = ["U0ANN"]
    ann = await people.find("U0ANN")
    assert ann.lacks("operate", "shop") is None
    assert ann.lacks("operate", "mail") == "the Slack user has the role user"


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("ROLES", json.dumps({"@ann": "operator"}), "each key must be an id"),
        ("ROLES", json.dumps({"U0ANN": "source"}), "operator or admin"),
        ("ROLES", json.dumps({"S0SRE": {"role": "user", "name": "sre"}}), "takes no name"),
        ("APP_TOKEN", BOT_TOKEN, "starts with xapp-"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value, said):
    monkeypatch.setenv(f"NOEMA_SLACK_{name}", value)

    with pytest.raises(NoemaError, match=f"NOEMA_SLACK_{name}.*: .*{said}"):
        from_environment(SlackListenerSettings)


def test_a_route_to_slack_needs_the_bot_token(monkeypatch):
    monkeypatch.delenv("NOEMA_SLACK_BOT_TOKEN", raising=False)

    with pytest.raises(NoemaError, match="needs NOEMA_SLACK_BOT_TOKEN"):
        SlackPoster("https://noema.example").transport(CHANNEL)
