"""Checks a model's citations, claims of action and stated reasons against the records."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from noema_cognition.decider.records.conversation import ESCALATION, EXECUTED, RAISED, ActionSummary
from noema_cognition.decider.replies.lookup import stems
from noema_core.events.attention import Check
from noema_core.events.deliberation import Line
from noema_core.events.replies import Citation

_ID = re.compile(r"\b[0-9a-f]{20}\b")
_CITED = re.compile(r" ?\[([\w ,-]*\d[\w ,-]*|[0-9a-f]{20})\]")
# For each past-tense verb, words to look for in the name of a capability that does it.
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
_NEGATED = re.compile(
    r"\b(?:not|never|no|nothing|if|once|until|unless|whether|will|would|awaits?)\b|n't"
)
_GUESSED = re.compile(r"\b(?:may|might|could|must|should|perhaps|maybe|probably|possibly|likely)\b")
# A plan's checks are not among the recorded actions, so their verdict is sought in its history.
_VERIFIED = re.compile(r", and it (?:helped|did not help)|\bcheck(?: of \S+)? passed")
_PROMISES = re.compile(
    r"\b(?:i|we)(?:'ll| will| shall|'m going to| am going to| promise to)"
    r" (?:not|never|refrain|avoid|hold|leave|stop|keep (?:my hands )?off)\b"
    r"|\b(?:i|we) (?:won't|promise)|\b(?:will not|won't) be (?:restarted|touched|changed)"
    r"|\b(?:put|placed|set|made|added|lifted|removed) (?:an? |the )?(?:hold|freeze|refrain)"
    r"|\b(?:is|are|been) (?:now )?(?:on hold|off limits)"
    r"|\b(?:hold|freeze) is (?:now )?(?:in|on|set|lifted)"
)
_TOKEN = re.compile(r"\w+|\?")
_QUOTED = re.compile(r"\u201c(.+)\u201d")
_BECAUSE = re.compile(
    r"\b(?:i|we)\b.*?\b(?:restart|ask|request|escalat|post|ran|want)\w*"
    r".*?\b(?:because|since|due to|in order to) (.+)"
)


@dataclass(frozen=True, slots=True)
class Fault:
    """A problem in a model's answer, worded so that the model can fix it."""

    text: str
    # The warning to raise if the model does not fix it.
    check: Check | None = None


def cited_in(output: str, lines: Sequence[Line]) -> tuple[Citation, ...]:
    offered = {cited.id: cited for line in lines for cited in line.cites}
    return tuple(offered[id] for id in dict.fromkeys(_ID.findall(output)) if id in offered)


def restated_in(output: str, lines: Sequence[Line]) -> tuple[Citation, ...]:
    """Finds the record of each line that the output mostly repeats, whatever the output cites."""
    words, found = stems(output), list[Citation]()
    for line in lines:
        quoted = _QUOTED.search(line.text)
        own = stems(quoted[1] if quoted else line.text)
        if 2 * len(own & words) > len(own):
            found += line.cites[:1]
    return tuple(found)


def without_citations(output: str) -> str:
    return _CITED.sub(lambda found: "" if _ID.search(found[0]) else found[0], output).strip()


def echoes(output: str, message: str) -> bool:
    """Whether it is the message again, with or without its speaker, or asks a part of it back."""
    said, heard = (_TOKEN.findall(text.lower()) for text in (without_citations(output), message))
    unsigned = _TOKEN.findall(message.lower().partition(": ")[2])
    return said in (heard, unsigned) or (said[-1:] == ["?"] and set(said) <= {*heard, "?"})


def mentioned(text: str, actions: Sequence[ActionSummary]) -> list[ActionSummary]:
    """Finds the latest record of each action that the text mentions."""
    words, said = stems(text), text.lower()
    found = {
        (action.capability, action.target): action
        for action in actions
        if action.capability != ESCALATION
        and (_is_named(said, action.target) or stems(action.capability.rpartition(".")[2]) & words)
    }
    named = [action for action in found.values() if _is_named(said, action.target)]
    return (named or list(found.values()))[-3:]


def _is_named(said: str, target: str) -> bool:
    name = re.escape(target.rpartition("/")[2].lower())
    return bool(target and re.search(rf"(?<![\w-]){name}(?![\w-])", said))


def faults_in(output: str, lines: Sequence[Line], actions: Sequence[ActionSummary]) -> list[Fault]:
    """Checks text that must cite its records."""
    ids = _cited_ids(output)
    faults = _unknown_records(ids, lines)
    if not ids:
        faults.append(Fault("It cites no record. Give the id of each one that it uses."))
    grounds = " ".join(
        line.text for line in lines if any(c.kind not in ("memory", "belief") for c in line.cites)
    )
    # Citations on a last line of their own are for the whole text.
    closing = output.rpartition("\n")[2]
    closing = "" if without_citations(closing) else closing
    for sentence in _sentences(output):
        # What others did may be retold from a memory or a belief that the sentence cites.
        told = " ".join(
            line.text.lower()
            for line in lines
            if any(
                c.id in sentence + closing and c.kind in ("memory", "belief", "observation")
                for c in line.cites[:1]
            )
        )
        for clause in _clauses(sentence):
            retold = (verb for verb in _done_by_anyone(clause) if verb not in told)
            faults += _unrecorded_actions([*_done_by_itself(clause), *retold], clause, actions)
        faults += _unrecorded_reasons(sentence, grounds)
        faults += _unrecorded_holds(sentence, lines)
    return list(dict.fromkeys(faults))[:6]


def _unrecorded_holds(sentence: str, lines: Sequence[Line]) -> Iterator[Fault]:
    """Words bind nothing, so a promise to hold back must cite the commitment that does."""
    cited = (each for line in lines for each in line.cites if each.id in sentence)
    if _PROMISES.search(sentence) and not any(each.kind == "commitment" for each in cited):
        text = "It promises to hold back, or speaks of a hold, and cites no commitment for it."
        yield Fault(text, "action_claim_without_record")


def faults_in_note(
    output: str, matter: str, lines: Sequence[Line], actions: Sequence[ActionSummary]
) -> list[Fault]:
    """Checks text that needs no citations. It may repeat what the model was shown, and guess."""
    shown = " ".join([matter, *(line.text for line in lines)]).lower()
    faults = _unknown_records({t for t in _cited_ids(output) if t.lower() not in shown}, lines)
    grounds = " ".join([shown, *(action.reason for action in mentioned(output, actions))])
    for sentence in _sentences(output):
        for clause in _clauses(sentence):
            verbs = [
                v for v in _done_by_itself(clause) if v != "checked" or not _VERIFIED.search(shown)
            ]
            if not _GUESSED.search(clause):
                verbs += (verb for verb in _done_by_anyone(clause) if verb not in shown)
            faults += _unrecorded_actions(verbs, clause, actions)
        faults += _unrecorded_reasons(sentence, grounds)
    return list(dict.fromkeys(faults))[:6]


def _cited_ids(output: str) -> set[str]:
    cited = (id.strip() for each in _CITED.findall(output) for id in each.split(","))
    return {*_ID.findall(output), *cited}


def _unknown_records(ids: set[str], lines: Sequence[Line]) -> list[Fault]:
    offered = {cited.id for line in lines for cited in line.cites}
    unknown = sorted(ids - offered)[:3]
    return [Fault(f"It cites {id[:40]}, which is not among the records.") for id in unknown]


def _sentences(output: str) -> list[str]:
    return re.split(r"(?<=[.!?;])\s+|\n", output.lower().replace("\u2019", "'"))


def _clauses(sentence: str) -> list[str]:
    return re.split(r",? (?:but|and|so|because|though) |[,:] ", sentence)


def _done_by_itself(clause: str) -> list[str]:
    return [found["verb"] for found in _I_DID.finditer(clause)]


def _done_by_anyone(clause: str) -> list[str]:
    passive = [found["verb"] for found in _WAS_DONE.finditer(clause)]
    return passive + ["restarted"] * bool(_IS_OVER.search(clause))


def _unrecorded_actions(
    verbs: list[str], clause: str, actions: Sequence[ActionSummary]
) -> Iterator[Fault]:
    for verb in verbs:
        negated = _NEGATED.search(clause[: max(clause.find(verb), 0) or len(clause)])
        if verb in _DONE and not negated and not _is_recorded(verb, clause, actions):
            fault = f"It says that something was {verb}, and no record says so."
            yield Fault(fault, "action_claim_without_record")


def _is_recorded(verb: str, clause: str, actions: Sequence[ActionSummary]) -> bool:
    if verb == "approved":
        return any(action.approved_by for action in mentioned(clause, actions) or actions[-1:])
    words = _DONE[verb].split() or [""]
    alike = [each for each in actions if any(word in each.capability.lower() for word in words)]
    named = [action for action in alike if _is_named(clause, action.target)]
    names_another = re.search(r"\b[a-z]\w*[-.]\w", _CITED.sub("", clause).replace("service.", ""))
    # Only the latest such request counts: yesterday's restart is not today's.
    latest = (named or ([] if names_another else alike))[-1:]
    return any(action.outcome in (EXECUTED, RAISED) for action in latest)


def _unrecorded_reasons(sentence: str, grounds: str) -> Iterator[Fault]:
    if found := _BECAUSE.search(_CITED.sub("", sentence)):
        given, recorded = stems(found[1]), stems(grounds)
        if 2 * len(given & recorded) < len(given):
            text = "It gives a reason for an action that the records do not. Give the recorded one."
            yield Fault(text, "unsupported_explanation")
