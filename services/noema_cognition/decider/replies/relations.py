"""Answers who owns a subject, what needs it and what it needs, from beliefs."""

import re
from collections.abc import Hashable, Sequence

from noema_cognition.decider.records.beliefs import OWNERSHIP, Belief
from noema_cognition.decider.state import Cognition
from noema_core.events.memories import Recollection
from noema_core.events.questions import Question, Topic, bare

_MAX_SEARCHED = 5000
_MAX_DEPTH = 4
_NEEDS = (
    *("depends on", "runs on", "mounts", "uses", "needs", "requires", "calls", "queries"),
    *("talks to", "connects to", "reads from", "writes to"),
)


def _held(state: Cognition, tag: Hashable) -> list[Belief]:
    latest = state.beliefs.latest(tag, _MAX_SEARCHED)
    return [each for each in latest if each.support and each.status != "rejected"]


def owners(state: Cognition, question: Question) -> list[Belief]:
    # "The billing team owns invoices" does not say who owns billing.
    named = "|".join(re.escape(bare(each)) for each in question.names)
    pattern = re.compile(rf"(?<![\w-])(?:{named})(?![\w-]| team)", re.IGNORECASE)
    found = [
        each
        for each in (_held(state, "ownership") if named else ())
        if pattern.search(each.proposition)
    ]
    return sorted(found, key=lambda each: (each.trust == "low", -each.score))


def bearing_on(topic: Topic, recalled: Sequence[Recollection]) -> list[Recollection]:
    """Who owns a thing says nothing of what it needs, nor the other way round."""
    on_owners = [each for each in recalled if OWNERSHIP.search(each.excerpt)]
    others = [each for each in recalled if each not in on_owners]
    if topic != "owner":
        return others
    return on_owners or [e for e in others if not any(verb in e.excerpt for verb in _NEEDS)]


def reached(state: Cognition, question: Question) -> list[Belief]:
    """The edges that lead to the subject, or from it, nearest first."""
    tagged = (each for verb in _NEEDS for each in _held(state, ("word", verb.split()[0])))
    edges = {each.id: each for each in tagged if each.claim.predicate in _NEEDS}
    names, found = set(map(bare, question.names)), list[Belief]()
    for _ in range(_MAX_DEPTH):
        further = set[str]()
        for each in list(edges.values()):
            ends = bare(each.claim.subject), bare(each.claim.value)
            near, far = ends[::-1] if question.topic == "impact" else ends
            if near in names:
                found.append(edges.pop(each.id))
                further.add(far)
        names = further
    return found
