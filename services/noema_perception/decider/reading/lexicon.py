"""The reader's word lists, loaded once, and the forms of its verbs."""

import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

_FILES: dict[str, Any] = {
    name: tomllib.loads((files(__package__) / "words" / f"{name}.toml").read_text("utf-8"))
    for name in ("claims", "frames", "grammar", "inquiries", "names", "verbs")
}


def table(path: str) -> Mapping[str, str]:
    file, key = path.split(".")
    return dict(_FILES[file][key])


def listed(*paths: str) -> frozenset[str]:
    """The words and phrases of lists named as `file.list`."""
    lists = (_FILES[file][key] for file, key in (path.split(".") for path in paths))
    return frozenset(entry.replace("_", " ") for entries in lists for entry in entries.split())


def classes(path: str) -> Mapping[str, str]:
    """For each word in a table of lists, the name of its list."""
    return {
        entry.replace("_", " "): name
        for name, entries in table(path).items()
        for entry in entries.split()
    }


BE = listed("grammar.be")
HAVE = listed("grammar.have")
DO = listed("grammar.do")
MODALS = listed("grammar.modals")
AUXILIARIES = BE | HAVE | DO | MODALS
SUBJECT_PRONOUNS = listed("grammar.subject_pronouns")
OBJECT_PRONOUNS = listed("grammar.object_pronouns")
INDEFINITES = listed("grammar.indefinites")
DEMONSTRATIVES = listed("grammar.demonstratives")
PRONOUNS = SUBJECT_PRONOUNS | OBJECT_PRONOUNS | INDEFINITES | DEMONSTRATIVES
POSSESSIVES = listed("grammar.possessives")
DETERMINERS = listed("grammar.determiners") | POSSESSIVES
QUESTION_WORDS = listed("grammar.question_words")
PREPOSITIONS = listed("grammar.prepositions")
PARTICLES = listed("grammar.particles")
COORDINATORS = listed("grammar.coordinators")
CONDITIONS = listed("grammar.conditions")
OCCASIONS = listed("grammar.occasions")
SUBORDINATORS = listed("grammar.subordinators") | CONDITIONS | OCCASIONS
NEGATIONS = listed("grammar.negations")
HEDGES = listed("grammar.hedges")
_ADVERBS = listed("grammar.adverbs") | HEDGES | NEGATIONS
_SINGULARS = listed("grammar.singulars")
_NOT_ADVERBS = listed("grammar.not_adverbs")
FUNCTION_WORDS = (
    AUXILIARIES
    | PRONOUNS
    | DETERMINERS
    | QUESTION_WORDS
    | PREPOSITIONS
    | PARTICLES
    | COORDINATORS
    | (SUBORDINATORS - {"cause"})
    | _ADVERBS
    | {"been", "being", "than", "please"}
)

DIMENSIONS = classes("claims.dimensions")
EVALUATIONS = listed("claims.evaluations")
ADJECTIVES = listed("claims.adjectives") | EVALUATIONS

PLAIN_VERBS = listed("verbs.plain")
VERBS = PLAIN_VERBS | listed("verbs.ambiguous")
_DOUBLING = listed("verbs.doubling")
_IRREGULAR = {forms[0]: forms[1:] for forms in (v.split("/") for v in listed("verbs.irregular"))}


def _stem(verb: str) -> str:
    doubles = verb in _DOUBLING or re.fullmatch(r"[^aeiou]+[aeiou][^aeiouwxy]", verb)
    return verb + verb[-1] if doubles else verb.removesuffix("e")


def present_of(verb: str) -> str:
    """The third person singular."""
    if verb in ("be", "have"):
        return "is" if verb == "be" else "has"
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "x", "z", "ch", "sh", "o")) else "s")


def past_of(verb: str) -> str:
    if verb == "be":
        return "was"
    if verb in _IRREGULAR:
        return _IRREGULAR[verb][0]
    return verb[:-1] + "ied" if re.search(r"[^aeiou]y$", verb) else _stem(verb) + "ed"


# Each maps a form to its base.
PRESENTS = {present_of(verb): verb for verb in sorted(VERBS)}
PASTS = {past_of(verb): verb for verb in sorted(VERBS)}
PARTICIPLES = {
    _IRREGULAR[verb][1] if verb in _IRREGULAR else past_of(verb): verb
    for verb in sorted(VERBS - {"be"})
}
GERUNDS = {(v if v.endswith("ee") or v == "be" else _stem(v)) + "ing": v for v in sorted(VERBS)}
BASES = GERUNDS | PARTICIPLES | PASTS | PRESENTS | {verb: verb for verb in VERBS}


def is_adverb(word: str) -> bool:
    return word in _ADVERBS or (
        len(word) > 4 and word.endswith("ly") and word.isalpha() and word not in _NOT_ADVERBS
    )


def _looks_past(word: str) -> bool:
    return len(word) > 4 and word.endswith("ed") and not word.endswith("eed")


def is_past(word: str) -> bool:
    return word in PASTS or _looks_past(word)


def is_participle(word: str) -> bool:
    return word in PARTICIPLES or word in ("been", "got") or _looks_past(word)


def is_gerund(word: str) -> bool:
    return word in GERUNDS or (len(word) > 6 and word.endswith("ing") and "thing" not in word)


def is_description(word: str) -> bool:
    """Whether the word says how a thing is, as adjectives and participles do."""
    return (
        word in ADJECTIVES
        or word in DIMENSIONS
        or (is_participle(word) and word not in VERBS)
        or is_gerund(word)
        or (len(word) > 6 and word.endswith(("ous", "ful", "less", "ible", "able", "ish")))
        or (word.startswith("un") and word[2:] in ADJECTIVES)
    )


def is_plural(word: str) -> bool:
    return word in ("people", "children", "men", "women") or (
        word.endswith("s")
        and not word.endswith(("ss", "us", "is", "'s"))
        and word not in _SINGULARS
    )
