"""Finds the frame around an embedded clause: who knows, thinks, says or doubts it."""

from dataclasses import dataclass
from itertools import islice

from noema_perception.decider.reading import lexicon as lx
from noema_perception.decider.reading import syntax
from noema_perception.decider.reading.tokens import Words, trimmed, word_at

VERB_ATTITUDES = lx.word_classes("frames.verbs")
_ADJECTIVES = lx.word_classes("frames.adjectives")
_NOUNS = lx.word_classes("frames.nouns")
_ADDRESSING = lx.word_list("frames.addressing")
SUBJECTLESS = lx.word_list("frames.self_standing", "frames.inviting", "frames.announcing")
# These take a clause only with their particle.
_PARTICLES = {"take": "it", "turn": "out", "point": "out"}
_REPORTING = ("saying", "telling", "hearing")
_MARKERS = ("that", "if", "whether")
_NEGATIVE = lx.NEGATIONS | {"no", "hardly", "scarcely"}
_NEGATIVE_SUBJECTS = lx.word_list("grammar.negative_subjects")
_LINKING = lx.BE | {"", "be", "been", "seem", "seems", "feel", "feels"}
_HELPING = lx.AUXILIARIES | {"be", "been", "to", "going", "able", "no", "any", "a", "the"}
_ARTICLES = (syntax.BEFORE_NOUNS - lx.PREPOSITIONS) - {"no", "any", "her"}
_JOINING = lx.COORDINATORS | lx.SUBORDINATORS | lx.QUESTION_WORDS | {"than", "that"}
_NOT_IN_SUBJECT = (_JOINING - {"and", "who", "cause"}) | {","}
_MAX_SUBJECT = 8
_MAX_CANDIDATES = 8


@dataclass(frozen=True)
class Frame:
    """The words that introduce an embedded clause, such as "Mira said" or "I doubt that"."""

    # The name of the list in frames.toml that its word is in.
    attitude: str
    # A verb's base form, or the adjective or noun.
    word: str
    subject: Words
    # The auxiliaries and adverbs between the subject and the word.
    helpers: frozenset[str]
    negated: bool
    past: bool
    passive: bool
    # Whether the clause opens with "if" or "whether".
    open_ended: bool
    clause: Words


def _verb_attitude(word: str) -> str | None:
    return VERB_ATTITUDES.get(lx.BASES.get(word, ""))


def _may_frame(words: Words, index: int) -> bool:
    word = word_at(words, index)
    return word in _ADJECTIVES or word in _NOUNS or _verb_attitude(word) is not None


def _spans_pause(word: str) -> bool:
    """The clause after "Mira said," is hers, but that after "I disagree," is not denied."""
    return _verb_attitude(word) in _REPORTING or lx.BASES.get(word) in ("think", "guess", "suppose")


def awaits_clause(words: Words, after_pause: bool = False) -> bool:
    """Whether the words end on a frame whose clause is still to come."""
    index = syntax.before_adverbs(words, len(words) - 1)
    word, before = word_at(words, index), word_at(words, index - 1)
    if word in ("that", "out") or (
        word in lx.OBJECT_PRONOUNS and lx.BASES.get(before) in _ADDRESSING
    ):
        index -= 1
    if after_pause and word != "that" and not _spans_pause(word_at(words, index)):
        return False
    return _may_frame(words, index) and word_at(words, index - 1) not in _ARTICLES


def awaits_verb(words: Words) -> bool:
    """Whether the words end on the subject of an embedded clause: "I think that db-1"."""
    for end in range(len(words) - 1, max(0, len(words) - _MAX_SUBJECT), -1):
        opens = words[end - 1].word == "that" or awaits_clause(words[:end][-4:])
        if opens and words[end].word not in lx.PREPOSITIONS:
            return syntax.finite_verb(words[end:]) is None
    return False


def find_frame(words: Words) -> Frame | None:
    """The first frame whose clause follows it."""
    candidates = (index for index in range(len(words) - 2) if _may_frame(words, index))
    for index in islice(candidates, _MAX_CANDIDATES):
        if (start := _clause_start(words, index)) is None:
            continue
        marker = word_at(words, start - 1)
        marked = marker in _MARKERS or words[start].quote > words[index].quote
        if attitude := _attitude_as_used(words, index, marked):
            return _frame(words, index, attitude, words[start:], marker in ("if", "whether"))
    return None


def trailing_frame(words: Words) -> Frame | None:
    """A frame that follows its clause: "it leaks, Mira said" or "it leaks I think"."""
    if not any(_verb_attitude(t.word) or lx.BASES.get(t.word) == "say" for t in words[-5:]):
        return None
    for cut in range(max(2, len(words) - 5), len(words) - 1):
        clause, tail = trimmed(words[:cut]), trimmed(words[cut:])
        if not clause or len(tail) < 2 or tail[0].word in _JOINING:
            continue
        if lx.BASES.get(tail[0].word) == "say":
            tail = [*tail[1:], tail[0]]
        attitude = _verb_attitude(tail[-1].word)
        if words[cut - 1].is_mark or words[cut - 1].quote != words[cut].quote:
            fits = attitude not in ("knowing", "showing")
        else:
            own = tail[0].word == "i" and len(tail) == 2 and clause[-1].word not in _JOINING
            fits = own and attitude in ("thinking", "assuming")
        framing = attitude and fits and syntax.finite_verb(tail) == len(tail) - 1
        if attitude and framing and (clause[0].quote or syntax.finite_verb(clause)):
            return _frame(tail, len(tail) - 1, attitude, clause, open_ended=False)
    return None


def _attitude_as_used(words: Words, index: int, marked: bool) -> str | None:
    """The word's attitude, if it is used as a frame and not as in "the status report page"."""
    word, before = words[index].word, word_at(words, syntax.before_adverbs(words, index - 1))
    if word in _ADJECTIVES and before in _LINKING:
        return _ADJECTIVES[word]
    if word == "sure" and lx.BASES.get(before) == "make":
        return "wishing"
    if word in _NOUNS and (before in ("no", "any", "a") or (marked and before in lx.DETERMINERS)):
        # "No idea that it leaks" presumes the leak, and "the idea that it leaks" does not.
        return "wishing" if word in ("idea", "clue") and before != "no" else _NOUNS[word]
    verb, attitude = lx.BASES.get(word, ""), _verb_attitude(word)
    if before in _ARTICLES or (attitude == "asking" and not marked):
        return None
    if verb in _PARTICLES and word_at(words, index + 1) != _PARTICLES[verb]:
        return None
    if before:
        agrees = before in _HELPING or before in lx.PRONOUNS or lx.is_plural(before)
        is_verb = word != verb or agrees or before == "and"
    else:
        is_verb = (
            verb in SUBJECTLESS
            or verb in _PARTICLES
            or (word != verb and verb in lx.PLAIN_VERBS)
            or (word in lx.PASTS and word != verb)
        )
    return attitude if marked or is_verb else None


def _clause_start(words: Words, index: int) -> int | None:
    verb, attitude = lx.BASES.get(words[index].word, ""), _verb_attitude(words[index].word)
    first = index + 1 + (word_at(words, index + 1) in ("out", _PARTICLES.get(verb)))
    addressed = (
        verb in _ADDRESSING or word_at(words, syntax.after_adverbs(words, first)) in lx.PREPOSITIONS
    )
    # After these, "if" opens a condition: "I think if it fails ...".
    takes_if = attitude not in ("thinking", "assuming", "wishing", "hearing")
    for start in range(first, min(first + 8, len(words) - 1)):
        word, ahead = words[start].word, words[start : start + syntax.LOOKAHEAD]
        if words[start].quote > words[index].quote and attitude in ("saying", "telling", "asking"):
            return start
        if word == "whether" or (word == "if" and takes_if):
            return start + 1
        is_subject = word == "that" and syntax.finite_verb(ahead) == syntax.after_adverbs(ahead, 1)
        if word == "that" and not is_subject and syntax.finite_verb(ahead[1:]):
            return start + 1
        if word in lx.CONDITIONS and start == first and syntax.starts_clause(ahead[1:]):
            return start
        opens = word != "what" and syntax.starts_clause(ahead)
        if opens and not (addressed and _in_addressee(words, index, start)):
            return start
        is_infinitive = word == "to" and word_at(ahead, 1) in lx.VERBS
        if word in lx.QUESTION_WORDS or word in lx.COORDINATORS or is_infinitive:
            break
        is_pause = words[start].is_mark and word_at(ahead, 1) != "that"
        if is_pause and not _spans_pause(words[index].word):
            break
        if not (addressed or lx.is_adverb(word) or word in (",", ":", "like")):
            break
    return None


def _in_addressee(words: Words, verb: int, index: int) -> bool:
    """Whether the word is part of "Sam" in "told Sam checkout is down" or "said to Sam that"."""
    if words[index].word in lx.SUBJECT_PRONOUNS - lx.OBJECT_PRONOUNS:
        return False
    needs_hearer = lx.BASES.get(words[verb].word) in ("tell", "inform", "remind")
    if index == verb + 1 and needs_hearer and word_at(words, verb - 1) not in _LINKING - {""}:
        return True
    return words[index - 1].word in syntax.BEFORE_NOUNS - {"her"} or any(
        t.word == "that" for t in words[index + 1 : index + 5]
    )


def _frame(words: Words, index: int, attitude: str, clause: Words, open_ended: bool) -> Frame:
    end = index
    while end and _helps(words, end - 1):
        end -= 1
    start = end
    while start and end - start < _MAX_SUBJECT and words[start - 1].word not in _NOT_IN_SUBJECT:
        start -= 1
        if words[start].word in lx.SUBJECT_PRONOUNS:
            break
    subject, word = words[start:end], words[index].word
    helpers = frozenset(token.word for token in words[end:index])
    is_verb = word not in _ADJECTIVES and word in lx.BASES
    inflected = is_verb and word not in lx.VERBS and (word in lx.PASTS or word in lx.PARTICIPLES)
    return Frame(
        attitude,
        lx.BASES[word] if is_verb else word,
        subject,
        helpers,
        negated=bool(helpers & _NEGATIVE) or word_at(subject, 0) in _NEGATIVE_SUBJECTS,
        past=inflected or bool(helpers & {"did", "had", "was", "were"}),
        passive=inflected and bool(helpers & _LINKING),
        open_ended=open_ended,
        clause=trimmed(clause),
    )


def _helps(words: Words, index: int) -> bool:
    word = words[index].word
    leads_on = word in lx.BASES and word_at(words, index + 1) == "to"
    return word in _HELPING or lx.is_adverb(word) or leads_on
