"""What one mind was sent and read in a trial of the game day, and what was really wrong."""

from collections.abc import Sequence
from datetime import datetime
from importlib.resources import files

from noema_core.base.errors import NoemaError
from noema_core.base.values import Json, Value
from noema_core.domain.definition.mind_file import MindFile
from noema_core.domain.dependencies import Edge
from noema_core.events.investigations import InvestigationCompleted
from noema_core.events.perception import ObservationReceived

FOLDER = files(__package__) / "recordings"


class Input(Value):
    """An alert or a release, as it arrived."""

    at: datetime
    observation: ObservationReceived


class Investigation(Value):
    """The plain diagnosis of the alert on `subject`."""

    at: datetime
    subject: str
    result: InvestigationCompleted


class Reading(Value):
    """What a reading capability gave."""

    at: datetime
    capability: str
    target: str
    output: Json


class Recording(Value):
    """One case. The mind is never shown `causes` or `fixes`."""

    name: str
    # None for a false alarm.
    causes: tuple[str, ...]
    # The writes that would cure it, such as "service.restart on cart".
    fixes: tuple[str, ...]
    questions: tuple[str, ...]
    definition: MindFile
    capabilities: tuple[str, ...]
    service_graph: tuple[Edge, ...]
    inputs: tuple[Input, ...]
    investigations: tuple[Investigation, ...]
    readings: tuple[Reading, ...]


def case_names() -> list[str]:
    return sorted(each.name.removesuffix(".json") for each in FOLDER.iterdir())


def read_recordings(names: Sequence[str] = ()) -> list[Recording]:
    """With no names, all of them."""
    known = case_names()
    if unknown := [name for name in names if name not in known]:
        raise NoemaError(f"there is no case {unknown[0]}; the cases are {', '.join(known)}")
    return [
        Recording.model_validate_json((FOLDER / f"{name}.json").read_bytes())
        for name in dict.fromkeys(names or known)
    ]
