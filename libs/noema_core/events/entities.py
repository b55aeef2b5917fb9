"""The people and things that a mind has heard of. Other events refer to them by id alone."""

from noema_core.base.english import with_article
from noema_core.base.sealing import SealedText
from noema_core.base.values import Value
from noema_core.events.assertions import EntityKind
from noema_core.events.minds import OperatorCommand
from noema_core.events.perception import PerceptionEvent


class EntityNamed(PerceptionEvent, event="entity_named", record="entity"):
    """A person, service, host or other name was mentioned for the first time."""

    name: SealedText
    kind: EntityKind

    def summary(self) -> str:
        return f"Heard of {with_article(self.kind)}"

    def describe(self) -> str:
        return f"Heard of {self.name}"


class EntityCorrected(OperatorCommand, event="entity_corrected", record="correction"):
    """An operator asked to merge two entities, or to split one off."""

    owner = "perception"
    answered = True

    entity_id: str
    # None splits it off from whatever it was merged with.
    into_id: str | None
    note: SealedText = ""

    def summary(self) -> str:
        return f"An operator asked to {'merge' if self.into_id else 'split'} entities"


class Name(Value):
    """An entity's id and name."""

    entity_id: str
    name: SealedText


class EntitiesRegrouped(PerceptionEvent, event="entities_regrouped"):
    """Entities were merged or split. Each group is one thing, known by its first member."""

    groups: tuple[tuple[Name, ...], ...]

    def summary(self) -> str:
        return "Entities were merged" if len(self.groups) == 1 else "An entity was split off"
