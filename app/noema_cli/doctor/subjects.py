"""Finds globs that match an alert's subject by `FORMER_SUBJECT_LABELS`, but not its actual one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from pydantic import TypeAdapter

from noema_cli.doctor.results import CheckResult, warning
from noema_core.api import models
from noema_core.client import Client, errors
from noema_core.domain.alerts import subjects
from noema_core.domain.authority.matching import glob_matches, target_matches
from noema_core.domain.definition.commitments import Pattern, Responsibility, Terms
from noema_core.domain.definition.configuration import Configuration

MAX_MINDS = 200
# The limit applies to current and to superseded beliefs separately.
_MAX_BELIEFS = 2000
_MAX_NAMED = 3
CHECK = "subjects"
ALL_CLEAR = "no glob relies on a former subject of a recent alert"

Labels = dict[str, str]


@dataclass(frozen=True)
class _Renamed:
    former: str
    present: str
    labels: Labels


@dataclass(frozen=True)
class _Glob:
    owner: str
    text: str
    # Whether it covers an alert with these labels, under this subject.
    covers: Callable[[Labels, str], bool]
    remedy: str


def examine(client: Client) -> Iterator[CheckResult]:
    minds = list(islice(client.minds(), MAX_MINDS + 1))
    for mind in minds[:MAX_MINDS]:
        yield from _check_mind(client, mind)
    if len(minds) > MAX_MINDS:
        remedy = "set NOEMA_TOKEN to a token that is limited to the others"
        yield warning(CHECK, f"only the first {MAX_MINDS} minds were checked", remedy)


def _check_mind(client: Client, mind: models.Mind) -> Iterator[CheckResult]:
    configuration = Configuration.model_validate(mind.configuration)
    try:
        # A mind that sets `subject_labels` is not affected.
        if configuration.subject_labels or not (
            renamed := list(_renamed(client, mind.mind, configuration))
        ):
            return
        globs = list(_globs(client, mind.mind))
    except errors.Quarantined:
        yield warning(CHECK, f"{mind.mind} was not checked", "run this once it is resumed")
        return
    for glob in globs:
        lost = {
            (each.former, each.present): each.labels.get("alertname", "unnamed")
            for each in renamed
            if glob.covers(each.labels, each.former) and not glob.covers(each.labels, each.present)
        }
        named = [f"{old} is now {new} ({alert})" for (old, new), alert in lost.items()]
        if len(named) > _MAX_NAMED:
            named[_MAX_NAMED:] = [f"and {len(named) - _MAX_NAMED} more"]
        if named:
            detail = f'{mind.mind}: "{glob.text}" in {glob.owner} no longer matches'
            yield warning(CHECK, f"{detail}: {'; '.join(named)}", glob.remedy)


def _renamed(client: Client, mind: str, configuration: Configuration) -> Iterator[_Renamed]:
    label_sets = {
        frozenset(belief.labels.items()): belief.labels
        for which in ({}, {"status": "superseded"})
        for belief in islice(
            client.records(mind, models.Belief, which | {"value": "firing"}, order="newest"),
            _MAX_BELIEFS,
        )
        if belief.labels
    }
    for labels in label_sets.values():
        former = subjects.by_labels(labels, subjects.FORMER_SUBJECT_LABELS).name
        present = subjects.subject_of(labels, configuration.exporters).name
        if former != present:
            yield _Renamed(former, present, labels)


def _globs(client: Client, mind: str) -> Iterator[_Glob]:
    rename = "give the new name, if it is meant for that; `noema preview` shows the effect"
    reader = TypeAdapter[Terms](Terms)
    for commitment in client.records(mind, models.Commitment, {"status": "active"}):
        terms = reader.validate_python(commitment.terms)
        if isinstance(terms, Responsibility):
            # One that sets `subject` is matched by that, not by the alert's.
            if not (terms.subject or terms.when.cron):
                owner, when = f"the responsibility {terms.name}", terms.when
                remedy = f"match on `when.labels`, or {rename}"
                yield _Glob(owner, when.subject, partial(_matches, when), remedy)
        elif terms.polarity == "refrain":
            owner, targets = f"the refrain {terms.name}", terms.match.targets
            yield _Glob(owner, ", ".join(targets), partial(_is_target, targets), rename)
            for condition in terms.conditions:
                yield _Glob(owner, condition.subject, partial(_matches, condition), rename)
    for scope, rules in (("the rule", client.rules(mind)), ("the global rule", client.rules(None))):
        for rule in (each for each in rules if glob_matches(each.mind or "*", mind)):
            owner = f"{scope} {rule.effect} {rule.capability}"
            yield _Glob(owner, rule.target, partial(_is_target, (rule.target,)), rename)


def _matches(pattern: Pattern, labels: Labels, subject: str) -> bool:
    return pattern.matches(subject, f"alert:{labels.get('alertname', 'unnamed')}", "firing", labels)


def _is_target(globs: tuple[str, ...], labels: Labels, subject: str) -> bool:
    """On Kubernetes a target begins with its namespace."""
    namespace = subjects.own_label(labels, "namespace") or "default"
    targets = (subject, f"{namespace}/{subject}")
    return any(target_matches(glob, target) for glob in globs for target in targets)
