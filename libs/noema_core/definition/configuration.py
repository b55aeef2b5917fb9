"""The numbers that a mind file may tune, each with its default."""

from datetime import timedelta

from pydantic import Field

from noema_core.values import Duration, Fraction, Written


class AttentionWeights(Written):
    salience: float = Field(default=1.0, ge=0, le=10)
    urgency: float = Field(default=1.2, ge=0, le=10)
    novelty: float = Field(default=1.0, ge=0, le=10)
    affect: float = Field(default=1.0, ge=0, le=10)
    goal_relevance: float = Field(default=1.1, ge=0, le=10)
    consequence: float = Field(default=1.0, ge=0, le=10)
    confidence: float = Field(default=1.0, ge=0, le=10)
    contradiction: float = Field(default=1.0, ge=0, le=10)
    operator_priority: float = Field(default=1.5, ge=0, le=10)
    context_relevance: float = Field(default=1.0, ge=0, le=10)


class Configuration(Written):
    subject_labels: tuple[str, ...] = Field(
        default=("deployment", "statefulset", "daemonset", "service", "app", "job", "instance"),
        description="An alert's subject is the value of the first of these labels that it has.",
    )
    attention_weights: AttentionWeights = AttentionWeights()
    workspace_size: int = Field(default=7, ge=1, le=50)
    want_half_life: Duration = Field(default=timedelta(hours=6), ge=timedelta(seconds=1))
    intention_places: int = Field(default=5, ge=1, le=100)
    formation_threshold: Fraction = 0.3
    approval_expiry: Duration = Field(default=timedelta(hours=1), ge=timedelta(seconds=1))
