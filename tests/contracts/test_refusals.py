"""Every route in the OpenAPI document turns away whoever may not use it."""

import re
from collections import defaultdict

import pytest

from tests.support.api import problem
from tests.support.stage import unhealthy_alert
from tests.support.workers import waiting_for_people

PROBES = {("get", "/healthz"), ("get", "/readyz"), ("get", "/metrics")}
# Written out, as docs/reference/api.md has them, so that a change to the gateway's table shows.
TOO_LOW = {
    "read": ["source"],
    "talk": ["viewer"],
    "report": ["viewer", "user"],
    "operate": ["viewer", "user", "source"],
    "administer": ["viewer", "user", "source", "operator"],
}
# Not under one mind, yet open to a token that is limited to some. These show only its own.
NARROWED = {
    ("get", "/minds"),
    ("get", "/approvals"),
    ("get", "/capability-requests"),
    ("get", "/ended-incidents"),
    ("get", "/inbox"),
    ("get", "/incidents"),
    ("get", "/outages"),
    ("get", "/proposals"),
    ("post", "/policies/backtest"),
}
# These hold nothing of a mind that the token does not cover.
SHARED = {
    ("post", "/policies/check"),
    ("get", "/capabilities"),
    ("get", "/pause"),
    ("get", "/policies"),
    ("get", "/templates"),
    ("get", "/templates/{name}"),
    ("post", "/sign-in-links"),
}


@pytest.fixture(scope="module")
def operations(install):
    paths = install.http.get(f"{install.connection.url}/openapi.json").json()["paths"]
    return {(method, path): each for path in paths for method, each in paths[path].items()}


@pytest.fixture(scope="module")
def rights(operations):
    """By method, and path under /api/v1."""
    assert {path for _, path in operations.keys() - PROBES if "/api/v1/" not in path} == {"/mcp"}
    found = {
        (method, path.removeprefix("/api/v1")): operation["x-right"]
        for (method, path), operation in operations.items()
        if path.startswith("/api/v1/")
    }
    assert found["post", "/minds/{mind}/approvals/{id}/{verdict}"] == "operate"
    return found


def filled(path, **names):
    return re.sub(r"\{(\w+)\}", lambda found: names.get(found[1], "x"), path)


@pytest.mark.slow
def test_every_route_but_the_probes_needs_a_token(install, operations, mind):
    url = install.connection.url
    for method, path in operations.keys() - PROBES:
        assert operations[method, path]["security"]
        for header in (None, "", "Basic YTpi", "Bearer", "Bearer noema_unknown"):
            headers = {} if header is None else {"Authorization": header}
            address = url + filled(path, mind=mind.name)
            response = install.http.request(method, address, headers=headers)
            assert "token" in problem(response, 401), (method, path)
            assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.slow
def test_every_route_refuses_each_role_that_is_too_low(api, rights, mind):
    callers = {role: api.as_a(role) for role in TOO_LOW["administer"]}
    before = mind.items("/events")

    for (method, path), right in rights.items():
        for role in TOO_LOW[right]:
            response = callers[role].request(method, filled(path, mind=mind.name), {})
            assert "needs the role" in problem(response, 403), (method, path, role)

    assert mind.items("/events") == before


def test_only_inputs_and_what_changes_no_mind_are_open_to_less_than_an_operator(rights):
    open_to_others = defaultdict(set)
    for (method, path), right in rights.items():
        if method != "get" and right not in ("operate", "administer"):
            open_to_others[right].add(path.removeprefix("/minds/{mind}").split("/ingest/")[0])

    assert open_to_others == {
        "read": {"/check", "/policies/backtest", "/policies/check", "/preview", "/sign-in-links"},
        "talk": {"/messages", "/facts", "/documents"},
        "report": {""},
    }


def test_every_route_refuses_another_minds_token(api, rights, mind):
    own = api.new_mind()
    stranger, before = api.as_a("admin", minds=[own.name]), mind.items("/events")
    snapshot = own.post("/snapshots")["id"]
    attempts = [
        *(
            (method, filled(path, mind=mind.name), {})
            for method, path in rights.keys() - NARROWED - SHARED
        ),
        ("get", f"/minds/{own.name}/compare/{mind.name}", None),
        ("post", f"/minds/{own.name}/clones", {"slug": "elsewhere"}),
        ("post", f"/minds/{own.name}/snapshots/{snapshot}/forks", {"slug": "elsewhere"}),
    ]

    for method, path, body in attempts:
        assert "limited" in problem(stranger.request(method, path, body), 403), (method, path)

    assert mind.items("/events") == before


def test_a_list_across_minds_shows_a_limited_token_only_its_own(api):
    own, other = waiting_for_people(api), waiting_for_people(api)
    for mind in (own, other):
        mind.settle("/ingest/alertmanager", unhealthy_alert("stray"))
        mind.settle("/silences", {"subject": "stray", "expires_in": "1h"})
    limited = api.as_a("admin", minds=[own.name])

    # A proposal takes hours to earn, so tests/autonomy/test_served.py checks that list.
    for method, path in NARROWED - {("get", "/proposals")}:
        body = {"global_policies": []} if method == "post" else None
        shown = limited.request(method, path, body).json()["items"]
        assert {each["mind"] for each in shown} == {own.name}, path
