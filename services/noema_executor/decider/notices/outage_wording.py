"""The text of an outage's page, which leads with the cause, and of its all-clear."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from noema_core.base.clock_steps import ClockSteps
from noema_core.domain.alerts.facts import MAX_LINES, Facts, listed, roughly
from noema_core.domain.alerts.outage_facts import OutageFacts, OutageMember
from noema_core.domain.alerts.severity import rank_of
from noema_core.events.notices import NoticeItem
from noema_executor.decider.notice_records import KnownOutage, PendingNotice
from noema_executor.decider.notices.wording import (
    Line,
    changes_of,
    clip,
    diagnosis_lines,
    fitted,
    named,
    unknown_cause,
)

# How many incidents a page gives in full, with the reason why each needs a person, and by name.
MAX_IN_FULL, MAX_REASONS, _MAX_NAMED = 3, 5, 12
_MAX_ALERTS_EACH = 2
_MAX_TRIED = 20


def page_text(
    facts: OutageFacts,
    opening: str,
    reasons: Sequence[NoticeItem],
    incidents: Sequence[Facts],
    now: datetime,
    steps: ClockSteps,
) -> str:
    """`incidents` are those that this route is told of, in the order in which to give them."""
    members = {each.incident_id: _member(each) for each in incidents}
    members |= {each.incident_id: each for each in facts.members}
    since = min([facts.since, *(alert.since for each in incidents for alert in each.alerts)])
    since = _began(facts) or since
    headline = outage_headline(
        facts, list(members.values()), f"{steps.to_wall(since):%Y-%m-%d %H:%M}"
    )
    in_full = _in_full(facts, incidents)
    changes = changes_of(facts, (change for each in in_full for change in each.changes))
    lines = [
        *listed("Evidence", _evidence(facts)),
        *_model_lines(facts, incidents),
        *listed("Changed", changes),
        *diagnosis_lines(facts),
        ("Firing", _firing(facts, list(members.values()))),
        *(line for each in _once_each(in_full) for line in _own_lines(each, now, steps)),
    ]
    said = (clip(line, 400) for each in reasons for line in each.text.split("\n"))
    return fitted("\n".join([f"{opening}{headline}", *list(dict.fromkeys(said))[:8]]), lines)


def _evidence(facts: OutageFacts) -> tuple[str, ...]:
    """The map's first sentence says who depends on the cause, as the headline has."""
    cause = facts.cause
    return cause.evidence[cause.basis == "map" :] if cause else ()


def _model_lines(facts: OutageFacts, incidents: Sequence[Facts]) -> list[Line]:
    # The page derives only from these, so a redaction would miss the words of any other.
    said = [e.model_conclusion.line for e in incidents[:MAX_IN_FULL] if e.model_conclusion]
    return [] if facts.cause and facts.cause.conclusive else said[:1]


def _began(facts: OutageFacts) -> datetime | None:
    """When the cause's trouble began, if a dependency of it had an older alert."""
    subject = facts.cause and facts.cause.subject
    own = [each for each in facts.members if each.subject == subject or each.depends_on_cause]
    if not any(each.subject == subject for each in own) or len(own) == len(facts.members):
        return None
    return min((each.alert.since for each in own if each.alert), default=None)


def _member(facts: Facts) -> OutageMember:
    return OutageMember(
        incident_id=facts.incident_id,
        subject=facts.subject,
        alert_names=tuple(dict.fromkeys(each.name for each in facts.alerts)),
        severity=facts.severity,
    )


def _are(subjects: Sequence[str], one: str = "is", several: str = "are") -> str:
    return f"{named(subjects)} {one if len(subjects) == 1 else several}"


def _subjects(members: Iterable[OutageMember]) -> list[str]:
    return list(dict.fromkeys(each.subject for each in members))


def outage_headline(facts: OutageFacts, members: list[OutageMember], since: str) -> str:
    cause, count = facts.cause, _count(facts, members)
    in_all = f" {count} incidents in all." * (count > _MAX_NAMED or count > len(members))
    if cause is None:
        trouble = f"{_are(_subjects(members))} in trouble, since {since} UTC."
        return f"{trouble}{in_all} The cause is {unknown_cause(facts)}."
    others = [each for each in members if each.subject != cause.subject]
    likely = "Likely cause: " * (not cause.is_firm)
    sentences = [f"{likely}{clip(cause.finding)}, since {since} UTC."]
    if dependants := _subjects(each for each in others if each.depends_on_cause):
        depend = _are(dependants, "depends on it and is", "depend on it and are")
        sentences.append(f"{depend} failing too.")
    if rest := _subjects(each for each in others if not each.depends_on_cause):
        sentences.append(f"{_are(rest)} in trouble too.")
    return " ".join(sentences) + in_all


def _count(facts: OutageFacts, members: list[OutageMember]) -> int:
    return max(len(members), len(facts.members) + sum(facts.more.values()))


def _by_alert(members: Iterable[OutageMember]) -> Counter[str]:
    return Counter(name for each in members for name in each.alert_names[:1])


def _tally(counts: Counter[str]) -> str:
    return named([f"{count} {clip(name, 60)}" for name, count in counts.most_common()])


def _firing(facts: OutageFacts, members: list[OutageMember]) -> str:
    """Names each incident or counts it. The count comes first, where no cut can reach it."""
    shown = members[:_MAX_NAMED]
    names = "; ".join(
        f"{clip(each.subject, 60)} ({clip(', '.join(about), 80)})" if about else each.subject
        for each in shown
        for about in [[*each.alert_names, *filter(None, [each.severity])]]
    )
    if (count := _count(facts, members)) == len(shown):
        return names
    everything = (_by_alert(facts.members) + Counter(facts.more)) | _by_alert(members)
    return f"{count} incidents ({_tally(everything)}), among them {names}"


def _in_full(facts: OutageFacts, incidents: Sequence[Facts]) -> list[Facts]:
    """This route's first few, and the cause and the most severe even if no person is needed."""
    own = list(incidents[:MAX_IN_FULL])
    told = {each.incident_id for each in incidents}
    cause, worst = facts.cause and facts.cause.subject, max(rank_of(e.severity) for e in own)
    others = [
        Facts(
            incident_id=each.incident_id,
            subject=each.subject,
            alerts=(each.alert,),
            history=each.history,
        )
        for each in facts.members[:MAX_IN_FULL]
        if each.alert and each.incident_id not in told
        if each.subject == cause or rank_of(each.severity) > worst
    ]
    return sorted([*own, *others], key=lambda each: each.subject != cause)


def _once_each(incidents: Iterable[Facts]) -> Iterator[Facts]:
    """Incidents on one subject may have made the same reading, or share a write."""
    said = set[str]()
    for facts in incidents:
        yield facts.but(
            tried=tuple(each for each in facts.tried if each not in said),
            found=tuple(each for each in facts.found if each not in said),
        )
        said.update(facts.tried[:MAX_LINES], facts.found[:MAX_LINES])


def _own_lines(facts: Facts, now: datetime, steps: ClockSteps) -> Iterator[Line]:
    alerts = facts.alerts[:_MAX_ALERTS_EACH]
    more = facts.more_alerts + len(facts.alerts) - len(alerts)
    own = facts.but(alerts=alerts, more_alerts=more, changes=(), cause=None, model_conclusion=None)
    return own.lines(now, steps)


def all_clear(
    outage: KnownOutage, item: NoticeItem, endings: list[PendingNotice], at: datetime
) -> tuple[NoticeItem, tuple[str, ...]]:
    """Writes the all-clear into the item. Also returns the events that its text derives from."""
    ended = [(each, each.item.facts) for each in endings if each.item.facts]
    cause = outage.facts.cause
    since = min([outage.facts.since, *(a.since for _, facts in ended for a in facts.alerts)])
    headline = f"The outage has ended, after {roughly(at - since)}."
    if firing := _subjects(_member(facts) for each, facts in ended if each.fires_on):
        headline = f"{_are(firing)} still in trouble, but this outage has ended."
    if cause:
        headline += f" Its {'likely ' * (not cause.is_firm)}cause was {clip(cause.subject)}."
    if outage.split_off:
        headline += f" Split off from it, and not covered by this: {named(outage.split_off)}."
    by_reason = defaultdict[str, dict[str, None]](dict)
    for each, facts in ended:
        by_reason[each.reason][facts.subject] = None
    reasons = (f"{named(list(names), _MAX_NAMED)}: {why}" for why, names in by_reason.items())
    acted = [(each, facts) for each, facts in ended if facts.tried][:_MAX_TRIED]
    tried = tuple(action for _, facts in acted for action in facts.tried)[:_MAX_TRIED]
    lines = [
        *listed("Ended for", reasons),
        *listed("Alerts", [_tally(_by_alert(_member(facts) for _, facts in ended))]),
        *listed("Tried", tried),
    ]
    item = item.but(
        text=fitted(headline, lines),
        facts=item.facts and item.facts.but(tried=tried),
        outage=outage.facts,
    )
    return item, tuple(filter(None, [outage.assessed_in, *(each.source_id for each, _ in acted)]))
