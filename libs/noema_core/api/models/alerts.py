"""Alerts: what people are told of them, who sends them, and what a mind would make of them."""

from datetime import datetime

from noema_core.api.models.base import Model, Record, Resource


class AlertFacts(Model):
    """An alert, with the labels that distinguish it. The texts are the sender's own."""

    name: str
    severity: str
    labels: dict[str, str]
    summary: str
    description: str
    # When the sender gave those two.
    worded_at: datetime | None = None
    details: str = ""
    runbook_url: str
    dashboard_url: str = ""
    source_url: str
    since: datetime


class OutageCause(Model):
    """The cause of an outage. If it is not `conclusive`, it is only the likeliest."""

    subject: str
    kind: str
    # `operator`, `evidence`, `map` or `change`.
    basis: str
    conclusive: bool
    # Whether it stands without log text.
    trusted: bool
    evidence: list[str]


class ModelConclusion(Model):
    """A language model's guess at an outage's cause. Nothing is held, fixed or allowed by it."""

    model: str
    # Empty if it blames nothing.
    cause: str
    text: str
    # Those that it cites, as they were recorded.
    findings: list[str]


class Facts(Model):
    """An incident, as it stood when people were told of it or asked about it."""

    incident_id: str
    subject: str
    subject_kind: str
    severity: str
    priority: float
    seen: str
    alerts: list[AlertFacts]
    more_alerts: int
    occurrence: int
    changes: list[str]
    tried: list[str]
    found: list[str]
    cause: OutageCause | None = None
    history: str = ""
    model_conclusion: ModelConclusion | None = None


class RunbookSection(Record):
    """What one part of a document has of one section of an alert's runbook."""

    # The alert's name, in lower case and with only its letters and digits.
    alert: str
    kind: str
    heading: str
    text: str
    # The document's title, or else its source.
    title: str
    document_id: str
    observation_id: str


RUNBOOK_SECTIONS = Resource(
    "runbook-sections",
    RunbookSection,
    "volition",
    "runbook_part",
    filters=("alert", "kind", "document_id"),
)


class Source(Record):
    """One sender's Watchdogs from one cluster."""

    status: str
    sender: str
    cluster: str
    watchdogs: int
    heard_at: datetime
    longest_gap: str


SOURCES = Resource(
    "sources",
    Source,
    "perception",
    "source",
    filters=("status",),
    live_statuses=("heard", "silent"),
)


class PreviewedAction(Model):
    """An action that a runbook would request, with the verdict that policy would give."""

    capability: str
    target: str
    effect: str
    rule: str
    # Set if it depends on a failure or on the diagnosis.
    only_if: str = ""


class PreviewedStep(Model):
    """One step of the escalation chain that an alert would take."""

    route: str
    after_s: float


class PreviewedResponse(Model):
    """What one responsibility would do. With no `route` or chain, it uses the default route."""

    responsibility: str
    subject: str
    subject_kind: str
    route: str | None
    route_configured: bool | None
    escalation: list[PreviewedStep] = []
    actions: list[PreviewedAction]
    note: str | None


class PreviewedAlert(Model):
    """What a mind would do about one alert. `told` is whether people could be notified."""

    alert: str
    status: str
    severity: str
    labels: dict[str, str]
    subject: str
    subject_kind: str
    told: bool
    note: str | None
    # The mind's own chain, if no responsibility matches.
    escalation: list[PreviewedStep] = []
    responses: list[PreviewedResponse]


class Preview(Model):
    """A preview of alerts. Whether a route is configured is null while the executor is down."""

    items: list[PreviewedAlert]
    # The indexes of the alerts that have no labels.
    skipped: list[int]
    default_route_configured: bool | None
