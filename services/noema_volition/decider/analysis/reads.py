"""Tells one read from another, so that none is made twice."""

import orjson

from noema_core.base.values import Json

# These say where the target is, or how much to read. To vary them is to repeat the read.
_INCIDENTAL = ("service", "cluster", "namespace", "kind", "pod", "since", "limit")


def what_is_asked(target: str, parameters: Json) -> str:
    """The parameters that its target does not stand for."""
    rest = {k: v for k, v in parameters.items() if not (target and k in _INCIDENTAL)}
    return orjson.dumps(rest, option=orjson.OPT_SORT_KEYS).decode() if rest else ""


def read_key(capability: str, target: str, parameters: Json | None = None) -> str:
    """As in the plain investigation, subjects are told apart by name."""
    asked = "".join(what_is_asked(target, parameters or {}).split())
    return f"{capability} {asked}{target.rpartition('/')[2].lower()}"
