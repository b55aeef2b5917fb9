"""Starts everything, plays the trials side by side, and keeps what each webhook was sent."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from itertools import count
from threading import Event
from typing import NamedTuple

import httpx2

from benchmarks.game_day import monitoring
from benchmarks.game_day.judging import Message, Trial
from benchmarks.game_day.kubernetes import running_kubernetes
from benchmarks.game_day.report import story
from benchmarks.game_day.shop import Shop
from benchmarks.game_day.supervisord import running_supervisord
from noema_app.embedded.folder import LOOPBACK
from noema_app.processes import Processes
from noema_core.base.clock import wall_clock
from tests.support.install import Install
from tests.support.peer import Peer
from tests.support.ports import free_ports
from tests.support.waiting import eventually


class Timing(NamedTuple):
    """In seconds."""

    # Of a shop's traffic, before anything happens to it.
    warm_up: float = 35
    # From one trial's start to the next one's.
    apart: float = 6.5
    # From a trial's harmless releases to its faults.
    lead: float = 15
    # From the first alert until a person mends whatever Noema has not.
    fault: float = 65
    flapping: float = 200
    # From an approval's page until a person answers it.
    reading: float = 3
    # For the alerts to clear, and for the all-clear, which may wait out a route's quiet minute.
    clearing: float = 65


class Webhooks(Peer):
    """Takes Noema's notices and rollbacks, and Alertmanager's notices, and notes when each came."""

    def __init__(self, shops):
        super().__init__()
        self._shops = {shop.plan.name: shop for shop in shops}
        self.trials = {shop.plan.name: Trial(shop.plan) for shop in shops}

    def respond(self, received):
        message = Message(time.time(), json.loads(received.body))
        if received.path == "/rollback":
            return self._roll_back(message)
        if received.path == "/noema":
            self.trials[message.body["mind"]].notices.append(message)
        else:
            self.trials[message.body["receiver"]].baseline.append(message)
        return 200, {}, b"ok"

    def _roll_back(self, message):
        mind, *asked = map(message.body.get, ("mind", "service", "from_version", "to_version"))
        self.trials[mind].rollbacks.append(message)
        return 200 if self._shops[mind].roll_back(*asked) else 409, {}, b""


class Game:
    """One Prometheus and one Alertmanager for all shops, and one Noema for each platform."""

    def __init__(self, folder, plans, timing, before_mending=lambda shop: None):
        self._timing, self._before_mending = timing, before_mending
        self._folder, self._stopped = folder, Event()
        ports = iter(free_ports([0] * (2 + sum(len(plan.calls) for plan in plans))))
        self._prometheus, self._alertmanager = (f"{LOOPBACK}:{next(ports)}" for _ in range(2))
        self._shops = [Shop(plan, folder / "services", ports) for plan in plans]
        self._webhooks = Webhooks(self._shops)
        self._installs = {}

    def play(self):
        with ExitStack() as stack:
            stack.enter_context(self._webhooks)
            self._reserve_ports(stack)
            platforms = self._start_platforms(stack)
            processes = stack.enter_context(Processes(self._folder / "processes.json"))
            self._start_prometheus(processes, platforms)
            minds = {}
            for name, platform in platforms.items():
                minds |= self._start_noema(stack, name, platform)
            baseline = f"{self._webhooks.url}/baseline"
            processes.start(
                monitoring.alertmanager(self._folder, self._alertmanager, baseline, minds)
            )
            pool = stack.enter_context(ThreadPoolExecutor(len(self._shops)))
            stack.callback(self._stopped.set)
            longest_first = sorted(self._shops, key=lambda each: each.plan.kind != "flapping")
            return list(pool.map(self._play_trial, longest_first, count()))

    def _reserve_ports(self, stack):
        """Or another server might take the port of a service that is not running."""
        for port in (port for shop in self._shops for port in shop.ports.values()):
            holder = stack.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            # Only while it binds, since the port may have connections that are still closing.
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind((LOOPBACK, port))
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)

    def _start_platforms(self, stack):
        platforms = {}
        for name, running in ("kubernetes", running_kubernetes), ("hosts", running_supervisord):
            if shops := [e for e in self._shops if bool(e.plan.nodes) == (name == "kubernetes")]:
                (self._folder / name).mkdir()
                platforms[name] = stack.enter_context(running(self._folder / name, shops))
                for shop in shops:
                    shop.platform = platforms[name]
        return platforms

    def _start_prometheus(self, processes, platforms):
        for shop in self._shops:
            eventually(shop.is_listening, shop.plan.name)
        exporters = [platforms["kubernetes"].exporter.address] if "kubernetes" in platforms else []
        addresses = self._prometheus, self._alertmanager
        processes.start(monitoring.prometheus(self._folder, *addresses, self._shops, exporters))

    def _start_noema(self, stack, name, platform):
        """Returns where Alertmanager reaches each of its minds, and with what token."""
        environment = platform.environment | {
            "NOEMA_PROMETHEUS_URL": f"http://{self._prometheus}",
            "NOEMA_NOTICE_URL": f"{self._webhooks.url}/noema",
        }
        if name == "hosts":
            environment["NOEMA_ROLLBACK_URL"] = f"{self._webhooks.url}/rollback"
        install = Install(self._folder / name / "noema", environment=environment, forked=False)
        self._installs[name] = install
        api, minds = stack.enter_context(install).api, {}
        token = api.post("/tokens", {"name": "alertmanager", "role": "source"})["token"]
        client = stack.enter_context(install.client())
        pipeline = api.as_a("source", "pipeline")
        for shop in (each for each in self._shops if each.platform is platform):
            mind = shop.plan.name
            shop.client, shop.pipeline = client, pipeline.mind(mind)
            minds[mind] = f"{install.connection.url}/api/v1/minds/{mind}/ingest/alertmanager", token
        return minds

    def _wait(self, seconds):
        if self._stopped.wait(seconds):
            raise InterruptedError("the game was stopped")

    def _wait_until(self, condition, most_s):
        deadline = time.monotonic() + most_s
        while not condition() and time.monotonic() < deadline:
            self._wait(0.5)

    def _play_trial(self, shop, place):
        self._wait(place * self._timing.apart)
        with shop.open():
            self._wait(self._timing.warm_up)
            # A new mind reads the service graph at once, so it comes after the first traffic.
            shop.put_mind_on_call()
            return self._break_and_mend(shop)

    def _break_and_mend(self, shop):
        plan, trial = shop.plan, self._webhooks.trials[shop.plan.name]
        for service in plan.innocents:
            shop.release(service)
        self._wait(self._timing.lead)
        for fault in plan.faults:
            shop.inject(fault)
        if not plan.faults:
            self._raise_false_alarm(plan)
        self._wait_until(lambda: trial.baseline, 90)
        lasts_s = self._timing.flapping if plan.kind == "flapping" else self._timing.fault
        mends_at = (trial.first_alert_at or 0) + lasts_s
        if not plan.has_runbooks:
            self._answer_approval(shop, trial, mends_at)
        self._wait(mends_at - time.time())
        self._before_mending(shop)
        trial.mended_at, trial.last_bad_order_at = time.time(), shop.last_bad_order_at
        trial.bad_versions, trial.previous_versions = shop.bad_versions, shop.previous_versions
        for fault in plan.faults:
            shop.mend(fault)
        self._wait_until(lambda: trial.is_over, self._timing.clearing)
        trial.writes = {each: shop.platform.writes(shop, each) for each in plan.calls}
        (self._folder / f"{plan.kind}-{plan.seed}.txt").write_text(story(trial))
        return trial

    def _answer_approval(self, shop, trial, deadline):
        """As a person does who is paged with one, and trusts it."""
        self._wait_until(lambda: trial.approvals, deadline - time.time())
        if trial.approvals:
            self._wait(self._timing.reading)
            trial.approved_at = time.time()
            shop.approve_pending()

    def _raise_false_alarm(self, plan):
        """As an outside monitor does when the trouble is its own."""
        labels = {"alertname": monitoring.CUSTOMERS_AFFECTED, "severity": "critical"}
        labels |= {"shop": plan.name, "namespace": plan.name, "service": plan.entries[0]}
        ends_at = (now := wall_clock()) + timedelta(seconds=self._timing.fault)
        alerts = [{"labels": labels, "startsAt": now.isoformat(), "endsAt": ends_at.isoformat()}]
        url = f"http://{self._alertmanager}/api/v2/alerts"
        httpx2.post(url, json=alerts, trust_env=False).raise_for_status()
