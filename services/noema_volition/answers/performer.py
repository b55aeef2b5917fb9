"""Reads what has left memory, and has each question answered."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from noema_core.decider.records import R
from noema_core.decider.rules import Effect
from noema_core.events.questions import Question, RecordsFound, Topic
from noema_core.runtime.loop import Loop
from noema_core.runtime.store import Selection
from noema_volition.answers import past, present, runbooks, standing
from noema_volition.answers.sheet import MAX_READ, Past, Sheet
from noema_volition.answers.troubles import Trouble
from noema_volition.decider.incidents.questions import Answering
from noema_volition.decider.records.incidents import Incident, ReportedChange
from noema_volition.decider.records.outages import Outage

_ANSWERS: dict[Topic, Callable[[Sheet], None]] = {
    "status": present.status,
    "subject": present.subject,
    "cause": present.cause,
    "waiting": present.waiting,
    "assignee": present.assignee,
    "history": past.history,
    "changes": past.changes,
    "actions": past.attempts,
    "approver": past.attempts,
    "failure": past.attempts,
    "helped": past.helped,
    "silences": standing.silences,
    "commitments": standing.commitments,
    "fix": runbooks.fix,
}
_ABOUT_THE_PRESENT = ("status", "waiting", "assignee", "silences", "commitments", "fix")
_MAX_OUTAGES = 50
# A row's time may differ from its record's by the wall clock's lag, or by a late report.
_MARGIN = timedelta(days=1)


async def answer(loop: Loop[Any], effect: Effect) -> RecordsFound:
    job: Answering = effect.job
    answers, sources = [], list[str]()
    for question in job.asked.questions:
        ended = await _past(loop, job.mind, question)
        state, steps = loop.model.states[job.mind], loop.global_state.clock_steps
        sheet = Sheet(state, ended, question, loop.clock(), steps)
        if write := _ANSWERS.get(question.topic):
            write(sheet)
        answers.append(tuple(sheet.lines))
        sources += sheet.sources
    return RecordsFound(
        observation_id=job.asked.id, answers=tuple(answers), sources=tuple(dict.fromkeys(sources))
    )


async def _past(loop: Loop[Any], mind: str, question: Question) -> Past:
    if question.topic in _ABOUT_THE_PRESENT or question.topic not in _ANSWERS:
        return Past()

    async def read(model: type[R], *selections: Selection) -> list[R]:
        rows = {row.id: row for each in selections for row in await loop.model.select(each)}
        newest = sorted(rows.values(), key=lambda row: -row.seq)
        return [model.model_validate_json(row.body) for row in newest if not row.live]

    until = question.until and question.until + _MARGIN
    latest = Selection("incident", [mind], until=until, limit=MAX_READ, order="newest")
    # A storm must not push what is asked about out of the latest.
    named = (replace(latest, fields={("subject",): name}) for name in question.names)
    incidents = await read(Incident, latest, replace(latest, ids=question.about), *named)
    asked = question.narrow(incidents, lambda each: Trouble.of(each).keys)
    ids = [each.outage_id for each in asked[:_MAX_OUTAGES] if each.outage_id]
    outages = await read(Outage, Selection("outage", [mind], ids))
    latest = replace(latest, kind="reported_change")
    named = (replace(latest, members={("subjects",): name}) for name in question.names)
    changes = await read(ReportedChange, latest, *named)
    return Past(incidents, {each.id: each for each in outages}, changes)
