"""A commitment or a responsibility, as a sentence and as an entry of a mind file."""

from pydantic import TypeAdapter

from noema_core.base.english import series
from noema_core.base.values import Json
from noema_core.domain.authority.policy import Matcher
from noema_core.domain.definition.commitments import Commitment, Pattern, Responsibility, Terms

_TERMS = TypeAdapter[Terms](Terms)
_ANY = {"write": "changes", "read": "reads", None: "actions"}


def read_terms(written: object) -> Terms:
    return _TERMS.validate_python(written)


def file_entry(terms: Terms) -> Json:
    """Under its section, with the defaults left out."""
    section = "commitments" if isinstance(terms, Commitment) else "responsibilities"
    entry = terms.model_dump(mode="json", exclude_defaults=True)
    # A refrain must say from what, even if that is everything.
    everything: Json = {"match": {}} if entry.get("polarity") == "refrain" else {}
    return {section: [{"name": terms.name} | everything | entry]}


def in_words(terms: Terms) -> str:
    """It leaves out when the commitment is due or ends."""
    steps = series(dict.fromkeys(each.capability for each in terms.runbook if each.capability))
    if isinstance(terms, Responsibility):
        when = terms.when
        occasion = f"At {when.cron} {when.timezone}" if when.cron else f"On {_pattern(when)}"
        return f"{occasion}: {f'run {steps}' if steps else 'investigate'}"
    condition = f" while {series(map(_pattern, terms.conditions))}" * bool(terms.conditions)
    if terms.polarity == "do":
        return f"Do {steps or series(terms.match.capabilities) or terms.name}{condition}"
    return f"{'Ask before' if terms.unless else 'No'} {_actions(terms.match)}{condition}"


def _actions(match: Matcher) -> str:
    parts = (
        series(match.capabilities, "or"),
        # A capability that is named in full has only one kind of access.
        all("*" in each for each in match.capabilities) and _ANY[match.access],
        match.min_risk != "low" and f"of {match.min_risk} risk or more",
        match.targets and f"on {series(match.targets, 'or')}",
        match.is_limited and f"({match.period})",
    )
    return " ".join(each for each in parts if each and isinstance(each, str))


def _pattern(pattern: Pattern) -> str:
    what = {"*": "anything", "alert:*": "any alert"}.get(pattern.predicate, pattern.predicate)
    parts = (
        what.removeprefix("alert:"),
        pattern.value not in ("*", "firing") and pattern.value,
        pattern.subject != "*" and f"for {pattern.subject}",
        pattern.labels and f"with {series(f'{n}={v}' for n, v in pattern.labels.items())}",
    )
    return " ".join(each for each in parts if isinstance(each, str))
