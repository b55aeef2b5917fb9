"""What happened, what changed, and what came of the mind's fixes."""

from collections import Counter
from datetime import timedelta

from noema_core.base.english import counted
from noema_core.domain.alerts.severity import rank_of
from noema_core.events.questions import Keys
from noema_volition.answers.sheet import MAX_READ, Sheet, cite
from noema_volition.answers.troubles import Trouble, condition, headline, troubles
from noema_volition.decider.records.incidents import ReportedChange
from noema_volition.decider.records.intentions import Attempt

# The span of a question that names neither a time nor a subject.
_LATELY = timedelta(hours=24)
_MAX_CHANGES_IN_HISTORY = 4


def _default_to_lately(sheet: Sheet) -> None:
    asked = sheet.question
    if not (asked.since or asked.until or asked.names or asked.about):
        sheet.question = asked.but(since=sheet.steps.to_wall(sheet.now) - _LATELY)


def history(sheet: Sheet) -> None:
    _default_to_lately(sheet)
    asked, to_wall = sheet.question, sheet.steps.to_wall

    def is_within(trouble: Trouble) -> bool:
        ended = (trouble.incident and trouble.incident.closed_at) or sheet.now
        began_in_time = not asked.until or to_wall(trouble.since) < asked.until
        return began_in_time and (not asked.since or asked.since <= to_wall(ended))

    found, changed = list(filter(is_within, troubles(sheet))), _changes(sheet)
    changed = [each for each in changed if asked.covers(to_wall(each.at))]
    times = Counter((each.subject, each.what) for each in found)
    latest = {(each.subject, each.what): each for each in reversed(found)}
    ordered = [latest[key] for key in times]
    ordered.sort(key=lambda each: (each.is_over, -rank_of(each.severity)))
    if found:
        oldest = sheet.past.incidents[MAX_READ - 1 : MAX_READ]
        is_cut = any(is_within(Trouble.of(each)) for each in oldest)
        count = "At least " * is_cut + counted(len(found), "problem")
        still = sum(not each.is_over for each in found)
        sheet.say(f"{count}{sheet.scope}{sheet.span}, {still or 'none'} still open:")
    else:
        sheet.say(f"I have no alert or incident on record{sheet.scope}{sheet.span}.")

    def say(trouble: Trouble) -> None:
        count = times[trouble.subject, trouble.what]
        headline(sheet, trouble, f"It is the latest of {count}" * (count > 1))

    sheet.listing(ordered, say, "problem")
    sheet.listing(changed, lambda each: _change(sheet, each), "change", _MAX_CHANGES_IN_HISTORY)


def _changes(sheet: Sheet) -> list[ReportedChange]:
    """Newest first. Those of a thread or a follow-up are the changes to its subjects."""
    asked = sheet.question
    if asked.about and not asked.names:
        asked = asked.but(names=tuple(each.subject for each in troubles(sheet)), about=())
    found = asked.narrow(sheet.past.changes, lambda each: Keys(each.subjects or each.what.split()))
    return sorted(found, key=lambda each: each.at, reverse=True)


def _change(sheet: Sheet, change: ReportedChange) -> None:
    text = change.what.rstrip(".")
    parts = ("version", change.version), ("by", change.author), ("in", change.environment)
    text += "".join(f", {word} {part}" for word, part in parts if part not in text)
    sheet.say(f"Changed at {sheet.time(change.at)}: {text}.", cite("observation", change.id))


def changes(sheet: Sheet) -> None:
    has_span = sheet.question.since or sheet.question.until
    _default_to_lately(sheet)
    every = _changes(sheet)
    found = [each for each in every if sheet.question.covers(sheet.steps.to_wall(each.at))]
    sheet.listing(found, lambda each: _change(sheet, each), "change")
    if not found:
        sheet.say(f"No change was reported to me{sheet.scope}{sheet.span}.")
        for last in () if has_span else every[:1]:
            _change(sheet, last)


def _attempts(sheet: Sheet) -> list[tuple[Trouble, Attempt]]:
    """Newest first. A later incident repeats the attempts of the one that it took over from."""
    asked, found = sheet.question, dict[str, tuple[Trouble, Attempt]]()
    for trouble in troubles(sheet):
        for each in reversed(trouble.attempts):
            at = sheet.steps.to_wall(each.started_at or trouble.since)
            if asked.asks_about(each.action) and asked.covers(at):
                found.setdefault(each.request_id, (trouble, each))
    return sorted(found.values(), key=lambda it: it[1].started_at or it[0].since, reverse=True)


def attempts(sheet: Sheet) -> None:
    """For those that are no longer among cognition's latest actions."""

    def say(found: tuple[Trouble, Attempt]) -> None:
        trouble, attempt = found
        text = f"{attempt}. It was for {trouble.what} on {trouble.subject}"
        text += f", at {sheet.time(attempt.started_at)}." if attempt.started_at else "."
        verb = "denied" if attempt.outcome == "denied" else "approved"
        text += f" {attempt.decided_by} {verb} it." * bool(attempt.decided_by)
        cites = (cite("step", attempt.request_id), *trouble.cites[:1])
        sheet.say(text, *cites, sources=trouble.sources)

    sheet.listing(_attempts(sheet), say, "action")


def helped(sheet: Sheet) -> None:
    def say(found: tuple[Trouble, Attempt]) -> None:
        trouble, attempt = found
        text = f"{_verdict(attempt)}{attempt.seen and f'; {attempt.seen}'}."
        text += f" {trouble.what} on {trouble.subject}: {condition(sheet, trouble)}."
        cites = (cite("step", attempt.request_id), *trouble.cites[:1])
        sheet.say(text, *cites, sources=trouble.sources)

    found = _attempts(sheet)
    sheet.listing([each for each in found if each[1].ran] or found, say, "action", most=3)


def _verdict(attempt: Attempt) -> str:
    action = attempt.action
    if attempt.outcome == "failed":
        return f"No: {action} failed"
    if attempt.helped is not None:
        return f"Yes: {action} helped" if attempt.helped else f"No: {action} did not help"
    if attempt.ran or attempt.outcome == "started":
        return f"I have no verdict on {action} ({attempt.outcome})"
    return f"{action} has not run ({attempt.outcome})"
