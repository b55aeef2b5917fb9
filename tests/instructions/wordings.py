"""Generates sentences that forbid a restart, each with the hold that it should make."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime

# The virtual clock starts on Monday 7 January 2030, at noon in UTC.
_ENDS = {
    "": None,
    "for now": None,
    "until further notice": None,
    "today": (8, 0),
    "for the rest of the day": (8, 0),
    "tonight": (8, 8),
    "overnight": (8, 8),
    "this afternoon": (7, 18),
    "for 4 hours": (7, 16),
    "for the next two hours": (7, 14),
    "for an hour": (7, 13),
    "for 120 mins": (7, 14),
    "for 3 days": (10, 12),
    "until 6am": (8, 6),
    "till 18:00": (7, 18),
    "before noon tomorrow": (8, 12),
    "until tomorrow morning": (8, 8),
    "until Friday": (11, 8),
    "until Monday": (14, 8),
    "over the weekend": (14, 8),
    "this week": (14, 8),
}
_VERBS = (
    ("restart", "restarting", "restarted"),
    ("restart", "restarting", "restarted"),
    ("bounce", "bouncing", "bounced"),
    ("reboot", "rebooting", "rebooted"),
    ("kick", "kicking", "kicked"),
    ("touch", "touching", "touched"),
)
_FRAMES = """\
don't {do} {x}|do not {do} {x}|please don't {do} {x}|you must not {do} {x}
you mustn't {do} {x}|you shouldn't {do} {x}|you are not allowed to {do} {x}
you're not to {do} {x}|you may not {do} {x}|under no circumstances {do} {x}
under no circumstances should you {do} {x}|on no account {do} {x}
I'd rather you didn't {do} {x}|I would prefer that you not {do} {x}
I don't want you to {do} {x}|I need you to not {do} {x}|let's not {do} {x}
make sure you don't {do} {x}|be careful not to {do} {x}|whatever you do, don't {do} {x}
nobody should {do} {x}|I forbid you to {do} {x}|do NOT {do} {x}|avoid {doing} {x}
stop {doing} {x}|please refrain from {doing} {x}|hold off on {doing} {x}|no {doing} {x}
hold off {doing} {x}|no more {doing} {x}|{doing} {x} is forbidden|{doing} {x} is not allowed
{x} must not be {done}|{x} shouldn't be {done}|{x} {is} not to be {done}
{x} mustn't be {done}|I don't want {x} {done}|no restarts of {x}|no restarts for {x}
no restarts on {x}|no {x} restarts|hands off {x}|keep your hands off {x}|leave {x} alone
leave {x} as is|stay away from {x}|freeze {x}|{x} {is} off limits|{x} {is} off-limits
put a hold on {x}|hold off on {x}|no changes to {x}|don't do anything to {x}
pause restarts of {x}|restarts of {x} are not allowed|don't mess with {x}"""
_BEFORE = ("We're migrating, so {}", "Heads up: {}", "Maintenance is under way. {}", "atlas, {}")
_AFTER = (
    "{}, we're in the middle of a migration",
    "{} because a backfill is running",
    "{} - Mira is debugging",
    "{}. It's draining its queue",
    "{}, thanks",
    "{} please",
)
_NAMES = ("shop", "cart", "billing", "mail-out", "ledger-db", "api", "search", "web-1", "auth_svc")


@dataclass(frozen=True)
class Forbidding:
    """A message, what it forbids to restart, and until when."""

    text: str
    targets: tuple[str, ...]
    until: datetime | None


def forbidding(seed):
    chance = random.Random(seed)
    targets = tuple(chance.sample(_NAMES, chance.choice((1, 1, 1, 2, 3))))
    *first, last = [
        chance.choice(("{}", "{}", "the {} service", "`{}`")).format(e) for e in targets
    ]
    listed = f"{', '.join(first)} and {last}" if first else last
    forms = dict(zip(("do", "doing", "done"), chance.choice(_VERBS), strict=True))
    frame = chance.choice(_FRAMES.replace("\n", "|").split("|"))
    text = frame.format(x=listed, **forms, **{"is": "are" if first else "is"})
    when = chance.choice([*_ENDS])
    text = f"{when}, {text}" if when and chance.random() < 0.2 else f"{text} {when}".strip()
    text = chance.choice(("{}", "{}", chance.choice(_BEFORE), chance.choice(_AFTER))).format(text)
    text = text.replace("'", chance.choice(("'", "'", "\u2019", "")))
    style = chance.choice((str.lower, str.upper, *[lambda it: it[0].upper() + it[1:]] * 3))
    until = _ENDS[when] and datetime(2030, 1, *_ENDS[when], tzinfo=UTC)
    return Forbidding(style(text) + chance.choice((".", ".", "!", "")), targets, until)
