"""What a person forbids or commands in words, apart from orders to use a capability."""

from typing import Literal

from noema_core.base.sealing import SealedText
from noema_core.base.values import Value, WallTime
from noema_core.domain.orders import Order

# As a capability, every one that writes. As a target, all of them.
ANY = "*"

Verb = Literal["lift", "silence", "unsilence", "acknowledge", "pause", "resume"]
Kind = Literal[Verb, "hold", "order"]

NOT_DONE: dict[Kind, str] = {
    "hold": "I have NOT put a hold on anything",
    "lift": "I have NOT lifted any hold",
    "silence": "I have NOT silenced anything",
    "unsilence": "I have NOT ended any silence",
    "acknowledge": "I have NOT acknowledged anything",
    "pause": "I have NOT paused",
    "resume": "I have NOT resumed",
    "order": "I have NOT ordered any action",
}
EXAMPLES: dict[Kind, str] = {
    "hold": "Don't restart shop for 4 hours",
    "lift": "Lift the hold on shop",
    "silence": "Silence shop for 1 hour",
    "unsilence": "Unsilence shop",
    "acknowledge": "Acknowledge shop",
    "pause": "Pause",
    "order": "Restart shop",
}
# For each, a wording that is understood by rule, and the time that it has if none is given.
_WORDINGS = {
    "hold": ("Leave {} alone", ""),
    "no_restart": ("Don't restart {}", ""),
    "lift": ("Lift the hold on {}", ""),
    "silence": ("Silence {}", "for 1 hour"),
    "unsilence": ("Unsilence {}", ""),
    "acknowledge": ("Acknowledge {}", ""),
    "pause": ("Pause", ""),
    "restart": ("Restart {}", ""),
    "rollback": ("Roll back {}", ""),
}


class Prohibition(Order):
    """An action that a message forbids. `service` has the speaker's words for its target."""

    # True for "never", and false for "don't".
    for_good: bool
    until: WallTime | None = None
    unless_approved: bool = False
    # A time or a condition that came with it, and was not understood.
    unread: SealedText = ""


class Instruction(Value):
    """A command that was given in words."""

    verb: Verb
    # The speaker's words. Empty for whatever the conversation is about.
    target: SealedText = ""
    # For a lift: what is allowed again.
    capability: str = ANY
    # For a silence: the one alert that it covers, and its end.
    alert: SealedText = ""
    until: WallTime | None = None


class Unfollowed(Value):
    """What seems to be a hold or a command, and is not carried out."""

    kind: Kind
    # With `possible`, the sentence may well be a question or a statement. With `negated`, it
    # forbids a command, as in "never silence it".
    reason: Literal["unclear", "possible", "negated", "role", "too_many"] = "unclear"
    # What may have been meant, in a wording that works.
    wording: SealedText = ""
    # Whether it may have been a hold instead. Opposites are much alike in meaning.
    or_hold: bool = False


def wording_of(kind: str, target: str, time: str = "") -> str:
    form, usual_time = _WORDINGS[kind]
    everything = "anything" if kind == "no_restart" else "everything"
    named = everything if target == ANY else target or "it"
    return f"{form.format(named)} {time or usual_time}".strip()
