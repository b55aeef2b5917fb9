"""Runs the checks that are possible for this install from this machine."""

import asyncio
import os
import platform
import shutil
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

from noema_app.connection import CONNECTION_FILE, connect, folder_in_use
from noema_app.embedded.programs import nats_program, postgres_programs
from noema_app.installation import external_servers, reached
from noema_cli.doctor import models, rules, servers, services, subjects
from noema_cli.doctor.results import CheckResult, fault, ok, warning
from noema_cognition.settings import ModelSettings
from noema_core.base.errors import NoemaError
from noema_core.client import Client
from noema_core.config.settings import Settings, from_environment
from noema_core.hosting.logs import configure_logging

_GIB = 2**30
_FULL_BYTES, _LOW_BYTES = _GIB // 4, 2 * _GIB


def examine(data: Path | None) -> list[CheckResult]:
    configure_logging("error")
    findings = [ok("version", f"Noema {version('noema')} on Python {platform.python_version()}")]
    try:
        settings = from_environment(Settings)
        from_environment(ModelSettings)
        external = external_servers(settings) is not None
    except NoemaError as error:
        return [*findings, fault("settings", str(error), "correct it, and run this again")]
    folder, remote = folder_in_use(data), bool(os.environ.get("NOEMA_URL")) and not data
    running = remote or (folder / CONNECTION_FILE).exists()
    embedded = not remote and (folder / "postgres").exists()
    if not (running or embedded or external):
        return [*findings, *_no_install(folder, named=data is not None)]
    # Services first: starting a crashed install's servers deletes its connection file.
    findings += services.examine(data) if running else services.examine_stopped(external=external)
    if running and not any(each.check == "gateway" and each.level == "fault" for each in findings):
        findings += _through_api(data, subjects.CHECK, subjects.examine, subjects.ALL_CLEAR)
        findings += _through_api(data, rules.CHECK, rules.examine, rules.ALL_CLEAR)
        findings += _through_api(data, models.CHECK, models.examine, models.ALL_CLEAR)
    if embedded or external:
        findings += _servers(data, settings, with_quarantine=not running)
    else:
        remedy = "run this beside the data folder, or set NOEMA_NATS_URL and NOEMA_DATABASE_URL"
        findings.append(warning("servers", "not checked from here", remedy))
    if embedded:
        findings.append(disk(folder))
    return findings


def _through_api(
    data: Path | None, name: str, check: Callable[[Client], Iterator[CheckResult]], all_clear: str
) -> list[CheckResult]:
    findings: list[CheckResult] = []
    try:
        with connect(data, patience_s=0, timeout_s=services.TIMEOUT_S) as client:
            findings += check(client)
    except NoemaError as error:
        findings.append(warning(name, f"not checked: {error}", "run this again later"))
    return findings or [ok(name, all_clear)]


def _no_install(folder: Path, *, named: bool) -> Iterator[CheckResult]:
    level = fault if named else warning
    yield level("install", f"{folder} holds none", "`noema up` makes one; --data names another")
    for name, find in (("nats", nats_program), ("postgres", lambda: postgres_programs(None))):
        try:
            yield ok(name, f"`noema up` would use {find()}")
        except NoemaError as error:
            yield fault(name, *str(error).split("; ", 1))


def _servers(data: Path | None, settings: Settings, *, with_quarantine: bool) -> list[CheckResult]:
    try:
        with reached(data, settings) as addresses:
            return asyncio.run(servers.examine(addresses, with_quarantine=with_quarantine))
    except (NoemaError, OSError) as error:
        return [fault("servers", str(error), "see nats.log and postgres.log in the data folder")]


def disk(folder: Path) -> CheckResult:
    free = shutil.disk_usage(folder).free
    detail = f"{free / _GIB:,.1f} GiB free for {folder}"
    if free >= _LOW_BYTES:
        return ok("disk", detail)
    level = fault if free < _FULL_BYTES else warning
    return level("disk", detail, "make room: the log only grows, and a full disk stops every write")
