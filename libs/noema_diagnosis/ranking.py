"""Ranks the subjects that may have caused an incident."""

from noema_core.domain.diagnosis import CauseKind, RankedCause, Ranking, Resource
from noema_diagnosis import wording
from noema_diagnosis.blame import Candidate, assign_blame
from noema_diagnosis.evidence import Evidence
from noema_diagnosis.findings import NOTABLE, STRONG, Finding, Role
from noema_diagnosis.graph import Graph
from noema_diagnosis.logs.errors import find_new_errors
from noema_diagnosis.metrics.names import read_name
from noema_diagnosis.metrics.survey import Survey, survey_series
from noema_diagnosis.reports import weigh_alerts, weigh_conditions

MAX_CAUSES = 10
# A conclusive cause is notable, and leads the next by this much.
_CONCLUSIVE_LEAD = 1.75
# Stronger than a single restart.
_SURE_OUTAGE = 5
_MAX_FINDINGS_SHOWN = 3


def rank(evidence: Evidence) -> Ranking:
    """The same evidence gives the same answer, in any order and in any units."""
    measured_calls = [(each.caller, each.subject) for each in evidence.series if each.caller]
    graph = Graph([*evidence.calls, *measured_calls])
    survey = survey_series(evidence)
    findings = [
        *survey.findings,
        *weigh_conditions(evidence, survey),
        *weigh_alerts(evidence, survey),
    ]
    without_logs = _diagnose(evidence, graph, survey, findings)
    from_logs = find_new_errors(evidence)
    found = _diagnose(evidence, graph, survey, findings + from_logs) if from_logs else without_logs
    if not without_logs.conclusive:
        return found
    # Anyone can get words into a log, so they neither unseat this cause nor change its kind.
    trusted = without_logs.causes[0]
    others = {each.subject: each for each in found.causes}
    sentences = others.pop(trusted.subject, trusted).evidence
    rest = (each.but(score=min(each.score, trusted.score)) for each in others.values())
    causes = (trusted.but(evidence=sentences), *rest)[:MAX_CAUSES]
    return without_logs.but(causes=causes, trusted_cause=trusted.subject)


def _diagnose(evidence: Evidence, graph: Graph, survey: Survey, findings: list[Finding]) -> Ranking:
    candidates = assign_blame(evidence, graph, survey, findings)
    for each in candidates.values():
        each.score = round(each.score, 3)
    scored = (each for each in candidates.values() if each.score)

    def place(each: Candidate) -> tuple[float, int, int, str]:
        """Among equals, the one that lies deeper in the map comes first."""
        name = each.subject
        return -each.score, len(graph.callees[name]), -len(graph.callers[name]), name

    ranked = sorted(scored, key=place)[:MAX_CAUSES]
    doubt = _doubt(ranked, candidates, evidence, graph, survey)
    return Ranking(
        conclusive=not doubt,
        summary=doubt or f"The cause is {ranked[0].subject}.",
        causes=tuple(
            _as_cause(each, candidates, graph, survey).but(
                resource=_resource(each.subject, findings)
            )
            for each in ranked
        ),
        unread=tuple(sorted(set(evidence.unread))),
    )


def _doubt(
    ranked: list[Candidate],
    candidates: dict[str, Candidate],
    evidence: Evidence,
    graph: Graph,
    survey: Survey,
) -> str | None:
    """Why the first candidate is not conclusive, or None if it is."""
    if not ranked or ranked[0].score < NOTABLE:
        return "Nothing stands out."
    first, alerting = ranked[0], evidence.alert.subject
    observed = [each for each in first.findings if each.observed and each.role is not Role.HINT]
    if (
        first.subject == alerting
        and not first.suspect
        and not any(each.observed for each in first.findings)
    ):
        return "Nothing stands out but the alert itself."
    # Among many subjects some such series always moves, and here no alert says where to look.
    is_vague = not alerting and all(
        each.kind in ("latency", "unknown") or each.strength < NOTABLE for each in observed
    )
    lead = _CONCLUSIVE_LEAD * (2 if is_vague else 1)
    if rivals := [each.subject for each in ranked[1:] if each.score + lead > first.score]:
        return f"No single cause stands out: {first.subject} is close to {wording.names(rivals)}."
    likeliest = f"{first.subject} is the likeliest cause, but"
    if not observed and not _is_reported_down(first, evidence):
        return f"{likeliest} nothing that was read confirms it."
    # An outage is believed even before its dependants' series show it.
    is_judged = first.outage < _SURE_OUTAGE and alerting in survey.with_symptoms
    if alerting and is_judged and _looks_normal(candidates[alerting], evidence):
        return f"{likeliest} {alerting} itself looks normal."
    has_reason = first.outage or _blames_change(first) or first.strength(Role.RESOURCE) >= NOTABLE
    if not first.trouble or has_reason:
        return None
    if not first.above and (unseen := _unseen_dependencies(first, graph, survey)):
        return f"{likeliest} nothing recent was read of {wording.names(unseen)}."
    # That a dependency runs does not clear it, if the reads that could have blamed it failed.
    unmeasured = graph.callees[first.subject] - survey.with_symptoms
    if evidence.unread and unmeasured:
        return f"{likeliest} the errors and latency of {wording.names(unmeasured)} were not read."
    return None


def _looks_normal(alerting: Candidate, evidence: Evidence) -> bool:
    """Its memory, its CPU or one restart does not bear out an alert about its errors or latency."""
    if read_name(evidence.alert.metric or "").meaning.kind in ("errors", "latency"):
        symptoms = alerting.strength(Role.SYMPTOM, Role.FAULT, Role.OUTBOUND)
        return not symptoms and alerting.outage < _SURE_OUTAGE
    return not alerting.trouble


def _is_reported_down(candidate: Candidate, evidence: Evidence) -> bool:
    """An alert says that it is down, and its dependants are failing."""
    is_alerting = any(each.subject == candidate.subject for each in evidence.alerts)
    return bool(is_alerting and candidate.outage and candidate.above)


def _unseen_dependencies(candidate: Candidate, graph: Graph, survey: Survey) -> list[str]:
    """Those with no sample since its trouble began. They may have failed, and not shown it yet."""
    onset = candidate.findings[0].onset
    callees = graph.callees[candidate.subject]
    return [each for each in callees if survey.last_seen.get(each, onset - 1) < onset]


def _blames_change(candidate: Candidate) -> bool:
    """Trouble followed the change, and no dependency explains that trouble."""
    return candidate.suspect is not None and any(
        candidate.unexplained(each) > each.strength / 2
        for each in candidate.findings
        if each.role not in (Role.HINT, Role.RESOURCE)
    )


def _kind(candidate: Candidate) -> CauseKind:
    """Prefers what says why (a change, a full disk) to errors or latency."""
    if _blames_change(candidate) or not candidate.findings:
        return "change"
    is_down = any(e.role is Role.OUTAGE and e.strength > STRONG for e in candidate.findings)
    # That it is down says more than a busy resource does. The evidence gives both.
    roles = (Role.FAULT,) if is_down else (Role.FAULT, Role.RESOURCE)
    least = max(NOTABLE, candidate.findings[0].strength / 3)
    reasons = (each for each in candidate.findings if each.role in roles and each.strength >= least)
    measured = (
        each for each in candidate.findings if each.kind != "logs" and each.strength >= NOTABLE
    )
    return next(reasons, next(measured, candidate.findings[0])).kind


def _resource(subject: str, findings: list[Finding]) -> Resource | None:
    """A full disk or cluster comes first, since no other remedy works while it lasts."""
    own = (each for each in findings if each.subject == subject and each.strength >= NOTABLE)
    short = [each.resource for each in sorted(own, key=lambda e: (-e.strength, e.sentence))]
    lasting = (each for each in short if each in ("disk", "room"))
    return next(lasting, next(filter(None, short), None))


def _as_cause(
    candidate: Candidate, candidates: dict[str, Candidate], graph: Graph, survey: Survey
) -> RankedCause:
    findings, suspect = candidate.findings, candidate.suspect
    telling = [each for each in findings if each.strength >= findings[0].strength / 4]
    from_logs = [each.sentence for each in telling if each.kind == "logs"]
    others = [each.sentence for each in telling if each.kind != "logs"][:_MAX_FINDINGS_SHOWN]
    sentences = [each.sentence for each in telling if each.sentence in (*others, *from_logs)]
    is_blamed = _blames_change(candidate)
    if suspect:
        sentences.insert(0 if is_blamed else len(sentences), suspect.sentence)
    return RankedCause(
        subject=candidate.subject,
        score=candidate.score,
        evidence=(*sentences, *_describe_neighbours(candidate, candidates, graph, survey)),
        kind=_kind(candidate),
        change=suspect.change if suspect and is_blamed else None,
    )


def _describe_neighbours(
    candidate: Candidate, candidates: dict[str, Candidate], graph: Graph, survey: Survey
) -> list[str]:
    def is_failing(subject: str) -> bool:
        return subject in candidates and candidates[subject].trouble >= NOTABLE

    if below := list(filter(is_failing, graph.callees[candidate.subject])):
        verb = "is" if len(below) == 1 else "are"
        return [f"It depends on {wording.names(below)}, which {verb} in trouble too."]
    dependants = graph.dependants(
        candidate.subject, lambda each: is_failing(each) or each not in survey.with_symptoms
    )
    if is_failing(candidate.subject) and (above := list(filter(is_failing, dependants))):
        verbs = "depends on it and is" if len(above) == 1 else "depend on it and are"
        return [f"{wording.names(above)} {verbs} in trouble too."]
    return []
