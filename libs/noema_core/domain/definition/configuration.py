from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from noema_core.base.values import Duration, Fraction
from noema_core.domain.alerts.exporters import Exporters
from noema_core.domain.authority.matching import Zone
from noema_core.domain.definition.scoring import Scoring
from noema_core.domain.section import Section

_ACK_TIMEOUT = timedelta(hours=4)

Period = Annotated[Duration, Field(ge=timedelta(seconds=1))]


class AttentionWeights(Section):
    """The weight of each feature in a thought's score."""

    salience: float = Field(default=1.0, ge=0, le=10)
    """How striking the thought is, such as a want's strength."""
    urgency: float = Field(default=1.2, ge=0, le=10)
    """How soon it needs an answer."""
    novelty: float = Field(default=1.0, ge=0, le=10)
    """How far it is from being in working memory already."""
    affect: float = Field(default=1.0, ge=0, le=10)
    """How alarming it is, as an alert or a wrong prediction is."""
    goal_relevance: float = Field(default=1.1, ge=0, le=10)
    """The priority of a goal that it bears on."""
    consequence: float = Field(default=1.0, ge=0, le=10)
    """How much is at stake, such as a commitment's weight."""
    confidence: float = Field(default=1.0, ge=0, le=10)
    """How well supported it is, such as a belief's score."""
    contradiction: float = Field(default=1.0, ge=0, le=10)
    """Whether it conflicts with what the mind believed or predicted."""
    operator_priority: float = Field(default=1.5, ge=0, le=10)
    """Whether it comes from an operator."""
    context_relevance: float = Field(default=1.0, ge=0, le=10)
    """Whether it belongs to the conversation in focus."""


class MetricQuery(Section):
    """A PromQL query that `metrics.range` makes beside the shipped ones."""

    name: str = Field(min_length=1, max_length=100)
    """What it measures, such as `queue_depth` or `error_ratio`. It is judged by these words."""
    query: str = Field(min_length=1, max_length=4096)
    """`${subjects}` and `${namespace}` are patterns for `=~"..."`; `${window}` is a range."""
    subject_label: str = "service"
    """The label of the result that names the subject."""


class Configuration(Section):
    """The settings that a mind file may tune."""

    subject_labels: tuple[str, ...] = ()
    """Replaces the built-in rules: an alert's subject is the first of these labels that it has."""
    exporters: Exporters = Exporters()
    """The exporters that the built-in rules know. An exporter is not an alert's subject."""
    replica_labels: tuple[str, ...] = Field(
        default=("prometheus_replica", "__replica__"), max_length=20
    )
    """Alerts that differ only in these labels are copies of one alert."""
    alert_stale_after: Period = timedelta(hours=25)
    """An alert not resent for this long is stale. Keep it above the sender's repeat interval."""
    metrics: tuple[MetricQuery, ...] = Field(
        default=(), max_length=20, exclude_if=lambda it: not it
    )
    """The mind's own queries for evidence of a cause."""
    attention: bool = True
    """For experiments. If false, no want is decided on and no question is answered."""
    attention_weights: AttentionWeights = AttentionWeights()
    """What draws attention. A thought's score is the weighted mean of its features."""
    workspace_size: int = Field(default=7, ge=1, le=50)
    """How many thoughts one cycle of attention admits."""
    affect_scaling: Fraction = 0.5
    """Drives and affect scale an attention weight by at most 1 ± this."""
    loop_wins: int = Field(default=5, ge=1)
    """A thought that wins this many of the last `loop_cycles` cycles is damped."""
    loop_cycles: int = Field(default=20, ge=1, le=200)
    """The number of cycles over which `loop_wins` is counted."""
    want_half_life: Period = timedelta(hours=6)
    """The time in which a want's strength halves. An incident's want does not fade."""
    intention_places: int = Field(default=5, ge=1, le=100)
    """How many intentions may be active at once."""
    formation_threshold: Fraction = 0.3
    """The lowest score at which a want becomes an intention."""
    approval_expiry: Period = timedelta(hours=1)
    """How long an approval waits, unless it is for an alert that still fires."""
    working_memory_size: int = Field(default=9, ge=1, le=50)
    """How many records working memory holds."""
    working_memory_decay: Fraction = 0.85
    """The share of a record's activation in working memory that is left after each cycle."""
    # Few minds set it, so it is serialised only for those that do.
    scoring: Scoring = Field(default=Scoring(), exclude_if=lambda it: not it.model_fields_set)
    """The priors, weights and thresholds by which beliefs are scored."""
    contest_window: Period = timedelta(minutes=15)
    """Two sources that report different states within this time contradict each other."""
    association_window: Period = timedelta(minutes=15)
    """An alert within this time after a change to its subject may have been caused by it."""
    strong_belief: Fraction = 0.75
    """The mind warns of a belief that reaches this score on one source, other than a tool."""
    contradiction_old_after: Period = timedelta(days=1)
    """The mind warns of a contradiction that has stood for this long."""
    warn_again_after: Period = timedelta(days=1)
    """The least time between two warnings from one check about one target."""
    least_confidence: float = Field(default=0.05, ge=0.01, le=0.5)
    """The lowest confidence that a prediction may be given, except in a plan's check."""
    most_confidence: float = Field(default=0.95, ge=0.5, le=0.99)
    """The highest confidence that a prediction may be given, except in a plan's check."""
    calibrated_after: int = Field(default=20, ge=1)
    """How many decided predictions in a score's tenth of the range give a calibrated estimate."""
    activation_half_life: Period = timedelta(days=14)
    """The time in which a memory's activation, a term of its search score, halves."""
    goal_stalls_after: Period = timedelta(hours=24)
    """A goal that has not changed for this long is stalled."""
    drive_half_life: Period = timedelta(hours=6)
    """The time in which a drive returns halfway to its resting level."""
    affect_half_life: Period = timedelta(hours=1)
    """The time in which affect returns halfway to its resting level."""
    focus_lasts: Period = timedelta(minutes=2)
    """Three messages of a conversation in this time focus the mind. A lull this long ends that."""
    idle_after: Period = timedelta(minutes=10)
    """The mind is idle after this long without input."""
    consolidate_every: Period = timedelta(hours=6)
    """How often similar episodes are summed up, if there are new ones."""
    reflect_every: Period = timedelta(hours=12)
    """How often lessons are drawn from wrong predictions and corrections."""
    dreaming: bool = False
    """Whether an idle mind links similar episodes and forms hypotheses from them."""
    dream_every: Period = timedelta(hours=24)
    """How often the mind dreams, if `dreaming` is on."""
    consolidation_budget: int = Field(default=500, ge=1, le=1000)
    """The most episodes that one consolidation looks at."""
    like_episodes: int = Field(default=3, ge=2, le=50)
    """The fewest similar episodes that are summed up."""
    reflection_budget: int = Field(default=20, ge=1, le=50)
    """The most lessons that one reflection draws."""
    dream_budget: int = Field(default=5, ge=1, le=50)
    """The most pairs of episodes that one dream links."""
    plan_budget: int = Field(default=20, ge=1, le=200)
    """The most invocations of capabilities for one intention."""
    max_writes_per_hour: int = Field(default=100, ge=1, le=10_000)
    """For all the mind's plans together. A fifth is reserved for critical work."""
    ask_after_failures: int = Field(default=2, ge=0, le=10)
    """After an allowed fix fails to help this many times running, the mind asks. 0 is never."""
    dependency_wait: Duration = timedelta(seconds=30)
    """How long a write waits for its subject's dependencies to alert, unless they read healthy."""
    recovery_wait: Duration = timedelta(minutes=2)
    """How long dependants get to recover once their cause clears, before their writes go ahead."""
    investigation_retries: int = Field(default=3, ge=0, le=20)
    """How many more times an outage is investigated while no cause is conclusive."""
    escalate_unmatched: bool = True
    """Whether an alert that no responsibility matches is escalated."""
    escalate_after: Period = timedelta(minutes=10)
    """How long an incident may stall, or its alert keep firing after a fix, until it escalates."""
    escalate_again_after: Period = timedelta(minutes=15)
    """The wait before an escalation is first repeated. It doubles each time, up to a day."""
    ack_timeout: Period = Field(default=_ACK_TIMEOUT, exclude_if=lambda it: it == _ACK_TIMEOUT)
    """How long an acknowledgement stops an escalation chain."""
    timezone: Zone = Field(default="UTC", exclude_if=lambda it: it == "UTC")
    """The time zone in which it reads and gives times in conversation, such as `Europe/Berlin`."""
    notify_fixed: bool = False
    """Whether people are also told of fixes that needed nobody."""

    @model_validator(mode="after")
    def _a_loop_can_be_found(self) -> Self:
        if self.loop_wins > self.loop_cycles:
            raise ValueError("loop_wins: it is at most loop_cycles")
        return self
