"""Quotes the section of an alert's runbook that a question asks for."""

import re

from noema_core.domain.runbook_sections import SectionKind, key_of
from noema_volition.answers.sheet import Sheet, cite, quoted
from noema_volition.answers.troubles import headline, troubles
from noema_volition.decider.analysis.documents import section_for
from noema_volition.decider.records.questions import RunbookPart

_MAX_QUOTED_LINES = 16
_MAX_NAME_WORDS = 8
_ASKS_FOR: dict[SectionKind, str] = {
    "meaning": r"\bmean",
    "impact": r"\bimpact",
    "diagnosis": r"\b(?:diagnos|troubleshoot|debug|investigat|check|triage)",
}


def fix(sheet: Sheet) -> None:
    sentence = sheet.question.sentence.lower()
    kind: SectionKind = next(
        (k for k, words in _ASKS_FOR.items() if re.search(words, sentence)), "mitigation"
    )
    # "Kube pod crash looping" is KubePodCrashLooping. The longest run of words comes first.
    words = sentence.split()
    runs = (
        " ".join(words[start : start + length])
        for length in range(_MAX_NAME_WORDS, 0, -1)
        for start in range(len(words) - length + 1)
    )
    found = troubles(sheet)[:1]
    # A document headed "How do I fix" must not answer for every alert.
    rare = {*sheet.question.hints, *sheet.question.names}
    named = (each for each in runs if not rare.isdisjoint(re.findall(r"[\w-]+", each)))
    for name in (*named, *sheet.question.names, *(a.name for each in found for a in each.alerts)):
        if parts := section_for(sheet.state, key_of(name), kind):
            _quote(sheet, parts)
            return
    for trouble in found:
        headline(sheet, trouble)
        for url in dict.fromkeys(each.runbook_url for each in trouble.alerts if each.runbook_url):
            sheet.say(f"Its runbook: {url}", *trouble.cites[:1], sources=trouble.sources)
    if found or not sheet.question.hints:
        sheet.say(f"I was given no document with a runbook{sheet.scope or ' for that'}.")


def _quote(sheet: Sheet, parts: list[RunbookPart]) -> None:
    first = parts[0]
    opening = f"From {quoted(first.title)}, under {quoted(first.heading)}, at low trust:"
    sheet.say(opening, cite("observation", first.observation_id))
    lines = [(each, line) for each in parts for line in each.text.splitlines()]
    sheet.listing(
        lines,
        lambda each: sheet.say(f"> {each[1]}", cite("observation", each[0].observation_id)),
        "line",
        _MAX_QUOTED_LINES,
    )
