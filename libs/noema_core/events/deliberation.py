"""What a mind asks of a language model, and what it makes of the answer."""

from datetime import datetime
from typing import Literal

from noema_core.base.english import counted, with_article
from noema_core.base.sealing import SealedText
from noema_core.base.values import Trust, Value
from noema_core.domain.definition.commitments import RunbookStep
from noema_core.domain.definition.models import DEFAULT_PROVIDER
from noema_core.events.commitments import VolitionEvent
from noema_core.events.envelope import Payload
from noema_core.events.memories import MemoryKind
from noema_core.events.model_investigations import Choices
from noema_core.events.perception import Fact
from noema_core.events.replies import Citation

Purpose = Literal["reply", "plan", "reading", "summary", "investigation", "diagnosis"]


class _ModelEvent(Payload):
    category = "llm"
    writers = ("cognition",)


class Line(Value):
    """A line of text for a prompt or a reply, and the records that it cites."""

    text: SealedText
    cites: tuple[Citation, ...] = ()

    @property
    def shown_cites(self) -> tuple[Citation, ...]:
        """Those that a model is shown, and may cite."""
        return self.cites[:3]


class DeliberationBegan(_ModelEvent, event="deliberation_began", record="deliberation"):
    """The mind put a task to a language model. Holds the parts of the prompt that vary."""

    purpose: Purpose
    model: str
    # The observation, plan, memory or goal that it is for.
    about_id: str
    matter: SealedText
    lines: tuple[Line, ...] = ()
    # If there are any, the only services that a plan can name.
    services: tuple[SealedText, ...] = ()
    # For a diagnosis. Its findings are the first of the lines.
    choices: Choices | None = None
    # The fallback, if the model gives no usable answer.
    plain: Line | None = None
    deadline: datetime
    # For a summary or a reading: what it will be recorded as.
    memory_kind: MemoryKind = "semantic"
    trust: Trust = "low"
    speaker_id: str | None = None
    occurred_at: datetime | None = None

    def summary(self) -> str:
        return f"Asked {self.model} for {with_article(self.purpose)}"


class _DeliberationChange(_ModelEvent, record="deliberation", id="deliberation_id"):
    deliberation_id: str


class Usage(Value):
    """The tokens that one call of a model used."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0

    @property
    def total(self) -> int:
        return sum(dict(self).values())


class ModelCalled(_DeliberationChange, event="model_called"):
    """A call to a language model ended, or was not sent."""

    depth: int
    model: str
    request_hash: SealedText
    prompt_versions: dict[str, str]
    usage: Usage = Usage()
    stop_reason: str | None = None
    # Whether the model thought before it answered.
    thought: bool = False
    result: SealedText = ""
    # `not_sent` is Noema's own refusal, and no fault of the provider's.
    outcome: Literal["answered", "refused", "failed", "not_sent"]
    error: str = ""

    def summary(self) -> str:
        return f"{self.model}: {self.error or self.outcome} ({counted(self.usage.total, 'token')})"


class PassJudged(_DeliberationChange, event="pass_judged"):
    """The mind checked a model's answer, and decided whether to ask again."""

    depth: int
    stated_confidence: float
    faults: tuple[SealedText, ...]
    again: bool

    def summary(self) -> str:
        confidence = f"confidence {self.stated_confidence:.2f}"
        return f"Pass {self.depth + 1}: {confidence}, {counted(len(self.faults), 'fault')}"


class DeliberationEnded(_DeliberationChange, event="deliberation_ended"):
    """A deliberation ended, with the model's answer either used or rejected."""

    accepted: bool
    reason: str = ""

    def summary(self) -> str:
        return "The model's answer was used" if self.accepted else f"Not used: {self.reason}"


class BreakerOpened(_ModelEvent, event="breaker_opened"):
    """Calls to a provider failed repeatedly, so none is made until `until`."""

    summary_template = "After repeated errors, {provider} is not called until {until:%H:%M:%S} UTC"

    until: datetime
    provider: str = DEFAULT_PROVIDER


class ClaimsProposed(_ModelEvent, event="claims_proposed"):
    """A model read claims in a text. Perception records them at low trust."""

    observation_id: str
    speaker_id: str
    occurred_at: datetime
    model: str
    claims: tuple[Fact, ...]

    def summary(self) -> str:
        return f"{self.model} read {counted(len(self.claims), 'claim')}"


class PlanWanted(VolitionEvent, event="plan_wanted"):
    """Volition asked for a plan from the planning model."""

    summary_template = "Asked for a plan from a model"

    plan_id: str
    situation: SealedText
    subject: SealedText
    belief_ids: tuple[str, ...]
    # What has been tried and read so far.
    history: tuple[SealedText, ...]
    invocations_left: int


class PlanProposed(_ModelEvent, event="plan_proposed", record="proposal"):
    """A request for a model's plan was answered. Volition and policy still check each step."""

    plan_id: str
    # With none, the model has nothing more to try.
    steps: tuple[RunbookStep, ...] = ()
    conclusion: SealedText = ""
    # Why there is no proposal.
    failure: str | None = None

    def summary(self) -> str:
        return (
            f"No plan came: {self.failure}"
            if self.failure
            else f"Proposed {counted(len(self.steps), 'step')}"
        )
