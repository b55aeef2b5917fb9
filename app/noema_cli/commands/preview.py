"""Previewing how a mind would handle some alerts."""

import sys
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli.arguments import MindName
from noema_cli.context import Commands, Context
from noema_cli.output import print_error, print_field, print_json, spinner
from noema_core.api import models
from noema_core.base.errors import NoemaError
from noema_core.client import errors
from noema_core.domain.alerts.facts import roughly

app = Commands()


@app.define("noema preview atlas webhook.json", "noema preview atlas - --json < alerts.json")
def preview(
    ctx: Context,
    mind: MindName,
    file: Annotated[Path, typer.Argument(help="JSON, or - for standard input.")],
) -> None:
    """Show how a mind would handle some alerts. It changes nothing.

    It takes an Alertmanager or Grafana webhook body, or a list of alerts from Alertmanager's or
    Prometheus's API, such as `amtool alert -o json` prints.
    """
    piped = str(file) == "-"
    name = "standard input" if piped else file
    content = sys.stdin.buffer.read() if piped else file.read_bytes()
    if not content:
        raise NoemaError(f"{name}: it is empty")
    with spinner("Previewing"):
        try:
            found = ctx.client.preview(mind, content)
        except errors.Invalid as error:
            raise NoemaError(f"{name}: {error.detail}") from None
    if ctx.as_json:
        return print_json(found)
    for alert in found.items:
        _print_alert(alert, found.default_route_configured)
        say()
    if found.skipped:
        places = ", ".join(str(index + 1) for index in found.skipped)
        print_error(f"warning: these alerts have no labels, and were left out: {places}")
    matched = sum(bool(alert.responses) for alert in found.items)
    return say(f"Alerts: {len(found.items)}, with a responsibility: {matched}. Nothing changed.")


def _print_alert(alert: models.PreviewedAlert, has_default: bool | None) -> None:
    severity = f" ({alert.severity})" if alert.severity else ""
    say(f"{alert.alert}{severity}{', as if it still fired' * (alert.status == 'resolved')}")
    places = (name for name in ("cluster", "namespace") if name in alert.labels)
    where = "".join(f", {name}={alert.labels[name]}" for name in places)
    for response in alert.responses:
        print_field("subject", f"{response.subject} ({response.subject_kind}){where}")
        print_field("under", response.responsibility)
        for action in response.actions:
            target = f" on {action.target}" if action.target else ""
            verdict = f"{action.effect} ({action.rule})"
            only_if = f", only if {action.only_if}" if action.only_if else ""
            print_field("action", f"{action.capability}{target}: {verdict}{only_if}")
        if response.note:
            print_field("note", response.note)
        route = _route(response.route, response.route_configured, has_default)
        print_field("route", _chain(response.escalation) or route)
    if not alert.responses:
        print_field("subject", f"{alert.subject} ({alert.subject_kind}){where}")
    if alert.note:
        print_field("note", alert.note)
    if alert.told and not alert.responses:
        print_field("route", _chain(alert.escalation) or _route(None, has_default, has_default))


def _chain(steps: list[models.PreviewedStep]) -> str:
    return ", then ".join(
        each.route + f" after {roughly(timedelta(seconds=each.after_s))}" * bool(each.after_s)
        for each in steps
    )


def _route(name: str | None, configured: bool | None, has_default: bool | None) -> str:
    route = name or "default"
    if configured is None:
        return f"{route}; the executor is away, so it is not known if that is configured"
    if configured:
        return route
    if has_default:
        return f"{route}, which is not configured, so the default is used; see NOEMA_NOTICE_ROUTES"
    return f"{route}, which is not configured, so nobody is paged; set NOEMA_NOTICE_URL"
