"""What is wrong now, why, and who is needed or has it."""

import re
from collections import Counter
from functools import partial

from noema_core.base.english import counted, series
from noema_core.domain.alerts.facts import roughly
from noema_core.domain.alerts.severity import CRITICAL, rank_of
from noema_volition.answers.sheet import Sheet, cite, quoted
from noema_volition.answers.troubles import Trouble, current, headline, refreshed, troubles
from noema_volition.decider.analysis.credit import history_of
from noema_volition.decider.analysis.recent_changes import changes_at
from noema_volition.decider.records.outages import Outage

_MAX_IN_FULL = 3
_MAX_OTHERS = 5
_RECENT_S = 6 * 3600
_ONLY_CRITICAL = re.compile(r"\b(?:crit(?:ical)?s?|sev[ -]?[01]s?|p[01]s?)\b", re.IGNORECASE)


def status(sheet: Sheet) -> None:
    found = troubles(sheet)
    if not found:
        _say_none(sheet)
        return
    listed = len(found)
    critical = [each for each in found if rank_of(each.severity) == CRITICAL]
    count = f"{counted(len(found), 'problem')}{sheet.scope}, {len(critical) or 'none'} critical"
    sheet.say(f"{count}:")
    if critical and _ONLY_CRITICAL.search(sheet.question.sentence):
        found = critical
    sizes = Counter(each.incident.outage_id for each in found if each.incident)
    shared = [sheet.state.outages.get(id) for id, size in sizes.items() if size > 1]
    for outage in [each for each in shared if each and each.cause][:_MAX_IN_FULL]:
        # They are named here, since stray warnings may crowd them out of the list.
        own = (e.subject for e in found if e.incident and e.incident.outage_id == outage.id)
        names = series(dict.fromkeys(own), limit=_MAX_OTHERS)
        _cause_of(sheet, outage, f" of the trouble with {names}", evidence=False)
    sheet.listing(found, partial(headline, sheet), "problem")
    _count_others(sheet, listed)


def _say_none(sheet: Sheet) -> None:
    if sheet.scope:
        sheet.say(f"No alert is firing and no incident is open{sheet.scope}.")
    else:
        sheet.say("No alert is firing, and no incident is open.")
    _count_others(sheet, 0)


def _count_others(sheet: Sheet, listed: int) -> None:
    """A word that was taken for a name must not hide the rest."""
    if others := len(current(sheet.state)) - listed:
        sheet.say(f"Open elsewhere: {counted(others, 'problem')}.")


def _foremost(sheet: Sheet) -> list[Trouble]:
    """The current ones, or else the last to have ended."""
    found = troubles(sheet)
    return [each for each in found if not each.is_over] or found[:1]


def subject(sheet: Sheet) -> None:
    found = _foremost(sheet)
    if all(each.is_over for each in found):
        _say_none(sheet)
    if len(found) != 1:
        sheet.listing(found, partial(headline, sheet), "problem")
        return
    trouble = refreshed(sheet, found[0])
    headline(sheet, trouble)
    say = partial(_detail, sheet, trouble)
    for at, alert in enumerate(trouble.alerts[:_MAX_IN_FULL]):
        # The headline has the first alert's summary.
        if words := alert.summary if at else alert.summary and alert.description:
            say(f"{alert.name}: {quoted(words)}")
    _explain(sheet, trouble)
    for attempt in trouble.attempts[-_MAX_IN_FULL:-1]:
        say(f"Tried earlier: {attempt}.")
    if incident := trouble.incident:
        for finding in incident.findings[-_MAX_IN_FULL:]:
            say(f"Found: {finding}")
        if incident.status == "escalated" and incident.reason:
            say(f"It needs a person: {incident.reason}.")
        if history := history_of(sheet.state, incident):
            say(history)


def _detail(sheet: Sheet, trouble: Trouble, text: str) -> None:
    sheet.say(text, *trouble.cites[:1], sources=trouble.sources)


def cause(sheet: Sheet) -> None:
    explained = set[str]()

    def say(trouble: Trouble) -> None:
        trouble = refreshed(sheet, trouble)
        headline(sheet, trouble)
        outage_id = trouble.incident.outage_id if trouble.incident else None
        if outage_id not in explained and not _explain(sheet, trouble):
            sheet.say(f"I have found no cause for {trouble.subject}, and know of no change to it.")
        explained.update(filter(None, [outage_id]))

    if not (found := _foremost(sheet)):
        sheet.say(f"No alert is firing{sheet.scope}, and I have no incident on record.")
    sheet.listing(found, say, "problem", _MAX_IN_FULL)


def _explain(sheet: Sheet, trouble: Trouble) -> bool:
    """Gives the cause and the changes that may be it, and says whether there were any."""
    before, incident = len(sheet.lines), trouble.incident
    id = incident.outage_id if incident else None
    outage = sheet.state.outages.get(id) or sheet.past.outages.get(id or "")
    if outage:
        _cause_of(sheet, outage, "", evidence=True)
        if outage.cause and outage.cause.kind == "change" and outage.cause.evidence:
            return True
    is_settled = outage and outage.cause and outage.cause.conclusive
    if incident and incident.model_conclusion and not is_settled:
        _detail(sheet, trouble, ": ".join(incident.model_conclusion.line))
    changed = f"Recently changed, which {'may be' if len(sheet.lines) == before else 'need not be'}"
    for change in incident.changes if incident else ():
        _detail(sheet, trouble, f"{changed} the cause: {change}.")
    for place in trouble.alarm.places[:1] if trouble.alarm else ():
        for each in changes_at(sheet.state, place)[::-1][:_MAX_IN_FULL]:
            if (trouble.since - each.at).total_seconds() < _RECENT_S and not each.action:
                text = f"{changed} the cause: {each.what.rstrip('.')}, at {sheet.time(each.at)}."
                sheet.say(text, cite("observation", each.source_id), sources=[each.id])
    if outage and not (incident and incident.changes):
        for change in outage.changes[:_MAX_IN_FULL]:
            text = f"{changed} the cause: {change}"
            sheet.say(text, *trouble.cites[:1], sources=_sources(outage))
    return len(sheet.lines) > before


def _sources(outage: Outage) -> list[str | None]:
    return [outage.id, outage.assessed_in, outage.verdict.source_id if outage.verdict else None]


def _cause_of(sheet: Sheet, outage: Outage, whose: str, *, evidence: bool) -> None:
    if found := outage.cause:
        opening = "The cause" if found.is_firm else "The likely cause"
        lines = [f"{opening}{whose}: {found.finding}."]
        lines += [f"Evidence: {each}" for each in found.evidence[:_MAX_IN_FULL]] * evidence
        for line in lines:
            sheet.say(line, cite("outage", outage.id), sources=_sources(outage))


def _holder(sheet: Sheet, trouble: Trouble) -> str | None:
    incident = trouble.incident
    outage = sheet.state.outages.get(incident.outage_id) if incident else None
    return (incident and incident.acknowledged_by) or (outage and outage.acknowledged_by) or None


def waiting(sheet: Sheet) -> None:
    """Policy lists the approvals."""

    def needs_a_person(trouble: Trouble) -> bool:
        if trouble.alarm:
            return trouble.alarm.actionable and not trouble.alarm.unserved
        assert trouble.incident
        asks = any(each.outcome == "awaits approval" for each in trouble.attempts)
        return trouble.incident.status == "escalated" and not asks

    def say(trouble: Trouble) -> None:
        reason = trouble.incident.reason if trouble.incident else "no runbook is handling it"
        headline(sheet, trouble, f"It needs a person: {reason}" if reason else "")

    found = [each for each in troubles(sheet) if needs_a_person(each)]
    found.sort(key=lambda each: bool(_holder(sheet, each)))
    sheet.listing(found, say, "problem", _MAX_OTHERS)
    sheet.listing(
        [] if sheet.scope else list(sheet.state.proposals),
        lambda each: sheet.say(f"I propose: {each.summary}", cite("proposal", each.id)),
        "proposal",
        most=2,
    )


def assignee(sheet: Sheet) -> None:
    def say(trouble: Trouble) -> None:
        about, incident = f"{trouble.what} on {trouble.subject}", trouble.incident
        text = f"Nobody has taken {about}."
        if holder := _holder(sheet, trouble):
            at = incident.acknowledged_at if incident else None
            text = f"{holder} has {about}{f', for {roughly(sheet.now - at)} now' if at else ''}."
        _detail(sheet, trouble, text)

    if not (found := troubles(sheet)):
        sheet.say(f"No incident is open{sheet.scope}, so nobody has one.")
    sheet.listing(found, say, "problem")
