from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from noema_core.base.values import Duration, Fraction
from noema_core.domain.authority.matching import Glob
from noema_core.domain.section import Section

Role = Literal["respond", "plan", "perceive", "summarise"]
ModelName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
DEFAULT_PROVIDER = "anthropic"


def provider_and_model(name: str) -> tuple[str, str]:
    provider, slash, model = name.partition("/")
    return (provider, model) if slash else (DEFAULT_PROVIDER, name)


class Models(Section):
    """Each role's language model, as `PROVIDER/MODEL` or Anthropic's name for it, and limits."""

    respond: ModelName | None = None
    """The model that words replies."""
    plan: ModelName | None = None
    """The model that investigates unexplained outages, proposes fixes and plans for goals."""
    perceive: ModelName | None = None
    """The model that reads text in which the rules found nothing to believe."""
    summarise: ModelName | None = None
    """The model that words consolidations and lessons."""
    capabilities: Annotated[tuple[Glob, ...], Field(max_length=100)] = ("*",)
    """The capabilities that the `plan` model is shown and may propose."""
    effort: Literal["low", "medium", "high"] | None = None
    """How hard a model that thinks should think. Default: `low` from Claude 5 on, else not sent."""
    auto_mode: bool = False
    """Whether an idle mind puts its own investigation goals to the `plan` model."""
    daily_tokens: int = Field(default=500_000, ge=0)
    """The mind's budget for a UTC day. Readings, summaries and `auto_mode` stop at half, and
    outages at four fifths."""
    max_tokens: int = Field(default=2048, ge=64, le=8192)
    """The most tokens in one answer. After one that ran out while thinking, it is quadrupled."""
    confidence_threshold: Fraction = 0.8
    """The model is asked again if the confidence that it states is under this."""
    max_depth: int = Field(default=3, ge=0, le=5)
    """The most passes after the first, in one deliberation."""
    deadline: Duration = Field(
        default=timedelta(seconds=90), ge=timedelta(seconds=1), le=timedelta(minutes=10)
    )
    """The time limit for all the passes of one deliberation."""
