"""What the mind has been told to ignore, to leave alone, or to do."""

from noema_core.base.english import counted
from noema_core.domain.authority.matching import glob_matches, target_matches
from noema_core.domain.definition.commitments import Pattern, Responsibility
from noema_core.domain.definition.terms_wording import in_words
from noema_volition.answers.sheet import Sheet, cite, quoted
from noema_volition.answers.troubles import headline, troubles
from noema_volition.decider.records.alarms import Silence
from noema_volition.decider.records.commitments import Commitment

_MAX_COMMITMENTS = 12


def _alerts_in(pattern: Pattern) -> str:
    name = pattern.predicate.removeprefix("alert:")
    labels = "".join(f", {label}={value}" for label, value in pattern.labels.items())
    where = "any subject" if pattern.subject == "*" else pattern.subject
    return f"{'any alert' if name == '*' else name} on {where}{labels}"


def silences(sheet: Sheet) -> None:
    def say(silence: Silence) -> None:
        text = (
            f"{silence.by} silenced {_alerts_in(silence.match)} until {sheet.time(silence.until)}"
        )
        text += f": {quoted(silence.reason)}." if silence.reason else "."
        sheet.say(
            f"{text} It has hidden {counted(silence.count, 'alert')}.", cite("silence", silence.id)
        )

    names = sheet.question.names
    alarms = [each for each in troubles(sheet) if each.alarm and each.alarm.silenced]
    covering = {each.alarm.silenced_by for each in alarms if each.alarm}
    found = [
        each
        for each in sheet.state.silences
        if not names
        or each.id in covering
        or any(glob_matches(each.match.subject, n) for n in names)
    ]
    sheet.listing(found, say, "silence")
    elsewhere = [each for each in alarms if each.alarm and each.alarm.condition.silenced]
    sheet.listing(
        elsewhere, lambda each: headline(sheet, each, "The silence is Alertmanager's"), "alert"
    )
    if not (found or elsewhere):
        sheet.say(f"Nothing is silenced{sheet.scope}.")


def commitments(sheet: Sheet) -> None:
    def say(held: Commitment) -> None:
        sheet.say(_in_words(sheet, held), cite("commitment", held.id), sources=[held.given_id])

    names = sheet.question.names
    found = [
        each
        for each in sheet.state.commitments
        if not names or any(target_matches(glob, n) for glob in _targets(each) for n in names)
    ]
    found.sort(key=lambda each: (each.polarity != "refrain", each.kind != "promise"))
    if not any(each.polarity == "refrain" for each in found):
        sheet.say(f"I have no hold{sheet.scope}{'' if found else ', and no other commitment'}.")
    sheet.listing(found, say, "commitment", _MAX_COMMITMENTS)


def _targets(held: Commitment) -> tuple[str, ...]:
    if isinstance(held.terms, Responsibility):
        return (held.terms.when.subject,)
    return held.terms.match.targets or (held.terms.subject or "*",)


def _in_words(sheet: Sheet, held: Commitment) -> str:
    terms = held.terms
    what = f"{quoted(held.name)}: {in_words(terms)}"
    if isinstance(terms, Responsibility):
        return f"Responsibility {what}."
    due = f", due at {sheet.wall_time(terms.due_at)}" if terms.due_at else ""
    until = f", until {sheet.wall_time(terms.expires_at)}" if terms.expires_at else ""
    if terms.polarity == "do":
        return f"Commitment {what}{due}{until}."
    return f"Hold {what}{until or ', with no end'}.{' It does not bind now.' * held.lifted}"
