"""Reads a subject, a predicate and a value from a clause."""

from dataclasses import replace

from noema_core.events.assertions import Claim
from noema_perception.decider.reading import lexicon as lx
from noema_perception.decider.reading.claims import SYNONYMS, claim_of_fact, fills, is_slot
from noema_perception.decider.reading.clauses import Clause
from noema_perception.decider.reading.names import is_identifier, normal_name
from noema_perception.decider.reading.syntax import after_adverbs
from noema_perception.decider.reading.tokens import (
    Token,
    Words,
    lowered,
    trimmed,
    without,
    word_at,
    written,
)

_PRESENT_TIMES = lx.listed("claims.present_times")
_PAST_TIMES = lx.listed("claims.past_times")
_FUTURE_TIMES = lx.listed("claims.future_times")
_TRAILERS = lx.listed("claims.trailers")
_MOVING = lx.listed("claims.moving")
_BECOMING = lx.listed("claims.becoming")
_REMAINING = lx.listed("claims.remaining")
_CAUSING = lx.listed("claims.causing")
_COMPOUNDING = lx.listed("claims.compounding")
_NOT_IN_SUBJECT = (
    lx.PRONOUNS - lx.DEMONSTRATIVES
    | lx.QUESTION_WORDS
    | lx.AUXILIARIES
    | {",", "or", "if", "some", "either", "your"}
)
_LONGEST_SUBJECT = 8
_LONGEST_VALUE = 30

Triple = tuple[str, str, str]


def claim_of_clause(clause: Clause, me: str, antecedent: str) -> Claim | None:
    """`me` is whom "I" means, and `antecedent` what "it" means, if anything."""
    clause = _about_object(clause)
    subject = _subject(clause.subject, me, antecedent)
    predicate = without(_resolved(clause.predicate, me), _PRESENT_TIMES)
    if (
        not subject
        or not predicate
        or len(predicate) > _LONGEST_VALUE
        or predicate[0].word == "would"
    ):
        return None
    said = {token.word for token in (*clause.lead, *clause.predicate)}
    # A phrase before the subject qualifies the claim as it would after the verb.
    predicate = [
        *predicate,
        *(t.spelled(t.text) for t in without(trimmed(clause.lead), _PRESENT_TIMES)),
    ]
    triple = _triple(subject, predicate, dated=bool(said & _PAST_TIMES))
    if triple is None:
        return None
    claim = claim_of_fact(*triple, None)
    if claim.predicate.startswith("will") or (said & _FUTURE_TIMES and claim.predicate == "is"):
        return claim.but(kind="prediction")
    if clause.hedged and (said | {token.word for token in clause.subject}) & _CAUSING:
        return claim.but(kind="hypothesis")
    judged = claim.predicate in ("is", "was", "quality") and said & lx.EVALUATIONS
    return claim.but(kind="opinion") if judged or said & {"should", "ought"} else claim


def _about_object(clause: Clause) -> Clause:
    """Turns "we moved the primary to db-2" into "the primary moved to db-2"."""
    words = without(clause.predicate, ("have", "has", "just"))
    if lx.PASTS.get(word_at(words, 0)) not in _MOVING:
        return clause
    end = next((i for i, t in enumerate(words) if t.word in ("to", "from", "over", "back")), 0)
    moved = words[1:end]
    if not moved or not is_slot(normal_name(written(moved)).split()):
        return clause
    return replace(clause, subject=moved, predicate=[words[0], *words[end:]])


def _subject(words: Words, me: str, antecedent: str) -> str:
    if lowered(words) in ("i", "it"):
        return normal_name(me if words[0].word == "i" else antecedent)
    words = _resolved(words, me)
    if not 1 <= len(words) <= _LONGEST_SUBJECT or all(t.word in lx.FUNCTION_WORDS for t in words):
        return ""
    if any(token.word in _NOT_IN_SUBJECT for token in words) or words[0].word in lx.POSSESSIVES - {
        "our"
    }:
        return ""
    name = normal_name(written(words[words[0].word == "our" :]))
    first, _, rest = name.partition(" ")
    return rest if first in ("current", "new") and rest and is_slot(rest.split()) else name


def _resolved(words: Words, me: str) -> Words:
    names = {"my": f"{me}'s", "me": me}
    return [t.spelled(names[t.word]) if t.word in names and me else t for t in words]


def _triple(subject: str, predicate: Words, dated: bool) -> Triple | None:
    """`dated` is whether the clause places itself in the past."""
    start = after_adverbs(predicate, 0)
    # "usually runs" is not "runs", so an adverb that is left goes with the value.
    words = [*predicate[start:], *predicate[:start]]
    verb, second = word_at(words, 0), word_at(words, 1)
    if not verb:
        return None
    if lowered(words[1:3]) == "going to" and verb in lx.BE and word_at(words, 3) in lx.VERBS:
        return _plain(subject, f"will {words[3].word}", words[4:])
    if verb in lx.MODALS:
        return _plain(subject, f"{verb} {second}", words[2:]) if second.isalpha() else None
    if verb in ("has", "have") and second == "been":
        return _state(subject, words[2:])
    if verb in ("has", "have") and second == "got":
        return _plain(subject, "has", words[2:])
    if verb in ("has", "have") and second in lx.PARTICIPLES and not lx.is_plural(word_at(words, 2)):
        verb = lx.past_of(lx.PARTICIPLES[second])
        words = [words[1].spelled(verb), *words[2:]]
    if (
        verb in lx.BE
        and word_at(words, 2) == "by"
        and second in lx.PARTICIPLES
        and (agent := _value(words[3:]))
    ):
        base = lx.PARTICIPLES[second]
        lasting = verb not in ("was", "were") and base != "cause"
        return agent, lx.present_of(base) if lasting else lx.past_of(base), subject
    if verb in ("was", "were"):
        changed = (
            None
            if dated or lx.PARTICIPLES.get(second) not in _MOVING
            else _change(subject, words[1:])
        )
        return changed or _plain(subject, "was", words[1:])
    if verb in lx.BE or (
        lx.BASES.get(verb) in _REMAINING and not lx.is_past(verb) and lx.is_description(second)
    ):
        return _state(subject, words[1:])
    if (
        lx.is_past(verb)
        and verb not in lx.VERBS
        and not dated
        and (changed := _change(subject, words))
    ):
        return changed
    if (verb in lx.DO and len(words) == 1) or lx.BASES.get(verb) in ("say", "tell", "ask", "think"):
        return None
    name = (
        lx.present_of(verb)
        if verb not in lx.PRESENTS and not lx.is_past(verb) and not lx.is_plural(verb)
        else verb
    )
    if second in lx.PREPOSITIONS and len(words) > 2:
        return _plain(subject, f"{name} {second}", words[2:])
    return _plain(subject, name, words[1:])


def _plain(subject: str, predicate: str, rest: Words) -> Triple | None:
    value = _value(rest)
    unresolved = value in lx.PRONOUNS or (not value and predicate in ("was", "has", "had"))
    return None if unresolved else (subject, predicate, value)


def _value(words: Words) -> str:
    """Up to an afterthought, and without "the"."""
    kept: list[Token] = []
    for index, token in enumerate(words):
        aside = token.word == "," and word_at(words, index + 2) not in (",", "and", "or")
        if kept and (aside or token.word in ("(", ";", "\u2014", "-", "not", "instead", "but")):
            break
        kept.append(token)
    return written(trimmed(kept[word_at(kept, 0) == "the" :])).lower()


def _change(subject: str, words: Words) -> Triple | None:
    """The state that "moved to db-3", "went down" or "recovered" leaves behind."""
    verb = lx.BASES.get(words[0].word)
    if verb in _BECOMING:
        state = _state(subject, words[1:])
        return state if state and claim_of_fact(*state, None).exclusive else None
    if len(words) == 1 and lx.DIMENSIONS.get(words[0].word) == "status":
        return subject, "is", words[0].word
    target = next((index for index, token in enumerate(words) if token.word == "to"), None)
    if (
        verb not in _MOVING
        or target is None
        or word_at(words, 1) not in ("to", "from", "over", "back")
    ):
        return None
    if verb == "fail" and words[1].word != "over":
        return None
    rest = words[target + 1 :]
    if is_slot(subject.split()) or is_slot(subject.partition(" of ")[0].split()):
        return _state(subject, rest)
    attribute = (
        "version"
        if verb in ("upgrade", "downgrade")
        else "location"
        if verb in ("move", "relocate")
        else ""
    )
    return _plain(subject, attribute, rest) if attribute and rest else None


def _state(subject: str, rest: Words) -> Triple | None:
    """What "subject is ..." says."""
    if lx.PARTICIPLES.get(word_at(rest, 0)) in _MOVING and (changed := _change(subject, rest)):
        return changed
    owner, slot = _owner_and_slot(subject)
    for end in range(1, len(rest) + 1):
        if end < len(rest) and rest[end].word not in _TRAILERS and not rest[end].is_mark:
            continue
        value = _value(rest[:end])
        if value.removeprefix("back ") in lx.DIMENSIONS:
            value = value if value in lx.DIMENSIONS else value.removeprefix("back ")
        value = SYNONYMS.get(value, value)
        first, _, named = value.partition(" ")
        filler = named if first in ("on", "at") and any(map(str.isdigit, named)) else value
        if fills(slot.split(), filler):
            return (owner, slot, filler) if owner else (subject, "is", filler)
        if value in lx.DIMENSIONS or filler.endswith("%"):
            return subject, "is", filler
    value = _value(rest)
    if not value or value in lx.PRONOUNS:
        return None
    owner, slot = _owner_and_slot(value.removeprefix("new ").removeprefix("current "))
    if (
        (rest[0].word == "the" or owner or " " not in value)
        and slot
        and is_slot(slot.split())
        and fills(slot.split(), subject)
    ):
        return (owner, slot, subject) if owner else (slot, "is", subject)
    if (
        len(rest) == 2
        and rest[0].word in ("in", "at")
        and (rest[1].text.istitle() or is_identifier(rest[1].word))
    ):
        return subject, "location", rest[1].text
    if len(rest) == 3 and rest[1].word == "version":
        return subject, "version", rest[2].text
    return subject, "is", value


def _owner_and_slot(name: str) -> tuple[str, str]:
    """The same pair for "checkout's version", "version of checkout" and "checkout version"."""
    owner, _, slot = name.rpartition("'s ")
    if owner:
        return owner, slot
    for preposition in (" of ", " for "):
        slot, _, owner = name.partition(preposition)
        if owner and slot:
            return normal_name(owner), slot
    owner, _, slot = name.rpartition(" ")
    named = owner and not (lx.is_description(owner) or owner.split()[0] in lx.FUNCTION_WORDS)
    return (owner, slot) if named and SYNONYMS.get(slot, slot) in _COMPOUNDING else ("", name)
