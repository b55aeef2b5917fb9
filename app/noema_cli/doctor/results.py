from dataclasses import dataclass
from functools import partial
from typing import Literal


@dataclass(frozen=True)
class CheckResult:
    """The result of one check. A warning is for what works, but perhaps not as intended."""

    level: Literal["ok", "warning", "fault"]
    check: str
    detail: str
    remedy: str | None = None


ok = partial(CheckResult, "ok")
warning = partial(CheckResult, "warning")
fault = partial(CheckResult, "fault")
