"""A shop's services on disk, its customers, and the ways in which it is broken and mended."""

import json
import os
import random
import socket
import sys
import time
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from threading import Event, Thread

from ruamel.yaml import YAML

from noema_app.embedded.folder import LOOPBACK

COMMAND = [sys.executable, "-I", "-S", str(Path(__file__).with_name("service.py"))]
_MIND_FILE = Path(__file__).with_name("mind.yaml")
_DISK_BYTES = 2**30
_ORDER_EVERY_S = 1.25
_TOO_SLOW_S = 2


class Shop:
    """`platform` runs it. `client` reaches its Noema as an admin, and `pipeline` as a source."""

    def __init__(self, plan, folder, ports):
        self.plan, self.platform, self.client, self.pipeline = plan, None, None, None
        self.ports = {each: next(ports) for each in plan.calls}
        self.folders = {each: folder / each for each in plan.calls}
        self.last_bad_order_at = None
        self.bad_versions, self.previous_versions = {}, {}
        self._rng = random.Random(plan.name)
        for service, callees in plan.calls.items():
            self._install(service, callees)

    def _install(self, service, callees):
        folder = self.folders[service]
        folder.mkdir(parents=True)
        settings = {
            "name": service,
            "shop": self.plan.name,
            "port": self.ports[service],
            "calls": {each: self.ports[each] for each in callees},
            "traced": service in self.plan.traced,
            "work_s": self._rng.uniform(0.04, 0.08),
            "disk_bytes": _DISK_BYTES,
        }
        (folder / "settings.json").write_text(json.dumps(settings))
        (folder / "version").write_text(f"{self._rng.randint(1, 9)}.{self._rng.randint(0, 30)}.0")
        if not callees:
            (folder / "data").touch()
            os.truncate(folder / "data", int(self._rng.uniform(0.3, 0.7) * _DISK_BYTES))

    def is_listening(self):
        with suppress(OSError):
            for port in self.ports.values():
                socket.create_connection((LOOPBACK, port)).close()
            return True
        return False

    def _order(self, entry):
        """Returns whether a customer got a good answer in good time."""
        began = time.monotonic()
        with suppress(OSError), socket.create_connection((LOOPBACK, self.ports[entry]), 9) as line:
            line.sendall(b"GET /order HTTP/1.0\r\n\r\n")
            return line.recv(1024)[9:12] == b"200" and time.monotonic() - began < _TOO_SLOW_S
        return False

    def put_mind_on_call(self):
        plan, mind_file = self.plan, YAML(typ="safe").load(_MIND_FILE)
        listed = {each: calls for each, calls in plan.calls.items() if each not in plan.traced}
        dependencies = {each: calls for each, calls in listed.items() if calls}
        mind_file["policies"] += plan.policies
        if not plan.has_runbooks:
            for each in mind_file["responsibilities"]:
                del each["runbook"]
        self.client.put_mind(
            plan.name, mind_file | {"mind": plan.name, "dependencies": dependencies}
        )

    @contextmanager
    def open(self):
        closed = Event()
        for entry in self.plan.entries:
            Thread(target=self._keep_ordering, args=[entry, closed]).start()
        try:
            yield
        finally:
            closed.set()

    def _keep_ordering(self, entry, stopped):
        """No customer waits for another. One bad order is noise, and two in a row are trouble."""
        outcomes = deque([True], maxlen=2)

        def order():
            began = time.time()
            outcomes.append(self._order(entry))
            if not any(outcomes):
                self.last_bad_order_at = began

        while not stopped.wait(_ORDER_EVERY_S):
            Thread(target=order).start()

    def version_of(self, service):
        return (self.folders[service] / "version").read_text()

    def release(self, service):
        previous = self.previous_versions[service] = self.version_of(service)
        major, minor, _ = previous.split(".")
        return self._deploy(service, f"{major}.{int(minor) + 1}.0")

    def roll_back(self, service, from_version, to_version):
        """Returns False, and changes nothing, if the version has moved."""
        if from_version not in (None, self.version_of(service)):
            return False
        self._deploy(service, to_version or self.previous_versions[service])
        return True

    def approve_pending(self):
        for each in list(self.client.approvals(self.plan.name, status="pending")):
            self.client.approve(self.plan.name, each.id, each.parameters_hash)

    def _deploy(self, service, version):
        """Switches it to this version, and reports that as a pipeline would."""
        previous = self.version_of(service)
        _replace(self.folders[service] / "version", version)
        event = {"specversion": "1.0", "id": f"{service}-{version}", "source": "/pipeline"}
        data = {"version": version, "previous_version": previous}
        self.pipeline.post(
            "/ingest/cloudevents",
            event | {"type": "service.deployed", "subject": service, "data": data},
        )
        return version

    def inject(self, fault):
        if fault.kind == "node":
            self.platform.lose(fault.subject)
        elif fault.kind == "disk":
            self._fill_disk(fault.subject, round(20 - 12 * fault.size))
        else:
            known = asdict(fault) | {"at": time.time()}
            if fault.kind == "release":
                known["version"] = self.bad_versions[fault.subject] = self.release(fault.subject)
            _replace(self.folders[fault.subject] / "fault.json", json.dumps(known))

    def _fill_disk(self, service, seconds):
        file = self.folders[service] / "data"
        free = _DISK_BYTES - file.stat().st_size
        for left in reversed(range(seconds)):
            time.sleep(1)
            os.truncate(file, _DISK_BYTES - free * left // seconds)

    def mend(self, fault):
        """Does what a person would, if the fault is still there."""
        bad = self.bad_versions.get(fault.subject)
        if bad and bad != self.version_of(fault.subject):
            return
        if fault.kind == "node":
            self.platform.restore(fault.subject)
        elif fault.kind == "disk":
            os.truncate(self.folders[fault.subject] / "data", _DISK_BYTES // 2)
        elif (file := self.folders[fault.subject] / "fault.json").exists():
            file.unlink(missing_ok=True)
            if fault.kind in ("dead", "leak"):
                self.platform.restart(fault.subject)


def _replace(file, text):
    """At once, since a service reads it at each request."""
    new = file.with_suffix(".new")
    new.write_text(text)
    new.replace(file)
