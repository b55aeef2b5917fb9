"""Snapshots, forks, imports and redactions."""

from typing import ClassVar, Literal

from noema_core.base.english import counted
from noema_core.base.names import FOLDING_SERVICES, ServiceName
from noema_core.base.sealing import SealedText
from noema_core.base.values import Value
from noema_core.events.envelope import Category, Payload
from noema_core.events.minds import Caller, OperatorCommand

AimKind = Literal["target_id", "actor", "entity", "term"]


class Identity(Value):
    """The build, prompts, models and settings that a mind ran with at one position."""

    build: str
    schema_version: int
    personality_version: int
    prompt_versions: dict[str, str]
    model_routes: dict[str, str]
    policy_digest: str
    configuration_digest: str


class Capture(Value):
    """A mind's history up to one commit. Folding that history gives the services' state."""

    seq: int
    events: int
    # Covers the commits as they were written, so a redaction does not change it.
    checksum: str
    identity: Identity


class SnapshotTaken(OperatorCommand, event="snapshot_taken", record="snapshot"):
    """An operator took a snapshot of the mind, at the present or at a past position."""

    summary_template = "A snapshot was taken at {capture.seq}"

    capture: Capture
    label: SealedText = ""


class MindBegun(OperatorCommand, record="origin"):
    """The first event of a mind that inherits the history of `parent` up to `through`."""

    origin: ClassVar[str]

    parent: str
    through: int
    # The oldest ancestor that shares these events.
    root: str


class MindForked(MindBegun, event="mind_forked"):
    """The mind was created as a fork or a clone of another."""

    origin = "fork"
    summary_template = "Forked from {parent}"

    # None for a clone.
    snapshot_id: str | None = None


class MindImported(MindBegun, event="mind_imported"):
    """The mind was created from an export, whose events are logged under the name `parent`."""

    origin = "import"
    summary_template = "Imported from an export of {exported_as}"

    exported_as: str
    checksum: str


class RedactionRequested(OperatorCommand, event="redaction_requested"):
    """An administrator asked for a redaction. This event names the text, so is erased first."""

    answered = True

    kind: AimKind
    aim: SealedText
    reason: SealedText
    # The log position of its dry run. `aim` matches nothing that came later.
    previewed_at: int | None = None

    def summary(self) -> str:
        return f"An administrator asked for a redaction by {self.kind.removesuffix('_id')}"


class _RedactionEvent(Payload, record="redaction"):
    category: ClassVar[Category] = "operator"
    writers: ClassVar[tuple[ServiceName, ...]] = ("snapshot",)


class RedactionBegan(_RedactionEvent, event="redaction_began"):
    """The snapshot service accepted a request for a redaction."""

    summary_template = "A redaction began"

    request_id: str
    kind: AimKind
    by: Caller
    reason: SealedText


class _RedactionProgress(_RedactionEvent, id="redaction_id"):
    redaction_id: str


class ContentRedacted(_RedactionProgress, event="content_redacted"):
    """A round of a redaction destroyed keys. Every service then refolds the mind."""

    round: int
    events: int
    # A digest of the salt. The salt itself stays in the ledger.
    salt: str
    hash: str

    def summary(self) -> str:
        return f"The content of {counted(self.events, 'event')} was erased"


class RedactionApplied(_RedactionProgress, event="redaction_applied"):
    """A service dropped its copies of the erased text, and will derive nothing more from it."""

    category = "system"
    writers = FOLDING_SERVICES
    summary_template = "A service dropped its copy of the erased text"

    round: int


class Untouched(Value):
    """An event that matches a redaction but keeps its text, and why."""

    mind: str
    id: str
    type: str
    because: str


class RedactionCompleted(_RedactionProgress, event="redaction_completed"):
    """Every service has dropped all the text that a redaction reaches."""

    events: int
    minds: tuple[str, ...]
    # Minds that were not targeted, but lost text that they share with a targeted one.
    shared_with: tuple[str, ...] = ()
    untouched: tuple[Untouched, ...] = ()

    def summary(self) -> str:
        return f"The redaction is complete: {counted(self.events, 'event')}"
