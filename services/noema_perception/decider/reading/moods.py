"""Tells a question from an order and a statement, by word order."""

from noema_perception.decider.reading import lexicon as lx
from noema_perception.decider.reading import syntax
from noema_perception.decider.reading.tokens import Words, phrase_at, word_at

_QUESTION_OPENERS = lx.word_list("grammar.question_openers")
_REQUEST_OPENERS = lx.word_list("grammar.request_openers")
_STATIVE = lx.word_list("verbs.stative")
_NEVER_ORDERS = lx.word_list("verbs.never_orders")
_TAGS = lx.word_list("grammar.question_tags")
_ASKED_OF = frozenset({"you", "someone", "somebody"})


def is_question(words: Words) -> bool:
    if phrase_at(words, 0, _QUESTION_OPENERS) or syntax.inverted_subject(words) is not None:
        return True
    if word_at(words, 0) in lx.PREPOSITIONS and word_at(words, 1) != "which":
        words = words[1:]
    opener, second = word_at(words, 0), word_at(words, 1)
    if opener not in lx.QUESTION_WORDS or second == "to":
        return False
    if second in ("", ",", "many", "much") or word_at(words, 2) in ("hell", "heck"):
        return True
    # "What I need is ..." and "when the disk fills ..." keep the order of a statement.
    if second in syntax.OPENS_OBJECT:
        return opener == "why" and syntax.finite_verb(words[1:]) is None
    verb = syntax.finite_verb(words)
    if verb is None:
        return opener not in ("when", "where", "how")
    if opener in ("when", "where"):
        return verb == syntax.after_adverbs(words, 1) and words[verb].word in lx.AUXILIARIES
    if opener == "how":
        return second in lx.AUXILIARIES or syntax.inverted_subject(words[verb:]) is not None
    return not (opener == "what" and _is_cleft(words[verb:]))


def _is_cleft(words: Words) -> bool:
    """Whether the words after "what" go on as in "what worries me is the disk"."""
    if words[0].word in lx.BE or syntax.inverted_subject(words) is not None:
        return False
    for token in words[1 : syntax.LOOKAHEAD]:
        if token.word in syntax.OPENS_CLAUSE:
            return False
        if token.word in ("is", "was"):
            return True
    return False


def is_request(words: Words) -> bool:
    if phrase_at(words, syntax.after_adverbs(words, 0), _REQUEST_OPENERS):
        return True
    if word_at(words, 0) in ("can", "could", "would", "will") and word_at(words, 1) in _ASKED_OF:
        verb = word_at(words, syntax.after_adverbs(words, 2))
        return verb.isalpha() and verb not in _STATIVE
    if is_question(words):
        return False
    polite = word_at(words, len(words) - 1) == "please" and syntax.finite_verb(words) is None
    return polite or is_order(words)


def is_order(words: Words) -> bool:
    """Whether the words open with a verb in the imperative."""
    start = syntax.after_adverbs(words, 0)
    words = words[start : start + syntax.LOOKAHEAD]
    verb, second, third = word_at(words, 0), word_at(words, 1), word_at(words, 2)
    if verb == "do" and second == "not":
        return third not in lx.SUBJECT_PRONOUNS and third not in ("know", "think", "see")
    if verb not in lx.VERBS:
        return _is_unlisted_order(words)
    if verb in _NEVER_ORDERS or second in lx.AUXILIARIES or second in ("'s", ":"):
        return False
    if second in syntax.OPENS_OBJECT or second in lx.QUESTION_WORDS or second in ("if", "whether"):
        return True
    if lx.is_past(second) and second not in lx.VERBS:
        # "restart failed pods", but "restart failed again".
        return verb in lx.PLAIN_VERBS or (second in lx.PARTICIPLES and lx.is_plural(third))
    if verb in lx.PLAIN_VERBS:
        return second in lx.FUNCTION_WORDS or third not in lx.BE or verb in ("make", "be")
    return not _is_subject(words)


def _is_unlisted_order(words: Words) -> bool:
    """An unknown word that takes an object is a verb all the same."""
    verb = word_at(words, 0)
    known = verb in lx.FUNCTION_WORDS or verb in lx.BASES or lx.is_description(verb)
    return (
        verb.isalpha()
        and not (known or verb.endswith("s"))
        and word_at(words, 1) in ("the", "your", "it", "them", "yourself")
        and syntax.finite_verb(words[1:]) is None
    )


def _is_subject(words: Words) -> bool:
    """Whether the first word, which may be a verb, is a noun here: "load balancer is down"."""
    second, third = word_at(words, 1), word_at(words, 2)
    if second in lx.PARTICLES:
        return third in lx.AUXILIARIES
    if second == "of":
        return True
    is_state = second in lx.DIMENSIONS and second not in lx.PREPOSITIONS
    if is_state and (not third or third in lx.FUNCTION_WORDS):
        return True
    verb = syntax.finite_verb(words)
    if verb is None or any(
        t.word in syntax.OPENS_CLAUSE or t.word in ("and", "to") for t in words[1:verb]
    ):
        return False
    # The last word of "check error rates" is no verb, as it is in "load balancer returns errors".
    word, following = words[verb].word, word_at(words, verb + 1)
    may_be_noun = word in lx.PRESENTS and lx.BASES[word] not in lx.PLAIN_VERBS
    closes = not following.isalnum() or following in lx.PREPOSITIONS or following in lx.COORDINATORS
    return not (may_be_noun and closes and verb > 1)


def tag_length(words: Words, asked: bool) -> int:
    """How many tokens at the end turn a statement into a question: ", isn't it" or ", right?"."""
    last = len(words) - 1
    word, after_comma = word_at(words, last), word_at(words, last - 1) == ","
    if word in _TAGS and last > 1:
        if after_comma and (asked or word in ("right", "eh", "huh")):
            return 2
        return int(asked and word == "right" and last > 2 and not is_question(words))
    auxiliary = last - 1 - (word_at(words, last - 1) == "not")
    tagged = word_at(words, auxiliary) in lx.AUXILIARIES and word_at(words, auxiliary - 1) == ","
    return last - auxiliary + 2 if tagged and word in lx.SUBJECT_PRONOUNS else 0


def uninverted(words: Words) -> Words:
    """A question in the order of a statement: "is it down" as "it is down"."""
    start = 0
    if word_at(words, 0) in lx.QUESTION_WORDS:
        start = next((i for i, t in enumerate(words[:5]) if t.word in lx.AUXILIARIES), 0)
    end = syntax.inverted_subject(words[start:])
    if end is None:
        return words
    subject = start + (2 if word_at(words, start + 1) == "not" else 1)
    verbs = [token.with_text(token.word) for token in words[start:subject]]
    return [*words[:start], *words[subject : start + end], *verbs, *words[start + end :]]
