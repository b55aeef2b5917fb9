"""Commitments and responsibilities, as a mind file gives them."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    model_validator,
)

from noema_core.base.sealing import Sealed, SealedText
from noema_core.base.values import EPOCH, Duration, Fraction, Json, Moment
from noema_core.domain.authority.matching import Glob, Window, glob_matches
from noema_core.domain.authority.policy import Matcher
from noema_core.domain.definition.configuration import Period
from noema_core.domain.definition.escalation import Escalation
from noema_core.domain.diagnosis import CauseKind
from noema_core.domain.section import Section

_CAUSE_FIELDS = ("subject", "kind", "version", "previous_version")
PLACEHOLDER = re.compile(
    rf"\$\{{(?:subject|labels\.(?P<label>[\w./-]+)|cause\.(?P<cause>{'|'.join(_CAUSE_FIELDS)}))\}}"
)
SUBJECT, CAUSE_SUBJECT = "${subject}", "${cause.subject}"
_MAX_NESTING, _MAX_NESTED_STEPS = 2, 15

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
CommitmentKind = Literal[
    "operator_instruction",
    "policy",
    "promise",
    "responsibility",
    "value_rule",
    "relationship",
    "scheduled",
    "prior_decision",
]


def uses_cause(template: object) -> bool:
    return any(each["cause"] for each in PLACEHOLDER.finditer(str(template)))


def _known_placeholders(parameters: Json) -> Json:
    if "${" in PLACEHOLDER.sub("", str(parameters)):
        of_the_cause = ", ".join(f"${{cause.{name}}}" for name in _CAUSE_FIELDS)
        raise ValueError(
            f"the only placeholders are ${{subject}} and ${{labels.NAME}}, and {of_the_cause}"
        )
    return parameters


def _subject_or_glob(glob: str) -> str:
    if "${" in glob and glob != SUBJECT:
        raise ValueError("give a glob, or ${subject} alone")
    return glob


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def _only_label_placeholders(subject: str) -> str:
    if "${" in PLACEHOLDER.sub(lambda found: "" if found["label"] else found[0], subject):
        raise ValueError("the only placeholder here is ${labels.NAME}")
    return subject


def _no_placeholder(capability: str) -> str:
    if "${" in capability:
        raise ValueError("a capability's name takes no placeholder")
    return capability


def _checked_schedule(schedule: str) -> str:
    try:
        if len(schedule.split()) != 5:
            raise CronSimError("it has five fields, such as 30 3 * * *")
        CronSim(schedule, EPOCH)
    except CronSimError as error:
        raise ValueError(f"not a cron schedule: {error}") from None
    return schedule


CapabilityName = Annotated[Name, AfterValidator(_no_placeholder)]
Parameters = Annotated[Json, Sealed, AfterValidator(_known_placeholders)]


class Pattern(Section):
    """Globs that match an alert or a belief."""

    subject: Glob = "*"
    """A glob on the subject, such as `shop-*`. With `cron`, the subject of its incidents."""
    predicate: Glob = "*"
    """A glob on the predicate. An alert's is `alert:` and its name."""
    value: Glob = "*"
    """A glob on the value. An alert's is `firing`."""
    labels: dict[str, Glob] = {}
    """Labels that an alert must have, each with a glob on its value."""

    def matches(self, subject: str, predicate: str, value: str, labels: dict[str, str]) -> bool:
        return (
            glob_matches(self.subject, subject)
            and glob_matches(self.predicate, predicate)
            and glob_matches(self.value, value)
            and all(
                name in labels and glob_matches(glob, labels[name])
                for name, glob in self.labels.items()
            )
        )


class Trigger(Pattern):
    """When a responsibility comes due: on a matching alert or belief, or on a schedule."""

    cron: (
        Annotated[str, StringConstraints(max_length=120), AfterValidator(_checked_schedule)] | None
    ) = None
    """A five-field schedule, such as `30 3 * * *`, in place of a pattern."""
    timezone: str = "UTC"
    """The time zone of `cron`, such as `Europe/Berlin`."""

    @model_validator(mode="after")
    def _one_kind_of_trigger(self) -> Self:
        Window(timezone=self.timezone)
        if self.cron and (self.labels or (self.predicate, self.value) != ("*", "*")):
            raise ValueError("a cron schedule goes with a subject and a timezone, and nothing else")
        return self

    def next_after(self, moment: datetime) -> datetime | None:
        if self.cron is None:
            return None
        due = next(CronSim(self.cron, moment.astimezone(ZoneInfo(self.timezone))), None)
        return due.astimezone(UTC) if due else None


class Check(Section):
    """Holds when `field` of a reading capability's output is `equals`."""

    capability: CapabilityName
    """The capability to read."""
    parameters: Parameters = {}
    """Its parameters, which may use `${subject}`, `${labels.NAME}` and `${cause.*}`."""
    field: Name
    """The field of its output to compare."""
    equals: Any = True
    """The value that the field must have."""


class Precondition(Check):
    """A check that must hold before a step runs."""

    within: Duration = timedelta()
    """How long to wait for it to hold."""


class Monitor(Check):
    """A check that must keep holding for a period."""

    period: Period
    """How long it must keep holding."""


class Verification(Section):
    """How a step's result is verified."""

    within: Period | None = None
    """The time allowed. Default: the capability's own, 60s for `expect`, 10m for the alert."""
    alert_resolved: bool = False
    """Whether the incident's alert must also resolve."""


class GrantWanted(Section):
    """The grant that a step asks an operator for."""

    capability: CapabilityName
    """The capability to be granted."""
    target: Name
    """The one target to grant it on."""


class CauseCondition(Section):
    """Holds if the outage has a conclusive cause that fits, and that stands without log text."""

    cause_kind: Annotated[
        tuple[CauseKind, ...],
        BeforeValidator(_as_list, json_schema_input_type=CauseKind | tuple[CauseKind, ...]),
    ] = ()
    """The kind of cause, or a list of kinds. Default: any."""
    cause_subject: Annotated[Glob, AfterValidator(_subject_or_glob)] | None = None
    """A glob on its subject. Default: `${subject}`, or any if the step uses `${cause.subject}`."""


class RunbookStep(Section):
    """One step. It gives one of capability, wait, monitor, request_capability and summarise."""

    capability: CapabilityName | None = None
    """The capability to run, if policy allows it."""
    parameters: Parameters = {}
    """Its parameters, which may use `${subject}`, `${labels.NAME}` and `${cause.*}`."""
    precondition: Precondition | None = None
    """What must hold before the capability runs."""
    expect: Check | None = None
    """What must hold afterwards, in place of the capability's own expectation."""
    verify: Verification = Verification()
    """How long the result may take to show, and whether the alert must resolve."""
    optional: bool = False
    """For a read: it is skipped if it needs approval, and the runbook goes on if it fails."""
    wait: Period | None = None
    """How long to wait."""
    monitor: Monitor | None = None
    """Watches a check for a period, and fails as soon as it stops holding."""
    request_capability: GrantWanted | None = None
    """Asks an operator for a grant."""
    summarise: bool = False
    """Records how many findings there are so far."""
    when: CauseCondition | None = Field(default=None, exclude_if=lambda it: it is None)
    """What the diagnosis must say. Otherwise the step is skipped."""
    on_failure: Annotated[tuple["RunbookStep", ...], Sealed] = Field(
        default=(), exclude_if=lambda it: not it
    )
    """The steps to take in place of the rest, if this one fails or its check is refuted."""

    @property
    def own_text(self) -> str:
        """All that placeholders may be in, leaving out the steps of `on_failure`."""
        parts = (self.parameters, self.precondition, self.expect, self.monitor)
        return str((*parts, self.request_capability))

    @property
    def needs_cause(self) -> bool:
        return self.when is not None or uses_cause(self.own_text)

    @property
    def nesting(self) -> int:
        return max((each.nesting + 1 for each in self.on_failure), default=0)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        kinds = (self.capability, self.wait, self.monitor, self.request_capability, self.summarise)
        if sum(map(bool, kinds)) != 1:
            raise ValueError(
                "a step gives one of capability, wait, monitor, request_capability and summarise"
            )
        extras = (self.parameters, self.precondition, self.expect, self.verify != Verification())
        if not self.capability and any(extras):
            raise ValueError("parameters, precondition, expect and verify go with a capability")
        if self.optional and (not self.capability or any(extras[1:])):
            raise ValueError("optional goes with a capability and its parameters alone")
        if self.on_failure and (self.optional or not (self.capability or self.monitor)):
            raise ValueError("on_failure goes with a monitor, or a capability that is not optional")
        if self.nesting > _MAX_NESTING:
            raise ValueError(f"on_failure may be nested at most {_MAX_NESTING} deep")
        return self


def numbered(steps: Iterable[RunbookStep], under: str = "") -> Iterator[tuple[str, RunbookStep]]:
    """Every step, with its number. The second step of the first one's `on_failure` is 1.2."""
    for number, step in enumerate(steps, start=1):
        yield f"{under}{number}", step
        yield from numbered(step.on_failure, f"{under}{number}.")


def _few_nested_steps(runbook: tuple[RunbookStep, ...]) -> tuple[RunbookStep, ...]:
    if len([*numbered(runbook)]) - len(runbook) > _MAX_NESTED_STEPS:
        raise ValueError(f"a runbook has at most {_MAX_NESTED_STEPS} steps under on_failure")
    return runbook


# Each step may add a verify step, and a plan has at most 30.
Runbook = Annotated[
    tuple[RunbookStep, ...], Field(max_length=15), AfterValidator(_few_nested_steps)
]


class _CommonTerms(Section):
    name: Name
    """Unique among the mind's commitments and responsibilities."""
    strength: Fraction = 1.0
    """Its weight is proportional to this."""
    priority: Fraction = 0.5
    """Its weight is proportional to 0.5 + 0.5 * priority."""
    runbook: Runbook = ()
    """The steps to take, in order, when it comes due."""
    route: Name | None = None
    """The route for its notices, in place of the default one or of the mind's first step."""
    escalation: Escalation = ()
    """Its own escalation chain, in place of the mind's."""


class Commitment(_CommonTerms):
    """Something that the mind must do, or must refrain from."""

    kind: CommitmentKind = "operator_instruction"
    """Where it comes from, which scales its weight by 0.6 to 1."""
    polarity: Literal["do", "refrain"]
    """Whether the mind must do it, or must refrain from it."""
    match: Matcher = Matcher()
    """The actions that a refrain covers, or the one capability that a `do` runs."""
    unless: Literal["approval"] | None = None
    """Lets a refrain's actions run with a person's approval. Without it, they are denied."""
    subject: Name | None = None
    """What it is about. A refrain with no `match` covers writes to this."""
    beneficiary: SealedText = Field(default="", max_length=200)
    """Whom it is for. This is only recorded."""
    conditions: tuple[Pattern, ...] = Field(default=(), max_length=10)
    """It comes due, or binds, only while each of these matches a firing alert or a belief."""
    due_at: Moment | None = None
    """The deadline of a `do`, which comes due two hours before it, and never without one."""
    expires_at: Moment | None = None
    """When it ends."""
    revocable: bool = True
    """Only for a hold made in a message: whether an operator's later order revokes it."""
    evidence: tuple[Name, ...] = Field(default=(), max_length=20)
    """The ids of the records that it is based on."""

    @model_validator(mode="before")
    @classmethod
    def _a_refrain_says_from_what(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("polarity") == "refrain" and "match" not in given:
            if not given.get("subject"):
                raise ValueError("a refrain needs `match`, or a `subject` to leave alone")
            return given | {"match": {"targets": [given["subject"]], "access": "write"}}
        return given

    @model_validator(mode="after")
    def _fits_its_polarity(self) -> Self:
        if self.polarity == "do" and self.unless:
            raise ValueError("`unless` goes with refrain")
        if self.polarity == "refrain" and (self.due_at or self.runbook):
            raise ValueError("due_at and runbook go with do")
        return self

    def binds_at(self, moment: datetime) -> bool:
        return self.polarity == "refrain" and (self.expires_at is None or moment < self.expires_at)


class Responsibility(_CommonTerms):
    """Puts the mind on call. Each time that it comes due, it opens an incident."""

    when: Trigger
    """The alerts or beliefs that open an incident, or a schedule."""
    subject: Annotated[Name, AfterValidator(_only_label_placeholders)] | None = None
    """In place of an alert's own subject: a name, or a label such as `${labels.team}`."""
    cooldown: Duration | None = None
    """The least time between incidents for one subject. Default: 10m if it writes. 0 is none."""
    max_per_hour: int | None = Field(default=None, ge=0, le=10_000)
    """The most incidents an hour for one subject. Default: 3 if it writes. 0 is no limit."""
    notify_fixed: bool | None = None
    """Overrides the mind's `configuration.notify_fixed`."""

    @model_validator(mode="after")
    def _a_schedule_has_no_labels(self) -> Self:
        if self.subject and self.when.cron:
            raise ValueError("a cron schedule takes its subject under `when`")
        return self


def _terms_tag(terms: Any) -> str:
    given = terms if isinstance(terms, dict) else getattr(terms, "__dict__", ())
    return "responsibility" if "when" in given else "commitment"


Terms = Annotated[
    Annotated[Commitment, Tag("commitment")] | Annotated[Responsibility, Tag("responsibility")],
    Discriminator(_terms_tag),
]


def supersedes(new: Terms, old: Terms) -> bool:
    if isinstance(new, Commitment) and isinstance(old, Commitment) and new.subject:
        return new.name == old.name or (
            (new.subject.lower(), new.kind, new.polarity)
            == ((old.subject or "").lower(), old.kind, old.polarity)
        )
    return new.name == old.name
