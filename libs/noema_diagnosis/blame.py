"""Moves blame from the subjects that suffer to the dependencies that explain them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from noema_core.base.grouping import grouped
from noema_diagnosis import wording
from noema_diagnosis.changes import Suspect, find_suspect
from noema_diagnosis.evidence import Evidence
from noema_diagnosis.findings import NOTABLE, STRONG, Finding, Role, combine
from noema_diagnosis.graph import Graph
from noema_diagnosis.metrics.survey import Survey

# The share of a finding that a subject keeps when a dependency explains it in full.
_KEPT = 0.2
# A dependency explains a finding in full if its trouble is at least this share as strong.
_ENOUGH = 0.75
# The share of its dependants' trouble that the subject at the bottom gains.
_INHERITED = 0.5
# The score of a change that no trouble of the subject's own followed.
_QUIET_CHANGE = 2.0
# The least score of the most connected subject, when the alert gives no subject to start from.
_PRIOR = 1.0


@dataclass(slots=True)
class Candidate:
    """A subject, what is wrong with it, and how much of that is its own doing."""

    subject: str
    # The strongest of each kind and role, strongest first.
    findings: list[Finding] = field(default_factory=list)
    suspect: Suspect | None = None
    # The strength of what its callers would notice, and of the part that is an outage.
    trouble: float = 0
    outage: float = 0
    # The same, for the worst of its dependencies.
    trouble_below: float = 0
    outage_below: float = 0
    # The symptoms of the dependants that it explains, combined.
    above: float = 0
    score: float = 0

    def unexplained(self, finding: Finding) -> float:
        if finding.role in (Role.RESOURCE, Role.FAULT):
            return finding.strength
        below = self.outage_below if finding.role is Role.OUTAGE else self.trouble_below
        explained = min(below / (_ENOUGH * min(finding.strength, STRONG)), 1) ** 2
        return finding.strength * (1 - (1 - _KEPT) * explained)

    def strength(self, *roles: Role) -> float:
        return combine(each.strength for each in self.findings if each.role in roles)

    def own(self, *roles: Role) -> float:
        return combine(self.unexplained(each) for each in self.findings if each.role in roles)

    def passed_down(self) -> float:
        """The symptoms here and above that its own resources and faults do not account for."""
        symptoms = combine((self.strength(Role.SYMPTOM, Role.OUTAGE), self.above))
        return max(symptoms - self.strength(Role.RESOURCE, Role.FAULT), 0)


def assign_blame(
    evidence: Evidence, graph: Graph, survey: Survey, findings: Iterable[Finding]
) -> dict[str, Candidate]:
    candidates = _gather(evidence, graph, survey, _pass_on_outbound(findings, graph))
    # Trouble passes through a subject that was not read, and stops at one that looks healthy.
    passable = {
        subject
        for subject, each in candidates.items()
        if each.trouble or subject not in survey.with_symptoms
    }
    components = graph.components(passable)
    for component in components:
        _look_down(component, candidates, graph)
    for component in reversed(components):
        _look_up(component, candidates, graph)
    for candidate in candidates.values():
        callers = (candidates[caller] for caller in graph.callers[candidate.subject])
        unexplained = max((each.own(Role.SYMPTOM) for each in callers), default=0)
        candidate.score = _score(candidate, unexplained)
    _discount_quiet(candidates, survey.requests)
    if start := evidence.alert.subject:
        linked = graph.reach(start, passable.__contains__)
        for subject in graph.reach(start) - linked:
            candidates[subject].score /= 2
        if graph.callers[start] or graph.callees[start]:
            return {subject: candidates[subject] for subject in graph.reach(start)}
    else:
        _apply_prior(candidates, graph)
    return candidates


def _discount_quiet(candidates: dict[str, Candidate], requests: dict[str, float]) -> None:
    """Of two subjects with like symptoms, the one that serves far fewer requests explains less."""
    symptoms = {name: candidates[name].own(Role.SYMPTOM) for name in requests.keys() & candidates}
    order = sorted(symptoms, key=symptoms.__getitem__, reverse=True)
    busiest, rivals = 0.0, 0
    for name in filter(symptoms.__getitem__, order):
        while rivals < len(order) and symptoms[order[rivals]] >= symptoms[name] / 2:
            busiest, rivals = max(busiest, requests[order[rivals]]), rivals + 1
        candidate = candidates[name]
        has_reason = candidate.strength(Role.RESOURCE, Role.FAULT, Role.OUTAGE) >= NOTABLE
        if not has_reason and not candidate.suspect:
            candidate.score *= max((requests[name] / busiest) ** 0.25, 0.5)


def _apply_prior(candidates: dict[str, Candidate], graph: Graph) -> None:
    """Orders what the evidence does not: a subject with more calls has more ways to fail."""
    degrees = {each: len(graph.callers[each]) + len(graph.callees[each]) for each in candidates}
    most = max(degrees.values(), default=0)
    for subject, degree in degrees.items():
        candidate = candidates[subject]
        if degree > most / 2 and candidate.score < (prior := _PRIOR * degree / most):
            candidate.score = prior
            sentence = f"It is only a place to start: {degree} of the known calls involve it."
            candidate.findings.append(
                Finding(subject, "unknown", Role.HINT, prior, sentence, 0, False)
            )


def _pass_on_outbound(findings: Iterable[Finding], graph: Graph) -> list[Finding]:
    """Slow calls point at a dependency, and most at one whose other callers see the same."""
    kept, worst = [], dict[str, Finding]()
    for each in sorted(findings, key=lambda each: (each.strength, each.sentence)):
        if each.role is Role.OUTBOUND:
            worst[each.subject] = each
        kept.append(each)
    for callee in {callee for caller in worst for callee in graph.callees[caller]}:
        callers = graph.callers[callee]
        seen = [worst[caller] for caller in callers if caller in worst]
        names = wording.names(each.subject for each in seen)
        sentence = f"Calls out got worse in {len(seen)} of its {len(callers)} callers: {names}."
        strength = (
            min(2 * combine(each.strength for each in seen), STRONG) * len(seen) / len(callers)
        )
        onset = min(each.onset for each in seen)
        kept.append(Finding(callee, "network", Role.HINT, strength, sentence, onset, False))
    return kept


def _gather(
    evidence: Evidence, graph: Graph, survey: Survey, findings: Iterable[Finding]
) -> dict[str, Candidate]:
    strongest: defaultdict[str, dict[object, Finding]] = defaultdict(dict)
    for each in sorted(findings, key=lambda each: (-each.strength, each.onset, each.sentence)):
        if each.strength > 0:
            strongest[each.subject].setdefault((each.kind, each.role, each.observed), each)
    changes = grouped(evidence.changes, lambda change: change.subject)
    subjects = {
        *strongest,
        *changes,
        *graph.callers,
        *graph.callees,
        *filter(None, [evidence.alert.subject]),
    }
    candidates = {each: Candidate(each, list(strongest[each].values())) for each in subjects}
    for inferred in _infer_outages(candidates, graph, survey):
        candidates[inferred.subject].findings.append(inferred)
    for subject, candidate in candidates.items():
        candidate.suspect = find_suspect(changes.get(subject, ()), candidate.findings, evidence.at)
        noticed = candidate.strength(Role.SYMPTOM, Role.OUTAGE, Role.FAULT)
        # If its errors and latency were read, they show whether a busy resource hurts callers.
        resource = candidate.strength(Role.RESOURCE) / (2 if subject in survey.with_symptoms else 1)
        candidate.trouble = combine((noticed, resource))
        candidate.outage = candidate.strength(Role.OUTAGE, Role.FAULT)
    return candidates


def _infer_outages(candidates: dict[str, Candidate], graph: Graph, survey: Survey) -> list[Finding]:
    """Suspects a subject that was not read, such as a node, if all that depend on it are down."""
    down = {name for name, each in candidates.items() if each.strength(Role.OUTAGE) >= STRONG}
    findings = []
    for subject, candidate in candidates.items():
        callers = graph.callers[subject]
        is_unread = not candidate.findings and subject not in survey.last_seen
        if is_unread and len(callers) > 1 and callers <= down:
            sentence = (
                f"It was not read, but all that depend on it are down: {wording.names(callers)}."
            )
            onset = min(each.onset for caller in callers for each in candidates[caller].findings)
            findings.append(Finding(subject, "down", Role.OUTAGE, STRONG, sentence, onset, False))
    return findings


def _look_down(component: set[str], candidates: dict[str, Candidate], graph: Graph) -> None:
    """In a cycle nobody is deepest, so symptoms there explain nothing. An outage still does."""
    members = [candidates[subject] for subject in component]
    callees = {callee for subject in component for callee in graph.callees[subject]} - component
    below = [candidates[callee] for callee in callees]
    trouble = max((max(each.trouble, each.trouble_below) for each in below), default=0)
    outage = max((max(each.outage, each.outage_below) for each in below), default=0)
    within = max(member.outage for member in members)
    for member in members:
        # Its calls out may be failing because of its own release.
        looks_below = graph.callees[member.subject] and not member.suspect
        outbound = member.strength(Role.OUTBOUND) if looks_below else 0
        member.trouble_below = max(trouble, outbound, within if member.outage < within else 0)
        member.outage_below = outage


def _look_up(component: set[str], candidates: dict[str, Candidate], graph: Graph) -> None:
    callers = {caller for subject in component for caller in graph.callers[subject]} - component
    above = combine(candidates[caller].passed_down() for caller in callers)
    for subject in component:
        candidates[subject].above = above


def _score(candidate: Candidate, unexplained_above: float) -> float:
    own = candidate.own(Role.SYMPTOM, Role.OUTAGE, Role.FAULT, Role.RESOURCE)
    score = combine((own, candidate.own(Role.HINT) / 2, candidate.strength(Role.OUTBOUND) / 8))
    # Its dependants' trouble at most doubles its own.
    score += min(_INHERITED * candidate.above, own, candidate.trouble)
    if suspect := candidate.suspect:
        followed = candidate.own(Role.SYMPTOM, Role.OUTAGE, Role.FAULT)
        # A release can break its callers and look well itself, by giving wrong answers.
        quiet = max(_QUIET_CHANGE, _ENOUGH * unexplained_above)
        score += suspect.closeness * max(followed + min(followed, NOTABLE), quiet)
    return score
