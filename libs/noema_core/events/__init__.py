"""Every event that the log can hold. Importing the package registers them all."""

from noema_core.events import (
    approvals,
    attention,
    beliefs,
    commitments,
    execution,
    intentions,
    minds,
    perception,
    plans,
    predictions,
    system,
    wants,
)

__all__ = [
    "approvals",
    "attention",
    "beliefs",
    "commitments",
    "execution",
    "intentions",
    "minds",
    "perception",
    "plans",
    "predictions",
    "system",
    "wants",
]
