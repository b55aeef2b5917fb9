"""Every route of the console, asked by each who may not use it."""

import re

import pytest

from noema_gateway.console.routes import PAGES
from tests.console.browsing import destination, text_of

ROUTES = {(method, r.path) for page in PAGES for r in page.router.routes for method in r.methods}
FOR_SIGNING_IN = {route for route in ROUTES if route[1].startswith("/sign-in")}
GUARDED = sorted(ROUTES - FOR_SIGNING_IN)
FORMS = sorted(path for method, path in ROUTES if method == "POST")
# Any other form needs an operator.
LOWEST_ROLE = {
    "/sign-out": "viewer",
    "/minds/{mind}/policy/backtest": "viewer",
    "/minds/{mind}/experiments": "viewer",
    "/minds/{mind}/chat": "user",
    "/minds/{mind}/redaction": "admin",
}
ROLES = ["viewer", "user", "operator", "admin"]


@pytest.fixture
def address(mind):
    """Also checks that nothing was written to the mind meanwhile."""
    before = mind.items("/events", category="operator")
    yield lambda path: path.format(mind=mind.name, id="any")
    assert mind.items("/events", category="operator") == before


def test_only_signing_in_is_open_to_strangers(visitor, address):
    stranger = visitor()
    assert len(FOR_SIGNING_IN) == 4
    assert len(GUARDED) > 40

    for method, path in GUARDED:
        if method == "GET":
            assert "/sign-in" in destination(stranger.get(address(path))), path
        else:
            assert stranger.submit(address(path)).status_code == 401, path


@pytest.mark.parametrize("role", ROLES[:-1])
def test_too_low_a_role_is_refused(visitor, address, role):
    person = visitor(role)
    beyond = [
        path
        for method, path in GUARDED
        if method == "POST" and ROLES.index(LOWEST_ROLE.get(path, "operator")) > ROLES.index(role)
    ]
    assert beyond

    for path in beyond:
        refused = person.submit(address(path))
        assert (refused.status_code, "needs the role" in text_of(refused)) == (403, True), path


def test_a_session_for_another_mind_is_refused(visitor, address):
    outsider = visitor("admin", minds=["another"])
    of_minds = [r for r in GUARDED if "{mind}" in r[1] or r[1] in ("/pause", "/resume")]

    for method, path in of_minds:
        refused = (outsider.get if method == "GET" else outsider.submit)(address(path))
        assert (refused.status_code, "limited to" in text_of(refused)) == (403, True), path


def test_a_mind_does_not_show_through_pages_of_another(visitor, api, mind, peer):
    own = api.new_mind()
    mind.settle("/invocations", {"capability": "http.post", "parameters": {"url": peer.url}})
    mind.settle("/ingest/alertmanager", {"alerts": [{"labels": {"alertname": "Hidden"}}]})
    outsider = visitor("operator", minds=[own.name])

    for path in ("/", "/incidents", "/minds", f"/minds/{own.name}/compare"):
        assert mind.name not in outsider.page(path).text
        assert (
            path == "/"
            or mind.name in visitor("viewer", minds=[mind.name, own.name]).page(path).text
        )
    assert outsider.page("/waiting").text.strip() == ""
    assert (
        outsider.get(f"/minds/{own.name}/compare?first={own.name}&second={mind.name}").status_code
        == 403
    )


def test_a_form_needs_its_own_browsers_csrf_token_and_site(visitor, address):
    admin = visitor("admin")
    own, anothers = admin.csrf, visitor("admin").csrf
    attempts = [
        ({}, {}),
        ({"csrf": anothers}, {}),
        ({"csrf": own}, {"Sec-Fetch-Site": "same-site"}),
    ]

    for path in FORMS:
        for fields, headers in attempts:
            refused = admin.post(address(path), data=fields, headers=headers)
            assert (refused.status_code, "CSRF" in text_of(refused)) == (403, True), path
    assert admin.is_signed_in


def test_every_answer_has_the_strict_policy(visitor, address):
    viewer = visitor("viewer")

    for method, path in sorted(ROUTES):
        answered = viewer.request(method, address(path))
        assert answered.status_code < 500, path
        policy = answered.headers["content-security-policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert not re.search(r"unsafe|\*|http|data:", policy)
        assert answered.headers["cache-control"] == "no-store"


def test_bad_input_gets_its_cause(visitor, mind):
    admin, at = visitor("admin"), f"/minds/{mind.name}"
    answers = [
        (admin.get("/minds/nobody"), 404, "no mind named nobody"),
        (admin.get(f"{at}/none", headers={"Accept": "text/html"}), 404, "no page"),
        (admin.get(f"{at}/why/none"), 404, "no record"),
        (admin.get(f"{at}/timeline?until=soon"), 422, "a time must be written like"),
        (admin.get(f"{at}/timeline?before=-1"), 422, "before"),
        (admin.get(f"{at}/memories?q=%00"), 422, "NUL"),
        (admin.submit(f"{at}/incidents/a%3Fb/acknowledge"), 422, "id"),
        (admin.submit(f"{at}/chat", text=" "), 422, "text"),
        (admin.submit(f"{at}/chat", text="x" * 70_000), 413, "64 KiB"),
        (admin.submit(f"{at}/chat", text="x" * 300_000), 413, "256 KiB"),
        (admin.submit(f"{at}/silences", subject="web", expires_in="soon"), 422, "duration"),
        (admin.submit(f"{at}/policy/backtest", policies="[{}]"), 422, "effect"),
        (admin.submit(f"{at}/redaction", kind="all", aim="x", reason="y"), 422, "kind"),
        (admin.submit(f"{at}/experiments", files={"results": b"{}"}), 422, "does not hold"),
        (admin.submit(f"{at}/experiments", files={"results": b"\xff\xfe{"}), 400, "UTF-8"),
    ]

    for answered, status, cause in answers:
        assert (answered.status_code, cause in text_of(answered)) == (status, True), answered.text
