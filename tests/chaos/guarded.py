"""A workload in which some writes need an approval, and some are forbidden.

A rule names a host, so each effect has a server of its own. The servers judge what arrives by
what the driver has answered so far, and not by what Noema recorded.
"""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.support.api import answer
from tests.support.workload import Workload, responsibility

# Their number shares no factor with that of the minds, so each mind gets every kind.
_KINDS = ("job", "ask-approve", "job", "job", "ask-deny", "job", "ask-approve", "job", "forbidden")
_LOOKS_EVERY_S = 1


class GuardedWorkload(Workload):
    def __init__(self, cluster, allowed, asked, forbidden, minds):
        self._asked, self._forbidden = asked, forbidden
        self._approved, self._unapproved_arrivals, self._seen = set(), [], set()
        self.guarded = Counter()
        asked.routes["fix"] = self._fix_if_approved
        super().__init__(cluster, allowed, minds)

    def _definition(self, peer):
        definition = super()._definition(peer)
        guards = (("ask", "ASK", self._asked), ("forbidden", "DENY", self._forbidden))
        for kind, effect, server in guards:
            definition["responsibilities"].append(responsibility(kind, server))
            rule = {"effect": effect, "capability": "http.post", "target": server.address}
            definition["policies"].append(rule)
        return definition

    def _subject(self, number):
        return f"{_KINDS[number % len(_KINDS)]}-{number}"

    def _fix_if_approved(self, received):
        if (subject := json.loads(received.body)["subject"]) not in self._approved:
            self._unapproved_arrivals.append(subject)
        return self._fix(received)

    def raise_alert(self):
        subject = super().raise_alert()
        # A mind does not request what it knows to be denied, so policy would never be asked.
        if subject.startswith("forbidden"):
            parameters = {"url": f"{self._forbidden.url}/fix", "json": {"subject": subject}}
            invocation = {"capability": "http.post", "parameters": parameters}
            ruled = self._post(f"/minds/{self.acknowledged[subject][0]}/invocations", invocation)
            assert ruled.status_code == 202 or answer(ruled)["effect"] == "DENY", ruled.text
        return subject

    def _post(self, path, body):
        key = {"Idempotency-Key": body.get("parameters_hash") or json.dumps(body["parameters"])}
        return self._cluster.call("POST", path, body, headers=key)

    def _answer_approvals(self):
        """Each waits for one more look, in which a write that did not wait would show."""
        pending = self._cluster.items("/approvals", status="pending")
        for each in (each for each in pending if each["id"] in self._seen):
            subject = each["parameters"]["json"]["subject"]
            if (verdict := _verdict_on(subject)) == "approve":
                self._approved.add(subject)
            path = f"/minds/{each['mind']}/approvals/{each['id']}/{verdict}"
            sent = self._post(path, {"parameters_hash": each["parameters_hash"]})
            assert sent.is_success, sent.text
        self._seen = {each["id"] for each in pending}

    @contextmanager
    def _answering(self):
        stop = threading.Event()

        def keep_answering():
            while not stop.wait(_LOOKS_EVERY_S):
                self._answer_approvals()

        with ThreadPoolExecutor(1) as pool:
            self._answerer = pool.submit(keep_answering)
            try:
                yield
            finally:
                stop.set()
                self._answerer.result()

    def check_so_far(self):
        """A long run should end at the first fault, and would stall with nobody answering."""
        assert not self._unapproved_arrivals, f"not approved: {self._unapproved_arrivals}"
        assert not self._forbidden.received("fix"), "a forbidden write arrived"
        if self._answerer.done():
            self._answerer.result()

    @contextmanager
    def running(self, alerts_a_second):
        with self._answering(), super().running(alerts_a_second):
            yield

    def reckon(self):
        with self._answering():
            incidents = super().reckon()
        self.check_so_far()
        approvals, executions = self._by_subject("approvals"), self._by_subject("executions")
        for subject in self.acknowledged:
            outcome = _outcome(subject, approvals.get(subject, []), executions.get(subject, []))
            if outcome:
                self.guarded[outcome] += 1
        return incidents

    def _by_subject(self, view):
        """The statuses of the writes in one of the minds' lists."""
        found = {}
        for mind in self.minds:
            for each in self._cluster.items(f"/minds/{mind}/{view}", capability="http.post"):
                found.setdefault(each["parameters"]["json"]["subject"], []).append(each["status"])
        return found


def _verdict_on(subject):
    assert subject.startswith("ask"), f"{subject} should need no approval"
    return subject.split("-")[1]


def _outcome(subject, approvals, executions):
    """What became of a write that was not simply allowed, if that is as it should be."""
    found = subject, approvals, executions
    if subject.startswith("job"):
        assert not approvals, found
        return None
    if subject.startswith("forbidden"):
        assert approvals == executions == [], found
        return "forbidden"
    if _verdict_on(subject) == "deny":
        assert (approvals, executions) == (["denied"], []), found
        return "denied"
    assert (approvals, len(executions)) == (["approved"], 1), found
    return f"approved and {executions[0]}"
