"""Template filters. Each returns plain text, which the template then escapes."""

import glob
import json
import unicodedata
from typing import Any

from noema_core import briefing
from noema_core.api import models
from noema_core.base.clock import wall_clock
from noema_core.base.english import counted, with_article
from noema_core.base.values import Json
from noema_core.domain.alerts.links import is_link
from noema_core.domain.alerts.severity import HIGH, WARNING, rank_of

_TONES = {
    "good": "ALLOW accepted approved awake completed confirmed done exact executed fulfilled "
    "granted likely passed resolved satisfied",
    "warn": "ASK acknowledged approximate blocked contested medium open paused pending running "
    "stalled started suspended",
    "bad": "DENY broken critical denied diverged escalated failed high impossible outcome_unknown "
    "refused refuted rejected",
    "busy": "active admitted proposed",
}
_TONE_OF = {word: tone for tone, listed in _TONES.items() for word in listed.split()}


def tone(status: str) -> str:
    return _TONE_OF.get(status, "quiet")


def severity_tone(severity: str) -> str:
    rank = rank_of(severity)
    return "bad" if rank >= HIGH else "warn" if rank == WARNING else "quiet"


def incident_facts(incident: Json) -> list[briefing.Line]:
    return briefing.lines_of_incident(models.Incident.model_validate(incident), wall_clock())


def outage_facts(outage: Json) -> list[briefing.Line]:
    return briefing.lines_of_outage(models.Outage.model_validate(outage))


def approval_facts(approval: Json) -> list[briefing.Line]:
    return briefing.lines_of_approval(models.Approval.model_validate(approval), wall_clock())


def origin_of(mind: Json) -> str:
    return str(models.Origin.model_validate(mind["origin"])) if mind["origin"] else ""


def words(name: object) -> str:
    return str(name).replace("_", " ")


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}".rstrip(".") + "."


def number(value: float) -> str:
    return f"{value:.2f}"


def visible(text: str) -> str:
    """Escapes control and bidirectional characters, so that people see what they approve."""
    return "".join(
        f"\\u{{{ord(each):x}}}"
        if each != "\n" and unicodedata.category(each) in ("Cc", "Cf")
        else each
        for each in text
    )


def as_json(value: Any) -> str:
    return visible(json.dumps(value, indent=2, ensure_ascii=False))


def editable(value: Any) -> str:
    """JSON that reads back as the same value, with nothing invisible in it."""
    return json.dumps(value, indent=2)


def as_glob(name: str) -> str:
    """One that matches this name alone, such as `[2001:db8::1]:9100`."""
    return glob.escape(name)


FILTERS = (
    *(counted, with_article),
    *(tone, words, sentence, number, visible, as_json, editable, as_glob),
    *(origin_of, severity_tone, incident_facts, outage_facts, approval_facts, is_link),
)
