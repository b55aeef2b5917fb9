"""The normal form that beliefs are kept under, the same for facts and for sentences."""

import re

from noema_core.events.assertions import Claim
from noema_core.events.perception import Scope
from noema_perception.decider.reading import lexicon as lx
from noema_perception.decider.reading.names import normal_name, normal_value

ROLES = lx.listed("claims.roles")
ATTRIBUTES = lx.listed("claims.attributes")
SYNONYMS = lx.table("claims.synonyms")
_SINGLE_VALUED = (
    lx.listed("claims.single_valued") | ROLES | ATTRIBUTES | set(lx.DIMENSIONS.values())
)
_ELECTING = lx.listed("claims.electing")
_MANY_VALUED = lx.listed("claims.many_valued")


def claim_of_fact(subject: str, predicate: str, value: str, scope: Scope | None) -> Claim:
    """A given scope is kept. Without one, the wording decides."""
    subject, predicate, value = (
        normal_name(subject),
        _normal_predicate(predicate),
        normal_value(value),
    )
    if predicate == "is":
        predicate, exclusive = _dimension(subject, value, scope)
    else:
        exclusive = _is_single_valued(predicate, value)
    if predicate == "duty":
        value = SYNONYMS.get(value, value)
    if scope is None:
        passing = exclusive or (
            predicate in ("is", "quality") and lx.is_gerund(value.partition(" ")[0])
        )
        scope = "transient" if passing else "persistent" if predicate in _MANY_VALUED else "unknown"
    elif scope == "transient":
        exclusive = predicate not in _MANY_VALUED
    return Claim(
        subject=subject, predicate=predicate, value=value, scope=scope, exclusive=exclusive
    )


def _normal_predicate(text: str) -> str:
    predicate = normal_value(text)
    verb, _, rest = predicate.replace("_", " ").partition(" ")
    if verb in ("am", "are", "be") and not rest:
        return "is"
    for spelling in (f"{verb} {rest}".strip(), f"{lx.present_of(verb)} {rest}".strip()):
        # A bare "host" or "call" is the noun, where "like" and "depend on" are verbs.
        is_noun = (
            not rest and verb in lx.VERBS and verb not in lx.PLAIN_VERBS | {"like", "love", "use"}
        )
        if spelling in _MANY_VALUED | _SINGLE_VALUED and not is_noun:
            return spelling
    return "status" if SYNONYMS.get(predicate) == "status" else predicate


def _is_single_valued(predicate: str, value: str) -> bool:
    if predicate in _MANY_VALUED:
        return False
    words = re.split(r"[ _.-]", predicate)
    if predicate in _SINGLE_VALUED or words[0] in ("favourite", "favorite", "current"):
        return True
    if words[0] in lx.AUXILIARIES or words[0] in lx.PRESENTS or lx.is_past(words[0]):
        return False
    return SYNONYMS.get(words[-1], words[-1]) in _SINGLE_VALUED


def _dimension(subject: str, value: str, scope: Scope | None) -> tuple[str, bool]:
    """The predicate for "subject is value", and whether it has one value at a time."""
    words = subject.split() or [""]
    if fills(words, value):
        return "is", True
    if (
        dimension := lx.DIMENSIONS.get(value)
        or lx.DIMENSIONS.get(SYNONYMS.get(value, ""))
        or lx.DIMENSIONS.get(value.removeprefix("back "))
    ):
        return dimension, True
    if re.fullmatch(r"[\d.]{1,12} ?%( full| used)?", value):
        return "level", True
    # "The primary is lagging" must not pass for another answer to which host it is.
    return ("quality" if is_slot(words) and scope != "transient" else "is"), False


def is_slot(subject: list[str]) -> bool:
    """Whether the subject is a post or a property, as "the primary" and "the version" are."""
    head = SYNONYMS.get(subject[-1], subject[-1])
    return head in ATTRIBUTES or subject[-1] in ROLES or subject[0] in _ELECTING


def fills(subject: list[str], value: str) -> bool:
    """Whether the value says what a post or property is, and does not just describe it."""
    words = value.split()
    if not is_slot(subject) or not 1 <= len(words) <= 4:
        return False
    head = SYNONYMS.get(subject[-1], subject[-1])
    if head == "status" or (head in ATTRIBUTES - {"host", "endpoint"} and value in lx.DIMENSIONS):
        return True
    return value not in lx.DIMENSIONS and not any(
        word in lx.FUNCTION_WORDS or (word.isalpha() and lx.is_description(word)) for word in words
    )
