"""On loopback servers that each test starts. No other address is looked up or reached."""

import gzip

import pytest

from noema_executor.capabilities.address_guard import AddressGuard
from tests.capabilities.calling import executor
from tests.support.peer import Peer


@pytest.fixture
def site():
    with Peer() as site:
        yield site


@pytest.fixture
async def tools(site):
    async with executor(http_allow=site.address) as tools:
        yield tools


def redirect(location):
    return lambda request: (302, {"Location": location}, b"")


async def test_a_page_comes_back_in_its_own_encoding_at_low_trust(site, tools):
    headers = {"Content-Type": "text/plain; charset=iso-8859-1"}
    site.routes["page"] = lambda request: (200, headers, "déjà vu".encode("latin-1"))

    event = await tools.call("http.fetch", url=f"{site.url}/page")

    assert (event.output["body"], event.output["truncated"]) == ("déjà vu", False)
    assert event.trust == "low"
    assert [(each.method, each.body) for each in site.received("page")] == [("GET", b"")]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_loopback_is_refused_by_address_or_by_name(site, host):
    async with executor() as tools:
        error = await tools.error("http.fetch", url=f"http://{host}:{site.server_address[1]}/page")

    assert "NOEMA_HTTP_ALLOW" in error
    assert site.received("page") == []


async def test_a_redirect_within_the_host_is_checked_and_followed(site, tools, monkeypatch):
    checked, check = [], AddressGuard.check
    monkeypatch.setattr(AddressGuard, "check", lambda *given: checked.append(check(*given)))
    site.routes["old"] = redirect("/new/page?a=b")

    output = await tools.output("http.fetch", url=f"{site.url}/old")

    assert (output["url"], output["body"]) == (f"{site.url}/new/page?a=b", "ok")
    assert len(checked) == 2


@pytest.mark.parametrize(
    ("allowed", "cause"), [(False, "NOEMA_HTTP_ALLOW"), (True, "policy has not ruled on")]
)
async def test_a_redirect_passes_neither_the_guard_nor_policy(site, allowed, cause):
    with Peer() as other:
        site.routes["old"] = redirect(f"{other.url}/page")
        async with executor(http_allow=f"{site.address},{other.address * allowed}") as tools:
            assert cause in await tools.error("http.fetch", url=f"{site.url}/old")
        assert other.received("page") == []


@pytest.mark.parametrize(
    ("location", "cause"), [("/old", "more than 5 times"), ("file:///absent", "not an HTTP URL")]
)
async def test_a_redirect_that_leads_nowhere_fails(site, tools, location, cause):
    site.routes["old"] = redirect(location)
    assert cause in await tools.error("http.fetch", url=f"{site.url}/old")


async def test_a_long_page_is_cut(site, tools):
    site.routes["page"] = lambda request: (200, {}, b"a" * 2**20)
    output = await tools.output("http.fetch", url=f"{site.url}/page")
    assert (len(output["body"]), output["truncated"]) == (16 * 1024, True)


async def test_an_error_status_is_a_failure(site, tools):
    site.routes["page"] = lambda request: (503, {}, b"later")
    assert "answered 503: later" in await tools.error("http.fetch", url=f"{site.url}/page")


@pytest.mark.parametrize("length", [10, 2**20])
async def test_a_page_that_is_compressed_unasked_is_readable_and_cut(site, tools, length):
    packed = gzip.compress(b"a" * length)
    site.routes["page"] = lambda request: (200, {"Content-Encoding": "gzip"}, packed)
    output = await tools.output("http.fetch", url=f"{site.url}/page")
    assert (output["body"], output["truncated"]) == ("a" * min(length, 16 * 1024), length > 10)


async def test_a_post_stands_though_its_answer_cannot_be_unpacked(site, tools):
    site.routes["hook"] = lambda request: (200, {"Content-Encoding": "gzip"}, b"not packed")
    output = await tools.output("http.post", url=f"{site.url}/hook")
    assert output == {"status": 200, "body": "", "truncated": True}


@pytest.mark.parametrize(
    ("status", "outcome"),
    [
        *((status, "tool_outcome_unknown") for status in (302, 303, 502, 504)),
        *((status, "tool_failed") for status in (307, 404, 500, 503)),
    ],
)
async def test_a_post_that_may_have_been_carried_out_has_not_failed(site, tools, status, outcome):
    site.routes["hook"] = lambda request: (status, {"Location": "/done"}, b"")
    event = await tools.call("http.post", url=f"{site.url}/hook")
    assert (event.event_type, site.received("done")) == (outcome, [])
    assert str(status) in event.describe()
