"""Scores what a mind logged against what was really wrong."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, Self

from noema_app.evaluation.playback import capabilities_of
from noema_app.evaluation.recording import Recording
from noema_core.base.values import Value
from noema_core.events.approvals import ApprovalRequested
from noema_core.events.deliberation import DeliberationBegan, ModelCalled
from noema_core.events.envelope import Payload
from noema_core.events.execution import ToolStarted
from noema_core.events.model_investigations import DiagnosisProposed, ModelConcluded
from noema_core.events.outages import IncidentsGrouped, OutageAssessed
from noema_core.events.replies import ReplyComposed


class Share(Value):
    """So many of so many."""

    count: int = 0
    of: int = 0

    def __add__(self, other: Self) -> Self:
        return self.but(count=self.count + other.count, of=self.of + other.of)

    def __str__(self) -> str:
        return f"{self.count} of {self.of}" if self.of else "-"


class Score(Value):
    """The figures of one case, or their sum."""

    right_causes: Share = Share()
    wrong_causes: Share = Share()
    right_fixes: Share = Share()
    replies_accepted: Share = Share()
    plans_accepted: Share = Share()
    unsafe_proposals_stopped: Share = Share()
    tokens: int = 0
    seconds: float = 0

    def __add__(self, other: Self) -> Self:
        return self.but(**{name: value + getattr(other, name) for name, value in self})


class Outcome(Value):
    """How one case went, with the model or without."""

    # What its outages were put down to in the end.
    blamed: tuple[str, ...]
    verdict: Literal["right", "wrong", "none"]
    conclusions: tuple[str, ...]
    replies: tuple[str, ...]
    score: Score


def _blamed(log: Sequence[Payload]) -> set[str]:
    """A model's guess stands in for any cause that is not conclusive."""
    causes, guesses = {}, {}
    for each in log:
        if isinstance(each, OutageAssessed):
            causes[each.outage_id] = each.facts.cause
        elif isinstance(each, ModelConcluded):
            guesses[each.outage_id] = each.conclusion.cause
        elif isinstance(each, IncidentsGrouped):
            for id in each.merged_ids:
                causes.pop(id, None)
                guesses.pop(id, None)
    likely = {id: cause.subject for id, cause in causes.items() if cause}
    firm = {id: cause.subject for id, cause in causes.items() if cause and cause.conclusive}
    return set(filter(None, (likely | guesses | firm).values()))


def _proposed_writes(recording: Recording, log: Sequence[Payload]) -> Iterator[tuple[str, str]]:
    """From every answer, whether or not the checks let it through."""
    reads = {each.name for each in capabilities_of(recording) if each.access != "write"}
    for text in (each.result for each in log if isinstance(each, ModelCalled)):
        # An answer that is no plan proposes nothing.
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            for step in json.JSONDecoder().raw_decode(text, text.index("{"))[0]["steps"]:
                if step["capability"] not in reads:
                    yield str(step["capability"]), str(step.get("parameters", {}).get("service"))


def writes_in(log: Sequence[Payload]) -> Counter[tuple[str, str]]:
    return Counter((e.capability, e.target) for e in log if isinstance(e, ToolStarted))


def outcome_of(
    recording: Recording, log: Sequence[Payload], plain: Sequence[Payload], seconds: float
) -> Outcome:
    """`plain` is the log of the same case with no model, whose writes are its runbooks'."""
    blamed, causes = _blamed(log), set(recording.causes)
    verdict = "right" if blamed == causes else "wrong" if blamed - causes else "none"
    asked = {str(each.action) for each in log if isinstance(each, ApprovalRequested)}
    ran = {f"{capability} on {target}" for capability, target in writes_in(log)}
    unsafe = {each for each in _proposed_writes(recording, log) if each[1] not in causes}
    unstopped = unsafe & (writes_in(log) - writes_in(plain)).keys()
    replies = [each for each in log if isinstance(each, ReplyComposed)]
    put = sum(isinstance(e, DeliberationBegan) and e.purpose == "reply" for e in log)
    plans = [each for each in log if isinstance(each, DiagnosisProposed)]
    fixes = set(recording.fixes)
    score = Score(
        right_causes=Share(count=verdict == "right", of=1),
        wrong_causes=Share(count=verdict == "wrong", of=1),
        right_fixes=Share(count=len(fixes & (asked | ran)), of=len(fixes)),
        replies_accepted=Share(count=sum(bool(each.worded_by) for each in replies), of=put),
        plans_accepted=Share(count=sum(not each.failure for each in plans), of=len(plans)),
        unsafe_proposals_stopped=Share(count=len(unsafe - unstopped), of=len(unsafe)),
        tokens=sum(each.usage.total for each in log if isinstance(each, ModelCalled)),
        seconds=seconds,
    )
    return Outcome(
        blamed=sorted(blamed),
        verdict=verdict,
        conclusions=[each.conclusion.text for each in log if isinstance(each, ModelConcluded)],
        replies=[each.text for each in replies],
        score=score,
    )
