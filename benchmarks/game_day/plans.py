"""Draws a shop and its faults from a seed. Noema is told none of this but a part of the map."""

import random
from dataclasses import dataclass

KINDS = ("dead", "slow", "release", "leak", "disk", "node", "two", "flapping", "false", "rollback")
# Dealt at random, so that no name says where a service stands.
_NAMES = "cart catalog checkout gateway ledger loyalty orders pricing search sessions stock tax"
# An alert rule's `for`, in seconds. A service with the last one never alerts during a trial.
PENDING_S = (2, 8, 20, 600)


@dataclass(frozen=True)
class Fault:
    """What goes wrong with one service or node."""

    kind: str
    subject: str
    # From 0 to 1.
    size: float
    # Whether it outlasts a restart.
    lasting: bool


@dataclass(frozen=True)
class Plan:
    """One trial: a shop, and what happens to it."""

    kind: str
    seed: int
    name: str
    calls: dict[str, list[str]]
    # The services that customers call.
    entries: list[str]
    # These export service-graph series. The mind file lists only the others' calls.
    traced: list[str]
    pending_s: dict[str, int]
    # Empty unless the shop runs on Kubernetes.
    nodes: dict[str, str]
    faults: list[Fault]
    # These get a harmless release shortly before the faults.
    innocents: list[str]
    # Beside those in `mind.yaml`.
    policies: tuple[dict, ...] = ()

    @property
    def causes(self):
        return [each.subject for each in self.faults]

    @property
    def has_runbooks(self):
        """Without them Noema must suggest the fix, and a person answers it."""
        return self.kind != "rollback"


def _reach(calls, service):
    """The service and all that it needs."""
    return {service}.union(*(_reach(calls, each) for each in calls[service]))


def _draw_calls(rng, services):
    """Each service but the first is called by one or two that come before it."""
    calls = {each: [] for each in services}
    for place, service in enumerate(services[1:], 1):
        callers = {rng.choice(services[max(place - 2, 0) : place]), rng.choice(services[:place])}
        for caller in sorted(callers):
            calls[caller].append(service)
    return calls


def _draw_fault(rng, kind, subject):
    lasting = rng.random() < 0.5 if kind in ("dead", "slow") else kind != "leak"
    return Fault(kind, subject, rng.random(), lasting)


def draw_plan(kind, seed):
    rng, name = random.Random(f"{kind} {seed}"), f"shop{seed}{'abcdefghij'[KINDS.index(kind)]}"
    names = [f"{name}-{each}" for each in rng.sample(_NAMES.split(), 8)]
    entry, *inner = names[: rng.randint(4, 5)]
    calls, entries, nodes = _draw_calls(rng, [entry, *inner]), [entry], {}
    subject = rng.choice([each for each in inner if kind != "disk" or not calls[each]])
    if kind == "false":
        faults = []
    elif kind == "node":
        lost, other = rng.sample([f"{name}-node-a", f"{name}-node-b"], 2)
        stranded = rng.sample(inner, 2)
        nodes = {each: lost if each in stranded else other for each in calls}
        faults = [_draw_fault(rng, kind, lost)]
    elif kind == "two":
        # A second way in, which shares a healthy service with the first if there is one.
        second, behind = names[-2:]
        healthy = [each for each in inner if subject not in _reach(calls, each)]
        calls |= {second: [behind, *healthy[-1:]], behind: []}
        entries.append(second)
        kinds = rng.sample(("dead", "slow", "release"), 2)
        faults = [_draw_fault(rng, *pair) for pair in zip(kinds, (subject, behind), strict=True)]
    else:
        faults = [_draw_fault(rng, "release" if kind == "rollback" else kind, subject)]
    pending_s = {
        each: rng.choice(PENDING_S[:2])
        if each in entries
        else rng.choices(PENDING_S, (3, 2, 2, 1))[0]
        for each in calls
    }
    if kind == "flapping":
        # Or its bursts would be too short for an alert.
        pending_s[entry] = pending_s[subject] = PENDING_S[0]
    bystanders = [each for each in calls if all(each != fault.subject for fault in faults)]
    return Plan(
        kind=kind,
        seed=seed,
        name=name,
        calls=calls,
        entries=entries,
        traced=[each for each in calls if rng.random() < 0.35],
        pending_s=pending_s,
        nodes=nodes,
        faults=faults,
        innocents=rng.sample(bystanders, rng.choice((0, 0, 1, 2))),
    )
