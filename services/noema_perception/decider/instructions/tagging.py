"""Turns a sentence into tagged words, and compiles the patterns of `wordings.toml`."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from noema_perception.decider.instructions.times import TIME, spelt_out
from noema_perception.decider.reading import lexicon as lx

WORDINGS: dict[str, Any] = tomllib.loads((files(__package__) / "wordings.toml").read_text("utf-8"))
NAME_TAGS = ("N", "I")
_TERM = re.compile(r"[A-Za-z][A-Za-z-]*|,(?![\d}])")
# These have a hyphen, as names do.
_DESCRIBES = re.compile(
    r"(?:mid|non|half|long|well|in|on)-[a-z]+|[a-z]+-(?:only|[a-z]{3,}(?:ing|ed))"
)
_FOLLOW_VERBS = frozenset(WORDINGS["follow_verbs"].split())


def _entries(listed: str) -> list[str]:
    return [entry.replace("_", " ") for entry in listed.split()]


def _forms(verb: str) -> Iterator[tuple[str, str]]:
    head, space, rest = verb.partition(" ")
    stems = (head, head.removesuffix("e"), head + head[-1], re.sub("y$", "i", head))
    for tag, endings in (("VS", ("s", "es")), ("VING", ("ing",)), ("VED", ("ed",))):
        yield from ((stem + ending + space + rest, tag) for stem in stems for ending in endings)
    yield verb, "V"


_COURTESIES, _FILLERS, _KINDS, _CONNECTIVES, _OPENERS = (
    frozenset(_entries(WORDINGS[name]))
    for name in ("courtesies", "fillers", "kinds", "connectives", "openers")
)
_SPELLINGS = {each: to for to, listed in WORDINGS["spellings"].items() for each in _entries(listed)}
_VERBS = {
    form: (tag, capability)
    for capability, listed in WORDINGS["verbs"].items()
    for verb in _entries(listed)
    for form, tag in _forms(verb)
}
# No name follows these, unless the order is inverted: "on no account must shop be restarted".
_BEFORE_VERBS = lx.AUXILIARIES | {"be", "been", "being", "i", "we", "they", "it", "not", "never"}
_TURNS = frozenset(_TERM.findall(WORDINGS["parts"]["TURNS"])) - {",", "and", "but", "so"}
_PATTERNS = [WORDINGS[name] for name in ("parts", "instructions", "qualifiers", "cues")]
_GRAMMAR = lx.FUNCTION_WORDS | {*_entries(WORDINGS["not_names"])}
_KNOWN = _GRAMMAR.union(
    _OPENERS, _CONNECTIVES, *(_TERM.findall(" ".join(map(str, e.values()))) for e in _PATTERNS)
)


@cache
def _scanner() -> re.Pattern[str]:
    phrases = [e for e in (*_FILLERS, *_OPENERS, *_SPELLINGS, *_VERBS) if re.search(r"[^\w-]", e)]
    phrase = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
    return re.compile(
        rf"`(?P<code>[\w.@/*-]+)`|(?P<phrase>{phrase})(?![\w-])|(?P<time>{TIME})"
        r"|(?P<word>(?<=\w)'s\b|\w(?:[\w.@/-]*\w)?(?:-\*)?)|(?P<mark>[,;:()\u2013\u2014]| -+ )"
    )


def _expanded(pattern: str) -> str:
    def term(found: re.Match[str]) -> str:
        part = WORDINGS["parts"].get(found[0])
        return f"(?:{_expanded(part)})" if part else f"(?:{found[0]}~)"

    return _TERM.sub(term, re.sub(r"\((?!\?)", "(?:", pattern))


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Each tag ends in a tilde. Compiling waits for the first use, since it takes a while."""
    return re.compile("".join(_expanded(pattern).split()))


@dataclass(frozen=True, slots=True)
class Word:
    """A word, and what a pattern sees of it."""

    tag: str
    text: str
    # Its offset in the sentence.
    start: int
    capability: str = ""


@dataclass(frozen=True, slots=True)
class Time:
    """A phrase such as "until Monday"."""

    phrase: str
    # The index of the word that it stood before.
    at: int
    # Whether it is a clause by itself, as in "Tonight, leave it alone".
    is_apart: bool


@dataclass
class Tagged:
    """A sentence in lower case, with its fillers dropped and its times set aside."""

    text: str
    words: list[Word] = field(default_factory=list)
    times: list[Time] = field(default_factory=list)
    # The indexes at which a clause may begin.
    clauses: set[int] = field(default_factory=lambda: {0})

    def tags(self, start: int = 0) -> str:
        return "".join(f"{word.tag}~" for word in self.words[start:])

    def end_of_match(self, pattern: str, start: int) -> int | None:
        found = compiled(pattern).match(self.tags(start))
        return start + found[0].count("~") if found else None

    def ends_in(self, pattern: str) -> bool:
        return self.find(f"({pattern}) $", max(0, len(self.words) - 2)) is not None

    def find(self, pattern: str, start: int = 0) -> int | None:
        """The index of the first word at which the pattern matches."""
        found = compiled(f"(?<![^~])({pattern})").search(tags := self.tags(start))
        return start + tags.count("~", 0, found.start()) if found else None


def tagged(sentence: str, mind: str) -> Tagged:
    result = Tagged(spelt_out(" ".join(sentence.lower().split())))
    words = result.words
    for found in _scanner().finditer(result.text):
        text, opens = found[found.lastgroup or 0], len(words) in result.clauses
        if text == ":" and result.ends_in("not V"):
            continue
        if found["mark"]:
            # "Do not, under any circumstances, restart it" reads on past its commas.
            if words and words[-1].tag != "," and not result.ends_in("(do|must|should) not|never"):
                words.append(Word(",", text, found.start()))
            result.clauses.add(len(words))
        elif found["time"]:
            ends_clause = re.match(r"\s*(?:[,;:.!]|$)", result.text[found.end() :])
            opens = opens or (len(words) - 1 in result.clauses and words[-1].tag == "not")
            result.times.append(Time(text, len(words), is_apart=bool(opens and ends_clause)))
        elif found["code"]:
            words.append(Word("I", text, found.start()))
        elif text in _COURTESIES or (
            text == mind and not words and result.text[found.end() :][:1] == ","
        ):
            result.clauses.add(len(words))
        elif text not in _FILLERS and not _is_adverb(text, words):
            parts = text.split("/")
            spelt = " or ".join(parts) if parts[1:] and set(parts) <= _VERBS.keys() else ""
            for each in (_SPELLINGS.get(text) or spelt).split() or [text]:
                words.append(_word(each, found.start(), words))
            if text in _CONNECTIVES or (opens and text in (*_OPENERS, mind)):
                result.clauses.add(len(words))
    while words and words[-1].tag == ",":
        words.pop()
    for index, word in enumerate(words[:-1]):
        # "Stop restarting it" does not speak of stopping a service.
        following = words[index + 1]
        is_act = following.tag in ("VING", "VS", "all", "any") or following.text == "trying"
        if word.text == "stop" and is_act:
            words[index] = Word("stop", word.text, word.start)
    unmarked = WORDINGS["qualifiers"]["unmarked_clause"]
    if (before := result.find(unmarked)) is not None and result.find("if|when|why") is None:
        result.clauses.add(before + 1)
    wish = WORDINGS["qualifiers"]["before_a_wish"]
    if (at := result.find(wish)) is not None and not any(w.tag in _TURNS for w in words[:at]):
        result.clauses.add(result.end_of_match(wish, at) or 0)
    return result


def _is_adverb(text: str, before: list[Word]) -> bool:
    """As in "don't blindly restart it"."""
    precedes_verb = bool(before) and before[-1].tag in ("not", "never", "be", "is", "are")
    return precedes_verb and bool(re.fullmatch("[a-z]{3,}[^p]ly", text)) and text not in _KNOWN


def _word(text: str, start: int, before: list[Word]) -> Word:
    last = before[-1].tag if before else ""
    if text in _VERBS:
        return Word(_VERBS[text][0], text, start, _VERBS[text][1])
    is_object = last in ("V", "VING") and text not in _GRAMMAR and text not in _FOLLOW_VERBS
    if text in _KINDS:
        tag = "K"
    elif text == "'s" or (text in _KNOWN and not is_object):
        tag = text.lstrip("'").replace(" ", "")
    elif _DESCRIBES.fullmatch(text) and not is_object:
        tag = "W" if last in lx.AUXILIARIES else "N"
    elif not text.isalpha():
        tag = "I" if re.search("[a-z]", text) and "'" not in text else "W"
    elif last in _BEFORE_VERBS and not (len(before) > 1 and before[-2].tag == "never" != last):
        tag = "W"
    else:
        # "Billing" is a name, but not in "shop migrating".
        named = next((word.tag for word in reversed(before[-3:]) if word.tag != "K"), "")
        is_described = named in (*NAME_TAGS, "s") and text.endswith(("ing", "ed", "ly"))
        tag = "W" if is_described or (last == "VS" and text.endswith("ed")) else "N"
    return Word(tag, text, start)
