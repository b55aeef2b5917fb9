"""The queries that the gateway sends to the services: each one's arguments and type of answer."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any, ClassVar, Generic, Self, TypeVar

from pydantic import Field

from noema_core.api import models
from noema_core.api.models import RESOURCES, Model
from noema_core.base.names import ServiceName
from noema_core.base.values import Json, Order, Value
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.authority.policy import Rule
from noema_core.domain.authority.proposals import ProposedRules
from noema_core.domain.definition.amendments import Amendment
from noema_core.domain.definition.commitments import Terms
from noema_core.domain.definition.mind_file import MindFile
from noema_core.events.history import AimKind, Capture, MindImported
from noema_core.events.perception import Alert, ObservationReceived, Sample
from noema_core.hosting.internal_lists import MindProfile
from noema_core.log.exports import SharedRules

A = TypeVar("A")
# A kind of query, and the function of a QueryContext and such a query that answers it.
Handler = tuple["type[Query[Any]]", Callable[[Any, Any], Awaitable[Any]]]


class QueryMessage(Value):
    """A query as it is sent over NATS."""

    name: str
    mind: str = ""
    # For a query about no one mind: the partition whose replica is to answer.
    partition: int = 0
    arguments: Json = {}
    # The answer reflects the log at least up to here.
    position: int = 0
    timeout_s: float = 10
    # For long work: tries with the same id wait for the same answer.
    job: str | None = None


class Query(Value, Generic[A]):
    """A subclass's fields are its arguments, and `A` is its answer.

    Its name and both shapes are a protocol: an upgrade has older and newer processes meet.
    """

    wire_name: ClassVar[str]
    owner: ClassVar[ServiceName]
    answer_type: ClassVar[Any]

    def __init_subclass__(cls, name: str = "", owner: ServiceName | None = None) -> None:
        super().__init_subclass__()
        if name:
            cls.wire_name = name
            (cls.answer_type,) = cls.__mro__[1].__dict__["__pydantic_generic_metadata__"]["args"]
        if owner:
            cls.owner = owner

    @classmethod
    def handled_by(cls, answer: Callable[[Any, Self], Awaitable[A]]) -> Handler:
        return cls, answer

    @property
    def recipient(self) -> ServiceName:
        return self.owner

    def arguments(self) -> Json:
        return self.model_dump(mode="json")

    def encode(self, answer: A) -> Any:
        """The answer as data that orjson can write."""
        return _encoded(answer)


def _encoded(answer: Any) -> Any:
    match answer:
        case Model():
            return answer.model_dump(by_alias=True, exclude_unset=True)
        case Value():
            return answer.model_dump(mode="json")
        case list():
            return [_encoded(each) for each in answer]
    return answer


class CommonQuery(Query[A], Generic[A]):
    """A query that every service answers."""

    service: ServiceName = Field(exclude=True)

    @property
    def recipient(self) -> ServiceName:
        return self.service


class Rows(Model):
    """A page as a service gives it. Items stay JSON, so that only the gateway validates them."""

    items: list[Json]
    next: tuple[int, str] | None
    retrieval: Json | None = None
    # Whether the service did all the work that one request may ask for, so the page stays short.
    final: bool = False


class Page(Query[Rows], name="page"):
    """A page of the list that `view` names. With no mind, it is across minds."""

    view: str = ""
    # Across minds: those that the caller may see, or None for all.
    minds: tuple[str, ...] | None = None
    id: str | None = None
    # Only a hint: an older replica, or a list with rules of its own, gives the others too.
    ids: tuple[str, ...] | None = None
    filters: dict[str, str] = {}
    keys: tuple[str, ...] | None = None
    after: tuple[int, str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    limit: int = 100
    order: Order = "oldest"

    def of(self, resource: models.Resource[Any]) -> Self:
        return self.but(view=resource.name)

    @property
    def recipient(self) -> ServiceName:
        return RESOURCES[self.view].service

    def encode(self, answer: Rows) -> Json:
        # A dump would copy every item.
        return {name: value for name, value in answer if name in answer.model_fields_set}


class Progress(Value):
    """How far a replica has read, and the cause for each mind that it has quarantined."""

    position: int
    quarantined: dict[str, str]


class Ready(CommonQuery[Progress], name="ready"):
    """Answered once the service has read up to the message's position."""


class Settled(CommonQuery[int], name="settled"):
    """The position of the service's last commit, once it has no work left for the mind."""


class Backlog(CommonQuery[tuple[int, int]], name="backlog"):
    """How many events await the service: the mind's, and those of all minds on its replica."""

    workable_only: bool = False


class CommandReceipt(Value):
    """A command that a service has seen, with the event that answered it."""

    event_id: str
    fingerprint: str
    answer: Json | None


class Receipts(CommonQuery[list[CommandReceipt | None]], name="receipts"):
    """One for each command id. With `answered`, it waits until each has its answer."""

    ids: list[str]
    answered: bool


class Profile(CommonQuery[MindProfile | None], name="profile"):
    """The mind's definition and state, if it exists."""


class Resend(Value):
    """Whether a report of an alert must be logged."""

    # If it need not be: the id of the logged observation that it repeats.
    repeats: str | None = None
    # If it must be, and is a Watchdog: when the one before it came.
    previous_at: datetime | None = None


class Resends(Query[list[Resend]], name="resends", owner="perception"):
    """One answer for each report. Those that need no logging are noted as heard."""

    reports: list[ObservationReceived]
    log_all: bool = False


class IsRefused(Query[bool], name="is_refused", owner="perception"):
    """Whether the mind has an alert that this sender is being refused."""

    sender_id: str


class SamplesKept(Value):
    """The samples that something rests on, and how many new series found no room."""

    to_log: list[Sample]
    left_out: int
    cause: str


class KeepSamples(Query[SamplesKept], name="keep_samples", owner="cognition"):
    """Stores the latest samples of some series, outside the log."""

    sender: str
    samples: list[Sample]


class EraseSamples(Query[int], name="erase_samples", owner="cognition"):
    """Drops the stored samples that a redaction aims at, and counts them."""

    kind: AimKind
    terms: list[str]
    dry_run: bool


class Registry(Value):
    """The names of the capabilities on offer, and every capability that has ever been."""

    offered: list[str]
    known: list[Capability]


class Registered(CommonQuery[Registry], name="registered"):
    """What executors have registered."""


class ReplayPart(Model):
    """One service's part of a replay. If it cannot read the history, it has only `unreadable`."""

    unreadable: str | None = None
    build: str = ""
    recorded_builds: list[str] = []
    events: int = 0
    steps: dict[str, int] = {}
    first_divergence: models.Divergence | None = None
    first_older_build: models.Divergence | None = None
    unattributed: int = 0
    first_unattributed: models.Divergence | None = None
    approximations: list[models.Approximation] = []


class Replay(CommonQuery[ReplayPart], name="replay"):
    """Makes the service's decisions between two positions again."""

    after: int
    through: int
    live_models: bool = False


class ImportStep(CommonQuery[bool], name="rehearse"):
    """Tries a file's next commit, or at last the mind's beginning. With neither, the trial ends.

    The answer is False if the service has missed a step.
    """

    # The id of the trial.
    rehearsal: str
    # From 1.
    position: int = 0
    commit: Json | None = None
    imported: MindImported | None = None


class ArchiveSummary(Value):
    """The size and checksum of one service's archive."""

    records: int
    checksum: str
    parts: int


class Archive(CommonQuery[ArchiveSummary], name="archive"):
    """Checks the archive of the records held at a position, making it first if it is absent."""

    position: int


class ArchivePart(CommonQuery[str], name="archive_part"):
    """Some lines of an archive."""

    position: int
    checksum: str
    number: int


class DropArchive(CommonQuery[None], name="drop_archive"):
    """Deletes an archive."""

    position: int


class Affect(Query[models.Affect], name="affect", owner="cognition"):
    """For `GET M/affect`."""


class Awareness(Query[models.Awareness], name="awareness", owner="cognition"):
    """Cognition's part of `GET M/self`."""


class Calibration(Query[models.Calibration], name="calibration", owner="cognition"):
    """For `GET M/calibration`."""


class Preview(Query[list[Json]], name="preview", owner="volition"):
    """A PreviewedAlert for each, without `route_configured`, which only the executor knows."""

    alerts: list[Alert]


class Adoption(Value):
    """What adopting a proposal changes, and the definition that results."""

    amendment: Amendment
    definition: MindFile


class IfAdopted(Query[Adoption], name="if_adopted", owner="volition"):
    """Checks that a proposal still holds. Nothing is changed."""

    proposal_id: str


class IncidentReplay(Query[models.IncidentReplay], name="incident_replay", owner="volition"):
    """Lives a proposal's past incidents again under it, in the sandbox."""

    proposal_id: str


class Setup(Query[models.ExecutorSetup], name="setup", owner="executor"):
    """What the executor's settings connect it to."""


class SendTestNotice(Query[models.NoticeTest], name="send_test_notice", owner="executor"):
    """Sends one message by a route. Ask it as a job, so that a second try sends no other."""

    route: str
    id: str


class EvidencePart(Model):
    """Compressed evidence in base64, and where the part after it starts."""

    content: str
    next: int | None


class Evidence(Query[EvidencePart], name="evidence", owner="executor"):
    """A part of what an investigation read."""

    id: str
    digest: str
    start: int


class Charts(Query[models.Charts], name="charts", owner="executor"):
    """The series of these subjects that an investigation found most telling."""

    id: str
    digest: str
    subjects: list[str]


class Rules(Query[list[models.Rule]], name="rules", owner="policy"):
    """A mind's own rules, or with no mind the global ones."""


class PolicyTerms(Value):
    """The rules and commitments that policy holds for a mind or for all, by their source."""

    sandboxed: bool = False
    global_from_files: tuple[Rule, ...] = ()
    global_added: tuple[Rule, ...] = ()
    definition: MindFile = MindFile()
    added: tuple[Rule, ...] = ()
    given: tuple[Terms, ...] = ()

    @property
    def stored(self) -> tuple[Rule, ...]:
        return (*self.global_from_files, *self.global_added, *self.definition.policies, *self.added)


class Binding(Query[PolicyTerms], name="binding", owner="policy"):
    """What binds a mind, or with no mind what binds all."""

    def encode(self, answer: PolicyTerms) -> Json:
        # Rules leave out their defaults, so that thousands fit in one message.
        terse = answer.model_dump(mode="json", exclude_defaults=True)
        in_full: Json = {"given": True, "definition": {"commitments", "responsibilities"}}
        full = answer.model_dump(mode="json", include=in_full)
        full["definition"]["policies"] = terse.get("definition", {}).get("policies", [])
        return terse | full


class Capabilities(Query[list[models.Capability]], name="capabilities", owner="policy"):
    """The capabilities on offer."""


class Permissions(Query[list[Json]], name="permissions", owner="policy"):
    """Each capability's verdict right now, and what treats some targets otherwise."""


class Matrix(Query[models.UndatedPage[models.Permission]], name="matrix", owner="policy"):
    """A page of verdicts, by capability and target."""

    capability: str | None = None
    target: str | None = None
    limit: int = 100
    after: int = 0


class Backtest(Query[models.Backtest], ProposedRules, name="backtest", owner="policy"):
    """Judges the mind's recorded requests under the proposed rules."""

    def arguments(self) -> Json:
        return self.model_dump(mode="json", exclude_defaults=True)


class PauseOfAll(Query[models.Pause], name="pause_of_all", owner="policy"):
    """Whether all minds are paused. It is answered once every mind's log says the same."""


class Why(Query[models.Why], name="why", owner="snapshot"):
    """Explains a record or an event."""

    id: str


class GlobalRules(Query[SharedRules | None], name="global_rules", owner="snapshot"):
    """The global rules that bound the mind at a position, or None if they are too large."""

    through: int


class TimelineThrough(Query[int], name="timeline_through", owner="snapshot"):
    """A `seq` up to which the mind's timeline is complete."""


class ChangedMinds(Value):
    """The minds with new commits up to `position`. If `minds` is None, any may have one."""

    position: int
    minds: list[str] | None


class Changes(Query[ChangedMinds], name="news", owner="snapshot"):
    """Waits up to `wait_s` for a commit past `after`."""

    after: int
    wait_s: float


class Templates(Query[models.Page[models.Template]], name="templates", owner="snapshot"):
    """All templates, as one page."""


class Template(Query[models.MindDefinition], name="template", owner="snapshot"):
    """One template."""

    name: str


class CapturedMind(Value):
    """A mind at one position. `root` is the first mind of its family of forks."""

    capture: Capture
    definition: MindFile
    root: str


class CaptureMind(Query[CapturedMind], name="capture", owner="snapshot"):
    """Reads the mind's history up to a position, for a snapshot, a fork or an export."""

    through: int


class RuntimeVersions(Value):
    """The versions of the log's format and of the prompts that the running build has."""

    schema_version: int
    prompt_versions: dict[str, str]


class Runtime(Query[RuntimeVersions], name="runtime", owner="snapshot"):
    """For comparing with a snapshot's identity."""


class RedactionPlan(models.RedactionProgress):
    """What a redaction would erase, as of `position`."""

    status: str = "dry_run"
    position: int


class DryRun(Query[RedactionPlan], name="dry_run", owner="snapshot"):
    """Plans a redaction, and erases nothing."""

    kind: AimKind
    aim: str


class Scope(Value):
    """The minds that a redaction's aim applies to, and the words or names that it stands for."""

    minds: list[str]
    terms: list[str]


class RedactionScope(Query[Scope], name="redaction_scope", owner="snapshot"):
    """Asked before a redaction, which erases an entity's names."""

    kind: AimKind
    aim: str


class Suggestions(Query[list[models.SuggestedRedaction]], name="suggestions", owner="snapshot"):
    """After a redaction: what still holds the same words."""

    kind: AimKind
    aim: str


class Downtimes(CommonQuery[list[models.Downtime]], name="downtimes"):
    """When the service had no working replica."""

    since: datetime
