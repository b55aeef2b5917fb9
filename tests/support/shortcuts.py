"""Does again the work that the loop saves itself, and notes where that gives another result."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import orjson

from noema_core.decider.decider import Decider
from noema_core.decider.worklists import Worklist
from noema_core.events.envelope import event_from_json
from noema_core.runtime.loop import Loop
from noema_core.runtime.written import Written


def _held(row):
    return row and (row.seq, row.at, row.record)


@contextmanager
def checked_shortcuts():
    """Yields the name of each shortcut that is taken, and fails on leaving if one was wrong."""
    taken, wrong = [], []
    take, fold, concluded = Written.take, Decider.fold, Loop._alarm_if_concluded
    decide = Decider.decide

    def note(shortcut, found, expected):
        taken.append(shortcut)
        if found != expected:
            wrong.append(f"{shortcut} gave {found}, not {expected}")

    def checked_take(written, *arguments):
        commit = take(written, *arguments)
        for event in commit.events if commit else ():
            note(
                "not decoding", event, event_from_json(orjson.loads(orjson.dumps(event.as_json())))
            )
        return commit

    def checked_fold(decider, state, commit):
        if not (state.proposal and state.proposal.became(commit.events)):
            return fold(decider, state, commit)
        with state.journal.tentative() as trial:
            for event in commit.events:
                decider.evolve(state, replace(event))
        changed = fold(decider, state, commit)
        for (table, id), (_, row) in trial.rows.items():
            note("not folding", _held(table.row(id)), _held(row) if row and row.live else None)
        return changed

    def checked_decide(decider, state, *arguments):
        if not (events := decide(decider, state, *arguments)):
            worklists = [each for each in vars(state).values() if isinstance(each, Worklist)]
            for each in worklists:
                each.add_all()
            if worklists:
                note("not examining", [], decide(decider, state, *arguments))
        return events

    def checked_conclusion(loop, state, reading):
        if alarm := concluded(loop, state, reading):
            now, lag = reading
            events = loop.decider.decide(state, loop.global_state, now, loop.model.position, lag)
            note("not deciding", [], events)
        return alarm

    with (
        patch.object(Written, "take", checked_take),
        patch.object(Decider, "fold", checked_fold),
        patch.object(Decider, "decide", checked_decide),
        patch.object(Loop, "_alarm_if_concluded", checked_conclusion),
    ):
        yield taken
    assert not wrong, wrong[0]
