"""The part of a reply that says what was and was not done about holds, commands and orders.

It is never left to a model, which could claim a hold that was not made.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from noema_cognition.decider.records.conversation import InboxItem
from noema_cognition.decider.replies.draft import quoted
from noema_core.domain.instructions import EXAMPLES, NOT_DONE, Kind, Unfollowed, wording_of
from noema_core.events import assertions, deliberation, meaning

NOT_AN_ORDER = (
    f"I have taken no action, and {NOT_DONE['hold']}: that is not an order that I can follow. "
    "Wordings that work: \u201cRestart shop\u201d, \u201cDon't restart shop for 4 hours\u201d."
)
# The labels in `meaning/examples/orders.toml`.
_BY_MEANING: dict[str, Kind] = {
    "hold": "hold",
    "lift": "lift",
    "silence": "silence",
    "acknowledge": "acknowledge",
    "pause": "pause",
    "restart": "order",
    "rollback": "order",
}
_LIKELY, _SURE = 0.4, 0.6
_UNCLEAR: dict[Kind, str] = {
    "lift": "a lift takes effect at once, and I am not sure that you mean that",
    "silence": "I need to be sure that you mean it, and of what to silence and for how long",
    "pause": "I am not sure that you mean that. A pause stops every action",
}


@dataclass(frozen=True, slots=True)
class Report:
    """What became of a message's holds and commands."""

    lines: tuple[deliberation.Line, ...]
    # The wording that the speaker's "yes" would stand for.
    offer: str = ""


def receipt_of(read: assertions.ObservationRead) -> str:
    """An operator is never told "Noted", which would pass for obedience if it was an order."""
    if read.by_operator:
        return "I take that as a statement, not as an instruction."
    return "Noted." if read.confidence >= 0.5 else "Noted, though I could not read it well."


def report_on(item: InboxItem, mind: str) -> Report:
    assert item.read
    lines, offer = list(item.answer), ""
    for each in _unfollowed(item, item.read):
        if each.reason == "possible" and not each.wording and (item.questions or item.inquiries):
            continue
        besides = " else" * bool(each.kind == "hold" and item.read.prohibitions)
        besides += f", and {NOT_DONE['hold']}" * each.or_hold
        text = f"{NOT_DONE[each.kind]}{besides}: {_reason(each, mind)}"
        if each.wording and not offer:
            offer = each.wording
            text += f" If you mean {quoted(offer)}, say yes."
        elif each.reason not in ("role", "negated", "too_many") and each.kind in EXAMPLES:
            text += f" A wording that works: {quoted(each.wording or EXAMPLES[each.kind])}."
        lines.append(deliberation.Line(text=text))
    return Report(tuple(lines), offer)


def may_pass_for_obedience(item: InboxItem, mind: str) -> bool:
    """Whether a model's "understood" could be taken to mean that an instruction is followed."""
    assert item.read
    is_understood = item.questions or item.inquiries or item.read.orders
    may_instruct = item.read.by_operator or item.read.requests
    return bool(report_on(item, mind).lines or (may_instruct and not is_understood))


def _unfollowed(item: InboxItem, read: assertions.ObservationRead) -> Sequence[Unfollowed]:
    """What no rule understood may be like an example. It is then only offered, for a "yes"."""
    matches = (each for each in item.matches or () if each.label in _BY_MEANING)
    match = max(matches, key=lambda each: each.score, default=None)
    if match is None or match.score < _LIKELY or read.instructs or read.orders:
        return read.unfollowed
    kind = _BY_MEANING[match.label]
    if kind == "lift" and item.corrected:
        return read.unfollowed
    for each in read.unfollowed:
        is_a_better_guess = each.wording and (kind == "hold" or match.score < _SURE)
        # What begins like a prohibition is never offered as its opposite.
        is_opposite = each.reason == "unclear" and kind in ("lift", "order")
        is_settled = each.kind != "hold" or each.reason not in ("unclear", "possible")
        if is_a_better_guess or is_opposite or is_settled:
            return read.unfollowed
    if kind != "order" and not read.by_operator:
        return [Unfollowed(kind=kind, reason="role")] * (match.score >= _SURE)
    return [Unfollowed(kind=kind, wording=_wording(match, read), or_hold=kind != "hold")]


def _wording(match: meaning.Match, read: assertions.ObservationRead) -> str:
    kind = _BY_MEANING[match.label]
    # A rare word may be a name that the mind does not know, and "it" would then be something else.
    if not (match.names or kind == "pause") and (kind == "order" or match.rare_words):
        return ""
    time = read.time if kind in ("hold", "silence") else ""
    return wording_of(match.label, " and ".join(match.names), time)


def _reason(unfollowed: Unfollowed, mind: str) -> str:
    if unfollowed.reason == "role":
        return "that takes the role operator, and a message at operator trust. Ask an operator."
    if unfollowed.reason == "too_many":
        return "that is more than I take in one message."
    if unfollowed.reason == "negated":
        return (
            "a hold stops my own actions. It cannot keep an operator from lifting, silencing, "
            "acknowledging or pausing. I have done none of those."
        )
    if unfollowed.kind == "resume":
        return f"no message can do that. Use the console or `noema resume {mind}`."
    reason = None if unfollowed.or_hold else _UNCLEAR.get(unfollowed.kind)
    return f"{reason or 'I am not sure what you mean'}."
