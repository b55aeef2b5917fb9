"""What operators do to minds as a whole."""

from noema_core.authority.policy import Rule
from noema_core.definition.mind_file import MindFile
from noema_core.events.envelope import Command
from noema_core.sealing import SealedText
from noema_core.values import Value


class Caller(Value):
    """An authenticated person or source. `id` is opaque, and the same for all of their tokens."""

    id: str
    name: SealedText
    role: str


class OperatorCommand(Command):
    category = "operator"
    owner = "snapshot"

    by: Caller


class MindConfigured(OperatorCommand):
    definition: MindFile

    def summary(self) -> str:
        return "The mind's definition was set"


class MindPaused(OperatorCommand):
    def summary(self) -> str:
        return "The mind was paused"

    def describe(self) -> str:
        return f"{self.by.name} paused the mind"


class MindResumed(OperatorCommand):
    def summary(self) -> str:
        return "The mind was resumed"

    def describe(self) -> str:
        return f"{self.by.name} resumed the mind"


class GlobalRulesSet(OperatorCommand):
    rules: tuple[Rule, ...]

    def summary(self) -> str:
        return f"{len(self.rules)} global rules were set"


class TemplateSet(OperatorCommand):
    name: str
    definition: MindFile

    def summary(self) -> str:
        return f"The template {self.name} was set"
