"""Checks a model's words against the records: what it cites, says it did, and says why."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from noema_cognition.decider.conversation.lookup import stems
from noema_cognition.decider.conversation.records import ESCALATION, EXECUTED, RAISED, Deed
from noema_core.events.attention import Check
from noema_core.events.deliberation import Line
from noema_core.events.replies import Citation

_ID = re.compile(r"\b[0-9a-f]{20}\b")
_CITED = re.compile(r" ?\[([\w ,-]*\d[\w ,-]*|[0-9a-f]{20})\]")
# A word for having done something, and the word in the name of the capability that does it.
_DONE = {
    **dict.fromkeys(("restarted", "rebooted", "bounced", "recycled"), "restart"),
    **dict.fromkeys(("posted", "sent"), "post send"),
    **dict.fromkeys(("notified", "paged", "escalated"), "notify escalation"),
    **dict.fromkeys(("fetched", "downloaded"), "fetch"),
    **dict.fromkeys(("checked", "queried"), "status query usage"),
    **dict.fromkeys(("ran", "executed", "fixed", "did"), ""),
    **{word: word[:5] for word in ("deleted", "dropped", "deployed", "scaled", "rolled", "killed")},
    **{word: word[:5] for word in ("stopped", "changed", "approved", "granted", "cleared")},
}
_ADVERBS = r"(?:(?:have|has|had|just|already|now|then|also|\w+ly|went ahead and|gone ahead and) )*"
_I_DID = re.compile(rf"\b(?:i|we)(?:'ve)? {_ADVERBS}(?P<verb>\w+)\b(?! not\b| my mind)")
_WAS_DONE = re.compile(rf"(?:^|\b(?:was|were|been|is now|got) ){_ADVERBS}(?P<verb>\w+ed)\b")
_IS_OVER = re.compile(
    r"\b(?P<noun>restart|reboot)\b[^.]{0,60}?\b(?:done|completed?|succe\w+|worked|went through)\b"
)
_UNREAL = re.compile(
    r"\b(?:not|never|no|nothing|if|once|until|unless|whether|will|would|awaits?)\b|n't"
)
_BECAUSE = re.compile(
    r"\b(?:i|we)\b.*?\b(?:restart|ask|request|escalat|post|ran|want)\w*"
    r".*?\b(?:because|since|due to|in order to) (.+)"
)


@dataclass(frozen=True, slots=True)
class Fault:
    text: str
    # The warning to raise if the model does not mend it.
    check: Check | None = None


def cited_in(output: str, lines: Sequence[Line]) -> tuple[Citation, ...]:
    offered = {cited.id: cited for line in lines for cited in line.cites}
    return tuple(offered[id] for id in dict.fromkeys(_ID.findall(output)) if id in offered)


def without_citations(output: str) -> str:
    return _CITED.sub(lambda found: "" if _ID.search(found[0]) else found[0], output).strip()


def mentioned(text: str, deeds: Sequence[Deed]) -> list[Deed]:
    """The latest deed for each action that the text speaks of."""
    words, said = stems(text), text.lower()
    found = {
        (deed.capability, deed.target): deed
        for deed in deeds
        if deed.capability != ESCALATION
        and (_names(said, deed.target) or stems(deed.capability.rpartition(".")[2]) & words)
    }
    named = [deed for deed in found.values() if _names(said, deed.target)]
    return (named or list(found.values()))[-3:]


def _names(said: str, target: str) -> bool:
    name = re.escape(target.rpartition("/")[2].lower())
    return bool(target and re.search(rf"(?<![\w-]){name}(?![\w-])", said))


def faults_in(output: str, lines: Sequence[Line], deeds: Sequence[Deed]) -> list[Fault]:
    offered = {cited.id for line in lines for cited in line.cites}
    tokens = {
        *_ID.findall(output),
        *(id.strip() for each in _CITED.findall(output) for id in each.split(",")),
    }
    faults = [
        Fault(f"It cites {id[:40]}, which is not among the records.")
        for id in sorted(tokens - offered)[:3]
    ]
    if not tokens:
        faults.append(Fault("It cites no record. Put each record's id in square brackets."))
    for sentence in re.split(r"(?<=[.!?;])\s+|\n", output.lower().replace("\u2019", "'")):
        faults += _unrecorded_actions(sentence, lines, deeds)
        faults += _unrecorded_reasons(sentence, lines)
    return list(dict.fromkeys(faults))[:6]


def _unrecorded_actions(
    sentence: str, lines: Sequence[Line], deeds: Sequence[Deed]
) -> Iterator[Fault]:
    for clause in re.split(r",? (?:but|and|so|because|though) |[,:] ", sentence):
        own = [found["verb"] for found in _I_DID.finditer(clause)]
        passive = [found["verb"] for found in _WAS_DONE.finditer(clause)]
        passive += ["restarted"] * bool(_IS_OVER.search(clause))
        # What others did may be retold from a memory or a belief that the sentence cites.
        told = " ".join(
            line.text.lower()
            for line in lines
            if any(c.id in sentence and c.kind in ("memory", "belief") for c in line.cites[:1])
        )
        for verb in own + [verb for verb in passive if verb not in told]:
            negated = _UNREAL.search(clause[: max(clause.find(verb), 0) or len(clause)])
            if verb in _DONE and not negated and not _is_recorded(verb, clause, deeds):
                fault = f"It says that something was {verb}, and no record says so."
                yield Fault(fault, "action_claim_without_record")


def _is_recorded(verb: str, clause: str, deeds: Sequence[Deed]) -> bool:
    if verb == "approved":
        return any(deed.approved_by for deed in mentioned(clause, deeds) or deeds[-1:])
    alike = [
        d
        for d in deeds
        if any(word in d.capability.lower() for word in _DONE[verb].split() or [""])
    ]
    named = [deed for deed in alike if _names(clause, deed.target)]
    names_another = re.search(r"\b[a-z]\w*[-.]\w", _CITED.sub("", clause).replace("service.", ""))
    # It is the latest such request that counts: yesterday's restart is not today's.
    latest = (named or ([] if names_another else alike))[-1:]
    return any(deed.outcome in (EXECUTED, RAISED) for deed in latest)


def _unrecorded_reasons(sentence: str, lines: Sequence[Line]) -> Iterator[Fault]:
    if found := _BECAUSE.search(_CITED.sub("", sentence)):
        grounds = (
            line.text
            for line in lines
            if any(c.kind not in ("memory", "belief") for c in line.cites)
        )
        given, recorded = stems(found[1]), stems(" ".join(grounds))
        if 2 * len(given & recorded) < len(given):
            fault = (
                "It gives a reason for an action that the records do not. Give the recorded one."
            )
            yield Fault(fault, "unsupported_explanation")
