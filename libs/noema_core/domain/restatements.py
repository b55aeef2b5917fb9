"""The words with which people open a correction of what they said."""

import re

# These say that something earlier was wrong. "My error budget is spent" does not.
_TAKING_BACK = (
    r"i meant(?: to say| that)?\b(?! to\b)|make that(?= (?-i:[A-Z\d]))"
    r"|(?:(?:small |quick |a )?correction|typo|my (?:mistake|bad|error)|not any ?more"
    r"|(?:scratch|strike|scrap|ignore|disregard|forget) that|(?:to|let me) correct (?:myself|that)"
    r"|i (?:misspoke|mistyped|take (?:that|it) back|stand corrected)"
    r"|i (?:was|am) (?:wrong|mistaken)|i (?:got|had) (?:that|it) wrong"
    r"|(?:that|this)(?:['\u2019]?s| is| was| has) (?:wrong|incorrect|outdated|out of date|changed"
    r"|(?:not|no longer) (?:quite )?(?:right|true|correct|the case))(?: any ?more)?)"
    r"(?: earlier| before| there| about [\w-]+)?(?= ?[,:;.!\u2013\u2014-]|$| (?:it|we|they)\b)"
)
# These may just as well open something new.
_HESITATING = (
    r"(?:actually|in fact|no wait|wait no|oops|whoops)\b"
    r"|(?:(?:oh|ah|um|hmm) )?(?:no|nope|wait|hang on|hold on|sorry|apologies|edit|update|wrong)"
    r"(?= ?[,:;.!\u2014-] | i | actually )"
)
_LEADING = r"(?:(?:oh|ah|um|hmm|well|ok|okay)\b\W+)?"
_EACH = rf"{_LEADING}(?:({_TAKING_BACK})|{_HESITATING})[\s,:;.!\u2013\u2014-]*"
_OPENING = re.compile(rf"\s*(?:{_EACH}){{1,4}}", re.IGNORECASE)


def opening_of(text: str) -> tuple[str, bool]:
    """The words that open it as a correction, if any, and whether they take something back."""
    found = _OPENING.match(text)
    return (found[0], bool(found[1])) if found else ("", False)
