"""Checks a running Noema's status, or the settings that a stopped one would start with."""

from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from noema_app.connection import connect
from noema_cli.doctor.results import CheckResult, fault, ok, warning
from noema_core.api import models
from noema_core.base.errors import NoemaError
from noema_core.client import errors
from noema_executor.setup import setup

TIMEOUT_S = 20
_ADMIN_TOKEN = "set NOEMA_TOKEN to an administrator's token"


def examine(data: Path | None) -> list[CheckResult]:
    try:
        with connect(data, patience_s=0, timeout_s=TIMEOUT_S) as client:
            return [ok("gateway", f"it answers at {client.url}"), *of_status(client.status())]
    except errors.Forbidden:
        return [warning("services", "not checked: the token may not see them", _ADMIN_TOKEN)]
    except errors.Unauthenticated as error:
        return [fault("gateway", str(error), _ADMIN_TOKEN)]
    except errors.Busy as error:
        return [fault("gateway", str(error), "check that NATS and PostgreSQL are running")]
    except NoemaError as error:
        return [fault("gateway", str(error), "start it with `noema up`, or correct NOEMA_URL")]


def examine_stopped(*, external: bool) -> Iterator[CheckResult]:
    if external:
        yield warning("services", "not checked", "set NOEMA_URL and NOEMA_TOKEN")
    else:
        yield warning("services", "Noema is not running", "start it with `noema up`")
        try:
            yield from _check_setup(setup())
        except NoemaError as error:
            yield fault("settings", str(error), "correct it, or the executor will not start")


def of_status(status: models.Status) -> Iterator[CheckResult]:
    if status.version != version("noema"):
        yield warning("version", f"the server runs {status.version}", "use one version for both")
    for each in status.services:
        if each.ready:
            yield ok(each.name, f"ready, at position {status.position:,} of the log")
        else:
            remedy = "wait if it is starting or catching up; otherwise its log says why"
            yield fault(each.name, each.detail or "not ready", remedy)
    yield from check_quarantine(status.quarantined)
    if status.senders:
        yield from _check_senders(status.senders)
    if status.alertmanager:
        remedy = "check NOEMA_ALERTMANAGER_URL; meanwhile an alert that clears in a silence stays"
        yield _check_call("alertmanager", "poll", status.alertmanager, remedy)
    if status.heartbeat:
        remedy = "mend any other fault, and check NOEMA_HEARTBEAT_URL"
        yield _check_call("heartbeat", "call", status.heartbeat, remedy)
    if status.executor:
        yield from _check_setup(status.executor)
        if (
            "PagerDuty" in status.executor.notice_route_kinds.values()
            and not status.pagerduty_webhook
        ):
            detail = "an acknowledgement in PagerDuty does not reach Noema, so its chain goes on"
            yield warning("notices", detail, "add a v3 webhook, and set NOEMA_PAGERDUTY_SECRET")


def check_quarantine(quarantined: list[models.Quarantine]) -> Iterator[CheckResult]:
    for each in quarantined:
        remedy = f"mend the cause or upgrade, and then run `noema resume {each.mind}`"
        yield fault("quarantine", f"{each.mind}, in {each.service} {each.cause}", remedy)
    if not quarantined:
        yield ok("quarantine", "no mind is known to be quarantined")


def _check_senders(senders: models.Senders) -> Iterator[CheckResult]:
    for each in senders.refused:
        where = f" by {each.mind}" if each.mind else ""
        detail = f"{each.sender} was refused{where} at {_time(each.refused_at)}: {each.reason}"
        yield fault("senders", detail, "mend that; this ends when the sender is next accepted")
    for token in senders.expiring_tokens:
        level, verb = (fault, "expired") if token.expired else (warning, "expires")
        whose = f"the token of {token.name}, which sends to {', '.join(token.minds)},"
        remedy = f"give the sender a new one, and run `noema token revoke {token.id}`"
        yield level("senders", f"{whose} {verb} at {_time(token.expires_at)}", remedy)
    for sent in senders.to_sandboxes:
        detail = (
            f"{sent.sender} sent to {sent.mind} at {_time(sent.accepted_at)}, but that is a "
            "sandbox, which acts on no alert and tells nobody"
        )
        remedy = f"apply a mind file to {sent.mind} to make it live, or send to another mind"
        yield warning("senders", detail, remedy)
    if not (senders.refused or senders.expiring_tokens):
        yield ok("senders", "none is being refused, and no token in use is about to expire")


def _check_call(check: str, what: str, call: models.PeriodicCall, remedy: str) -> CheckResult:
    if call.failure:
        return fault(check, f"the last {what} failed: {call.failure}", remedy)
    if call.succeeded_at is None:
        return warning(check, f"no {what} has been made yet", "run this again in a minute")
    return ok(check, f"the last {what} succeeded at {_time(call.succeeded_at)}")


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _check_setup(found: models.ExecutorSetup) -> Iterator[CheckResult]:
    named = [
        found.backend,
        found.prometheus and "Prometheus",
        found.loki and "Loki",
        *found.mcp_servers,
    ]
    if any(named):
        yield ok("backends", f"set up: {', '.join(str(name) for name in named if name)}")
    if not found.backend:
        remedy = "set NOEMA_KUBECONFIG, NOEMA_SUPERVISOR_URL or NOEMA_SERVICE_BACKEND"
        yield warning("backends", "none runs services, so every restart fails", remedy)
    if not found.prometheus:
        detail = "there is no source of metrics, so a slow or overloaded cause will be missed"
        yield warning("evidence", detail, "set NOEMA_PROMETHEUS_URL")
    if not (found.loki or found.backend):
        detail = "there is no source of logs, so a page quotes none"
        yield warning("evidence", detail, "set NOEMA_LOKI_URL, or a backend that runs services")
    if found.notice_routes:
        kinds = {name: kind for name, kind in found.notice_route_kinds.items() if kind != "webhook"}
        routes = (f"{e} ({kinds[e]})" if e in kinds else e for e in found.notice_routes)
        yield ok("notices", f"routes: {', '.join(routes)}")
        if urlsplit(found.public_url).hostname in ("127.0.0.1", "localhost", "::1"):
            detail = f"their links lead to {found.public_url}, which only that machine can open"
            yield warning("notices", detail, "set NOEMA_PUBLIC_URL")
    if not found.default_notice_route:
        detail = "there is no default route, so an approval may wait with nobody told"
        yield warning("notices", detail, "set NOEMA_NOTICE_URL to a webhook")
