"""Tells the names of machines from words."""

import re


def is_identifier(word: str) -> bool:
    """Whether a lower-case word is spelled as machines are named: db-1, web03, api.example.org."""
    if word.isalpha() or not re.fullmatch(r"[a-z0-9][a-z0-9._:-]{2,252}", word):
        return False
    if re.fullmatch(r"\d{1,3}(\.\d{1,3}){3}(:\d+)?", word):
        return True
    if not word[0].isalpha() or re.fullmatch(r"[a-z][\d.]+", word):
        return False
    return bool(re.search(r"\d|[a-z]{2}\.[a-z]{2}", word))
