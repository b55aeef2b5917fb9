"""Runs the demo. Each line that it prints reports something read back from the system."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from noema_app.connection import remember_as_last_started
from noema_app.embedded.folder import LOOPBACK
from noema_app.installation import opened
from noema_app.mind_files import read_definitions
from noema_app.processes import Processes
from noema_app.signals import until_stopped
from noema_app.supervisor import Supervisor
from noema_app.terminal import say
from noema_app.unsent_notices import page_of
from noema_cli.apply import apply_definitions
from noema_cli.demo.shop import Answer, Shop
from noema_cli.output import print_why
from noema_core.api import models
from noema_core.base.clock import wall_clock
from noema_core.base.values import Json
from noema_core.client import Client
from noema_core.config.settings import Settings
from noema_core.hosting.http import listen
from noema_core.hosting.logs import configure_logging

MIND_FILE = Path(__file__).with_name("shop.yaml")
_MIND, _DATABASE = "shop", "database"
_MAIN_KINDS = ("observation", "belief", "investigation", "approval", "authorisation", "execution")
_POLL_S = 0.2


def run_demo(*, yes: bool, keep: bool) -> bool:
    """Returns whether the demo finished before it was interrupted."""
    # Settings that are meant for a real install must not reach this one.
    for name in [name for name in os.environ if name.startswith("NOEMA_")]:
        del os.environ[name]
    configure_logging("warning")
    say("Starting NATS, PostgreSQL, Noema, and a shop of four processes under supervisord.")
    finished, definitions = False, read_definitions(MIND_FILE)
    with (
        until_stopped(),
        TemporaryDirectory(prefix="noema-demo-") as temporary,
        opened(Path(temporary)) as installation,
        listen(LOOPBACK, 0) as listener,
    ):
        shop = Shop(installation.folder, definitions.minds[_MIND].dependencies)
        supervisor = Supervisor(installation, listener)
        installation.processes.start(shop.supervisord)
        # The executor would warn that the page, which is printed here, has no webhook.
        environment = {**os.environ, **shop.environment, "NOEMA_LOG_LEVEL": "error"}
        with (
            supervisor.running(Settings(), split=False, environment=environment),
            Client(supervisor.url, supervisor.token) as client,
        ):
            apply_definitions(client, definitions, dry_run=False)
            _Story(client, shop, installation.processes).tell(yes=yes)
            finished = True
            if keep:
                remember_as_last_started(installation.folder)
                say()
                running = f"Still running at {supervisor.url}, with its data in {temporary}."
                supervisor.print_banner(running)
                say("Try `noema tail shop` in another terminal. Ctrl-C stops and removes it all.")
                supervisor.watch(time.monotonic())
    return finished


class _Story:
    """It plays the customers and Alertmanager, and leaves the rest to the mind and to you."""

    def __init__(self, client: Client, shop: Shop, processes: Processes) -> None:
        self._client, self._shop, self._processes = client, shop, processes
        self._source_token = client.create_token("alertmanager", "source").token
        self._firing: list[Json] = []
        self._printed: set[str] = set()

    def tell(self, *, yes: bool) -> None:
        self._await_health()
        say("frontend calls checkout. checkout and orders call the database.")
        say("The mind may restart whatever alerts, but must ask before it restarts the database.")
        self._report_shop()
        answers = self._break_database()
        self._alert([name for name, each in answers.items() if each.pid and not each.ok])
        say()
        say("Page, as a webhook would get it:")
        self._print_notices_until("approval")
        (approval,) = self._client.approvals(_MIND, status="pending")
        approved = _approves(yes)
        decide = self._client.approve if approved else self._client.deny
        decide(_MIND, approval.id, approval.parameters_hash, wait="settled")
        if approved:
            self._await_health()
            self._send([each | {"status": "resolved"} for each in self._firing])
        self._report_shop()
        self._explain()
        if approved:
            say()
            say("The all-clear, once the quiet minute that follows a page is over:")
            self._print_notices_until("ended")

    def _explain(self) -> None:
        (want,) = self._client.records(_MIND, models.Want, {"subject": _DATABASE})
        assert want.intention_id
        why = self._client.why(_MIND, want.intention_id)
        main = [e.model_copy(update={"events": []}) for e in why.chain if e.kind in _MAIN_KINDS]
        say()
        say(f"Why? These are {len(main)} of the {len(why.chain)} records that `noema why` gives:")
        print_why(why.model_copy(update={"chain": main}))

    def _await(self, condition: Callable[[], object], what: str) -> None:
        def is_met() -> bool:
            time.sleep(_POLL_S)
            return bool(condition())

        self._processes.wait_until(is_met, what)

    def _await_health(self) -> None:
        self._await(lambda: all(e.ok for e in self._shop.order_everywhere().values()), "the shop")

    def _report_shop(self) -> dict[str, Answer]:
        answers = self._shop.order_everywhere()
        for name, (pid, ok) in answers.items():
            say(f"    {name:<9} " + (f"{'ok' if ok else 'failing'}, pid {pid}" if pid else "down"))
        return answers

    def _break_database(self) -> dict[str, Answer]:
        for _ in range(10):
            self._shop.order_everywhere()
        say("The database's disk fills up, and it dies.")
        self._shop.fill_disk(_DATABASE)
        while self._shop.order_everywhere()[_DATABASE].pid:
            continue
        return self._report_shop()

    def _alert(self, dependants: list[str]) -> None:
        say("The dependants alert first.")
        self._fire("ServiceFailing", "warning", dependants)
        for held in self._holds():
            say(f"    {held}")
        say("Then the database does.")
        self._fire("ServiceDown", "critical", [_DATABASE])

    def _holds(self) -> Iterable[str]:
        events = self._client.events(_MIND, type="write_held")
        return {each.payload["incident_id"]: each.payload["reason"] for each in events}.values()

    def _fire(self, name: str, severity: str, services: list[str]) -> None:
        alerts = [
            {
                "status": "firing",
                "labels": {"alertname": name, "service": each, "severity": severity},
                "startsAt": wall_clock().isoformat(),
            }
            for each in services
        ]
        self._firing += alerts
        self._send(alerts)

    def _send(self, alerts: list[Json]) -> None:
        with Client(self._client.url, self._source_token) as alertmanager:
            webhook = {"version": "4", "status": alerts[0]["status"], "alerts": alerts}
            alertmanager.ingest(_MIND, "alertmanager", webhook, wait="settled")

    def _print_notices_until(self, kind: str) -> None:
        """Prints every one, so that none could go unseen."""

        def has_come() -> bool:
            notices = self._client.records(_MIND, models.Notice, {"status": "recorded"})
            new = [each for each in notices if each.id not in self._printed]
            for notice in new:
                self._printed.add(notice.id)
                say()
                for line in page_of(notice, self._client.url):
                    say(f"    {line}")
                say()
            return any(item.kind == kind for each in new for item in each.items)

        self._await(has_come, "the notice")


def _approves(yes: bool) -> bool:
    if yes or not (sys.stdin and sys.stdin.isatty()):
        say(f"Approving, since {'--yes was given' if yes else 'there is no terminal to ask on'}.")
        return True
    return typer.confirm("Approve the database's restart?", default=True)
