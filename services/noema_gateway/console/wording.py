"""Template filters. All but `with_code` return plain text, which the template then escapes."""

import glob
import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from markupsafe import Markup, escape
from pydantic import validate_call

from noema_core import briefing
from noema_core.api import models
from noema_core.base.clock import wall_clock
from noema_core.base.english import counted, with_article
from noema_core.base.values import Json
from noema_core.briefing import cautions, headline, standing, subjects_of
from noema_core.domain.alerts.links import is_link
from noema_core.domain.alerts.severity import HIGH, WARNING, rank_of
from noema_core.domain.definition.terms_wording import in_words, read_terms
from noema_core.domain.definition.yaml_text import as_snippet

_MAX_LINE = 80
_TONES = {
    "good": "ALLOW accepted adopted approved awake completed confirmed done exact executed "
    "fulfilled granted likely passed resolved satisfied",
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


def whereabouts(incident: Json) -> str:
    """Of an incident, or of an approval's facts."""
    return briefing.whereabouts([*map(models.AlertFacts.model_validate, incident["alerts"])])


def terms_in_words(terms: Json) -> str:
    return in_words(read_terms(terms))


def origin_of(mind: Json) -> str:
    return str(models.Origin.model_validate(mind["origin"])) if mind["origin"] else ""


def words(name: object) -> str:
    return str(name).replace("_", " ")


def sentence(text: str) -> str:
    """A name such as `service.restart` keeps its case."""
    is_name = re.match(r"\w+[._-]\w", text)
    return (text if is_name else text[:1].upper() + text[1:]).rstrip(".") + "."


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


def as_short_json(value: Any) -> str:
    """On one line, if that is short."""
    line = visible(json.dumps(value, ensure_ascii=False))
    return line if len(line) <= _MAX_LINE else as_json(value)


def with_code(text: str) -> Markup:
    """What a sentence has in backticks is set as code. All of it is escaped."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


def editable(value: Any) -> str:
    """JSON that reads back as the same value, with nothing invisible in it."""
    return json.dumps(value, indent=2)


def as_glob(name: str) -> str:
    """One that matches this name alone, such as `[2001:db8::1]:9100`."""
    return glob.escape(name)


# Pages hold the API's JSON, and `briefing` takes its models.
_from_json: Callable[[Any], Any] = validate_call(config={"defer_build": True})

FILTERS = (
    *map(_from_json, (headline, subjects_of, standing, cautions)),
    *(terms_in_words, as_snippet),
    *(whereabouts, as_short_json, with_code),
    *(counted, with_article),
    *(tone, words, sentence, number, visible, as_json, editable, as_glob),
    *(origin_of, severity_tone, incident_facts, outage_facts, approval_facts, is_link),
)
