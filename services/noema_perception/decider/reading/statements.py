"""Turns a clause, and each clause inside it, into assertions."""

from dataclasses import dataclass, field, replace

from noema_core.events.assertions import Assertion, Claim, Stance
from noema_perception.decider.reading import lexicon as lx
from noema_perception.decider.reading.clauses import Clause, clause_of, distributed
from noema_perception.decider.reading.footing import Footing, footing_within
from noema_perception.decider.reading.frames import find_frame, trailing_frame
from noema_perception.decider.reading.moods import is_question, uninverted
from noema_perception.decider.reading.propositions import claim_of_clause
from noema_perception.decider.reading.syntax import starts_clause
from noema_perception.decider.reading.tokens import (
    Words,
    lowered,
    phrase_at,
    trimmed,
    without,
    word_at,
    written,
)

LONGEST_TEXT = 500
_DEEPEST = 4
_HEDGING_OPENERS = lx.listed("grammar.hedging_openers")
_OPINION_MARKERS = lx.listed("grammar.opinion_markers")
_WISHES = lx.listed("grammar.wishes")

# How sure a reading is.
CLEAR = 0.9
PARTIAL = 0.7
FRAGMENT = 0.3
UNREAD = 0.1


@dataclass
class Statements:
    """The assertions of one text so far, and what its later clauses can refer back to."""

    speaker: str
    assertions: list[Assertion] = field(default_factory=list)
    # The subject of the last clause, for a verb that shares it.
    subject: Words = ()
    # What "it" means next.
    antecedent: str = ""
    # The last person whose word was passed on, for "she said".
    reporter: str = ""
    # Whose words each quotation is.
    quoted_from: dict[int, str] = field(default_factory=dict)

    def add(self, words: Words, footing: Footing, depth: int = 0) -> Footing:
        """Reads a clause, and returns the footing of the innermost clause in it."""
        words, footing = _unframed(words, footing)
        if not words:
            return footing
        opener = (
            words[0].word
            if words[0].word in lx.QUESTION_WORDS and footing.stance == "questions"
            else ""
        )
        ordered = uninverted(words) if footing.stance == "questions" else words
        frame = (trailing_frame(ordered) or find_frame(ordered)) if depth < _DEEPEST else None
        if opener:
            self._record(Clause([], words, []), footing, None, CLEAR)
        elif frame or depth == _DEEPEST:
            self._record(clause_of(ordered), footing, None, CLEAR)
        else:
            self._add_simple(clause_of(ordered), footing, depth)
        if frame is None or not frame.clause:
            return footing
        inner = footing_within(frame, footing, opener)
        if inner.source.lower() in ("he", "she", "they") and self.reporter:
            inner = replace(inner, source=self.reporter)
        if inner.source != self.speaker:
            self.reporter = inner.source
        if frame.clause[0].quote:
            self.quoted_from.setdefault(frame.clause[0].quote, inner.source)
            if is_question(frame.clause):
                inner = replace(inner, stance="questions")
        if inner.stance == "asserts" and phrase_at(frame.clause, 0, lx.CONDITIONS):
            inner = inner.taking("supposes")
        return self.add(frame.clause, inner, depth + 1)

    def add_unread(self, words: Words, stance: Stance) -> None:
        self._record(Clause([], words, []), Footing(self.speaker, stance), None, UNREAD)

    def _add_simple(self, clause: Clause, footing: Footing, depth: int) -> None:
        if not depth and footing.stance == "asserts" and word_at(clause.predicate, 0) == "would":
            footing = replace(footing, hypothetical=True)
        self.subject = clause.subject
        quote = _quotation(clause)
        me = self.quoted_from.get(quote, "") if quote else self.speaker
        members = distributed(replace(clause, hedged=clause.hedged or footing.hedged))
        antecedent, self.antecedent = self.antecedent, ""
        for member in members:
            claim = claim_of_clause(member, me, antecedent)
            # Words put in the mind's own mouth are no evidence for it.
            if footing.source.lower() == "you" or (
                claim and len(claim.subject + claim.value) > LONGEST_TEXT
            ):
                claim = None
            if claim and footing.kind != "claim":
                claim = claim.but(kind=footing.kind)
            self._record(
                member,
                footing,
                claim,
                CLEAR if claim else PARTIAL if member.predicate else FRAGMENT,
            )
            if claim and len(members) == 1:
                self.antecedent = _antecedent(member, claim, antecedent)

    def _record(
        self, clause: Clause, footing: Footing, claim: Claim | None, confidence: float
    ) -> None:
        quote = _quotation(clause)
        source = (
            self.quoted_from.get(quote, footing.source)
            if footing.source == self.speaker
            else footing.source
        )
        self.assertions.append(
            Assertion(
                proposition=written(clause.words)[:LONGEST_TEXT],
                attributed_to=source if source == self.speaker else source[:LONGEST_TEXT],
                stance=footing.stance,
                firmness="hedged" if footing.hedged or clause.hedged else "plain",
                negated=clause.negated,
                hypothetical=footing.hypothetical,
                reported=footing.reported or source != self.speaker,
                quoted=bool(quote),
                confidence=confidence,
                claim=claim,
            )
        )


def _quotation(clause: Clause) -> int:
    """The quotation that the clause lies in. A quoted name or value does not make one."""
    words = clause.words
    return (
        words[0].quote
        if words and words[0].quote == (clause.predicate or words[-1:] or words)[0].quote
        else 0
    )


def _antecedent(clause: Clause, claim: Claim, earlier: str) -> str:
    """What "it" plainly means next: the subject, unless an object competes with it."""
    subject = lowered(clause.subject)
    if subject == "it":
        return earlier
    has_object = claim.value and word_at(clause.predicate, 0) not in lx.BE and not claim.exclusive
    return "" if subject == "i" or has_object else written(clause.subject)


def _unframed(words: Words, footing: Footing) -> tuple[Words, Footing]:
    """Lifts out the set phrases that frame a clause: "looks like", "imo", "according to"."""
    if (length := phrase_at(words, 0, _HEDGING_OPENERS)) and starts_clause(trimmed(words[length:])):
        words, footing = trimmed(words[length:]), replace(footing, hedged=True)
    if len(rest := without(words, _OPINION_MARKERS)) < len(words):
        words, footing = trimmed(rest), replace(footing, kind="opinion")
    if len(rest := without(words, _WISHES)) < len(words):
        words, footing = trimmed(rest), footing.taking("supposes")
    if any(token.word == "presumably" for token in words):
        footing = replace(footing, kind="assumption")
    for index, token in enumerate(words):
        length = (
            2
            if lowered(words[index : index + 2]) == "according to"
            else int(token.word == "per" and index == 0)
        )
        if not length:
            continue
        start = index + length
        end = next((i for i in range(start, len(words)) if words[i].word in (",", ":")), len(words))
        if index == 0 and end == len(words):
            end = start + 1 + (word_at(words, start) in lx.DETERMINERS)
        if source := written(words[start:end]):
            return trimmed(
                [*trimmed(words[:index]), *words[end + (word_at(words, end) == ",") :]]
            ), replace(footing, source=source, reported=True)
    return words, footing
