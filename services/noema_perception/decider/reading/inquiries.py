"""Tells what a question asks of the mind."""

import re
from typing import cast

from noema_core.events.assertions import Inquiry, InquiryKind
from noema_perception.decider.reading import lexicon as lx
from noema_perception.decider.reading import tokens
from noema_perception.decider.reading.moods import uninverted

_IDLE = lx.word_list("inquiries.idle")
_ABOUT = "|".join(sorted(lx.word_list("inquiries.about")))
_TELL_ME = re.compile(lx.table("inquiries.requests")["opening"], re.VERBOSE)
_KINDS = tuple(
    (cast(InquiryKind, kind), re.compile(rf"(?:{pattern})(?: (?:{_ABOUT}))*(?: |$|^)"))
    for kind, pattern in (
        line.split(maxsplit=1) for line in lx.table("inquiries.questions")["kinds"].splitlines()
    )
)


def inquiry_of_request(words: tokens.Words) -> Inquiry | None:
    """What a request such as "tell me what you know" asks, if it asks anything."""
    asked = _asked(tokens.without(words, _IDLE))
    return None if asked is None else _classified(uninverted(asked), asked, "memory")


def inquiry_of_question(words: tokens.Words) -> Inquiry:
    words = tokens.without(words, _IDLE) or words
    words = _asked(words) or words
    verbal = any(
        t.word in lx.AUXILIARIES or t.word in lx.PRESENTS or t.word in lx.DIMENSIONS for t in words
    )
    polar = verbal and words[0].word not in lx.QUESTION_WORDS
    return _classified(uninverted(words), words, "belief" if polar else "memory")


def _asked(words: tokens.Words) -> tokens.Words | None:
    match = _TELL_ME.match(tokens.lowered(words))
    if match is None:
        return None
    rest = tokens.trimmed(words[len(match.group().split()) :])
    opener, said = tokens.word_at(rest, 0), {token.word for token in rest}
    # "Tell me when it is back" and "tell me if it fails" ask for something later.
    past = any(lx.is_past(word) or word == "were" for word in said)
    later = opener in ("when", "once", "whenever") or (opener == "if" and not said & lx.AUXILIARIES)
    return None if later and not past and words[0].word != "i" else rest


def _classified(ordered: tokens.Words, typed: tokens.Words, default: InquiryKind) -> Inquiry:
    if tokens.word_at(ordered, 0) in ("if", "whether"):
        ordered = typed = ordered[1:]
        default = "belief"
    text = tokens.lowered(ordered)
    for kind, pattern in _KINDS:
        if match := pattern.match(text):
            taken = len(match.group().split())
            topic = tokens.trimmed(ordered[taken:] if taken else typed)
            vague = tokens.lowered(topic) in lx.INDEFINITES
            return Inquiry(kind=kind, topic="" if vague else tokens.text_of(topic))
    return Inquiry(kind=default, topic=tokens.text_of(typed))
