"""After the page, a model looks for an outage's cause. Each question to it is a consultation."""

from noema_core.base.english import counted
from noema_core.base.sealing import SealedJson, SealedText
from noema_core.base.values import Value
from noema_core.domain.definition.commitments import RunbookStep
from noema_core.domain.diagnosis import ModelConclusion
from noema_core.events.commitments import VolitionEvent
from noema_core.events.envelope import Payload

MAX_READS_A_ROUND = 3


class Choices(Value):
    """What a model's answer may name."""

    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    # What it may blame. With none it is asked only for a fix.
    subjects: tuple[str, ...] = ()
    # How many findings it may cite.
    findings: int = 0


class DiagnosisWanted(VolitionEvent, event="diagnosis_wanted", record="consultation"):
    """Volition asked the planning model what to read next, what the cause is, or for a fix."""

    outage_id: str
    subject: SealedText
    situation: SealedText
    findings: tuple[SealedText, ...]
    choices: Choices
    # If there are any, the only services that a step can name.
    services: tuple[SealedText, ...] = ()

    def summary(self) -> str:
        return f"Asked a model {'to look for the cause' if self.choices.subjects else 'for a fix'}"


class DiagnosisProposed(
    Payload, event="diagnosis_proposed", record="consultation", id="consultation_id"
):
    """A model's answer passed the checks, or none did. Volition and policy check each step."""

    category = "llm"
    writers = ("cognition",)

    consultation_id: str
    model: str = ""
    # Only reads, or only writes.
    steps: tuple[RunbookStep, ...] = ()
    conclusion: ModelConclusion | None = None
    # Why there is no answer.
    failure: str | None = None

    def summary(self) -> str:
        if self.failure:
            return f"No answer came: {self.failure}"
        return f"The model {self.model} answered, and proposed {counted(len(self.steps), 'step')}"


class ReadRequested(VolitionEvent, event="read_requested", record="step"):
    """A model asked for a read. Policy denies one that would need an approval."""

    consultation_id: str
    capability: str
    target: str
    parameters: SealedJson

    def summary(self) -> str:
        return f"A model asked for {self.capability}" + f" on {self.target}" * bool(self.target)


class ModelConcluded(VolitionEvent, event="model_concluded", record="outage", id="outage_id"):
    """A model's conclusion goes to those who were told of the outage. It authorises nothing."""

    summary_template = "The model {conclusion.model} gave its guess at the cause"

    outage_id: str
    incident_ids: tuple[str, ...]
    conclusion: ModelConclusion

    def describe(self) -> str:
        return ": ".join(self.conclusion.line)


class ModelInvestigationEnded(
    VolitionEvent, event="model_investigation_ended", record="consultation", id="consultation_id"
):
    """The model is asked no more about an outage, unless a fix is needed later."""

    summary_template = "The model's investigation ended"

    consultation_id: str
    reason: SealedText

    def describe(self) -> str:
        return f"{self.summary()}: {self.reason}"
