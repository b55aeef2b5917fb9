"""What a restore tells each mind."""

from typing import Literal

from noema_core.events.envelope import Payload


class MindRestored(Payload, event="mind_restored"):
    """The log was restored. Commits after `through` may be lost, so open work may have run."""

    category = "operator"
    writers = ("gateway",)
    summary_template = "The log was restored up to {through} from the {origin}"

    origin: Literal["backup", "second copy"]
    through: int
    # The correlation ids of the work that any service had yet to take up.
    unfinished: tuple[str, ...] = ()
