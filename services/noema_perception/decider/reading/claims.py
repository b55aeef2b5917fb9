"""Puts a proposition into the normal form that beliefs are kept under."""

from noema_core.events.assertions import Claim
from noema_core.events.perception import Scope
from noema_perception.decider.reading.names import normal_name, normal_value


def claim_of_fact(subject: str, predicate: str, value: str, scope: Scope | None) -> Claim:
    predicate, value = normal_value(predicate), normal_value(value)
    if predicate == "is" and value in ("up", "down", "healthy"):
        predicate = "status"
    scope = scope or ("transient" if predicate == "status" else "unknown")
    return Claim(
        subject=normal_name(subject),
        predicate=predicate,
        value=value,
        scope=scope,
        exclusive=scope == "transient",
    )
