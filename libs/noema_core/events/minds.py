"""What operators do to minds as a whole."""

from typing import ClassVar

from noema_core.base.english import counted
from noema_core.base.names import ServiceName
from noema_core.base.sealing import SealedText
from noema_core.base.values import Json, Value
from noema_core.domain.authority.policy import Rule
from noema_core.domain.definition.mind_file import MindFile
from noema_core.domain.definition.upcasting import upcast_definition
from noema_core.events.envelope import Command


class Caller(Value):
    """An authenticated person or source. `id` is opaque, and the same for all of their tokens."""

    id: str
    name: SealedText
    role: str


class OperatorCommand(Command):
    """A command that a person gave. The snapshot service owns it unless it says otherwise."""

    category = "operator"
    owner: ClassVar[ServiceName] = "snapshot"

    by: Caller


class _DefinitionGiven(OperatorCommand):
    version = 2

    definition: MindFile

    @classmethod
    def upgraded(cls, payload: Json, version: int) -> Json:
        return payload | {"definition": upcast_definition(payload["definition"])}


class MindConfigured(_DefinitionGiven, event="mind_configured"):
    """A mind was created, or its definition changed."""

    summary_template = "The mind's definition was set"


class PauseChange(Command):
    """The base of the events that pause or resume a mind."""

    category = "operator"
    owner = "snapshot"
    writers: ClassVar[tuple[ServiceName, ...]] = ("gateway", "policy")

    by: Caller | None
    # Set when policy relays the pause of all minds, which is separate from the mind's own.
    with_all: bool = False

    def describe(self) -> str:
        return f"{self.summary()} by {self.by.name}" if self.by else self.summary()


class MindPaused(PauseChange, event="mind_paused"):
    """The mind was paused: by an operator, by a restore, or along with all minds."""

    def summary(self) -> str:
        return "All minds were paused" if self.with_all else "The mind was paused"


class MindResumed(PauseChange, event="mind_resumed"):
    """An operator resumed the mind, or all minds."""

    def summary(self) -> str:
        return "All minds were resumed" if self.with_all else "The mind was resumed"


class PauseOfAllSet(OperatorCommand, event="pause_of_all_set"):
    """An operator paused or resumed all minds."""

    owner = "policy"

    paused: bool

    def summary(self) -> str:
        return f"All minds are to be {'paused' if self.paused else 'resumed'}"


class GlobalRulesSet(OperatorCommand, event="global_rules_set"):
    """An administrator replaced the global rules that come from files."""

    owner = "policy"

    rules: tuple[Rule, ...]

    def summary(self) -> str:
        return f"{counted(len(self.rules), 'global rule was', 'global rules were')} set"


class TemplateSet(_DefinitionGiven, event="template_set"):
    """An administrator stored a mind file as a template."""

    summary_template = "The template {name} was set"

    name: str
