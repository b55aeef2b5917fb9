from noema_core.hosting.queries import View
from noema_core.hosting.service import Service
from noema_volition.decider import DECIDER

SERVICE = Service(
    DECIDER,
    views={
        "commitments": View("commitment", hidden=("cause",), live_statuses=("active",)),
        "incidents": View(
            "incident",
            hidden=("cause", "plain_subject", "found_by"),
            live_statuses=("open", "escalated"),
        ),
        "silences": View("silence", hidden=("cause",), live_statuses=("active",)),
        "wants": View("want", hidden=("cause", "stage"), live_statuses=("active",)),
        "want-conflicts": View("conflict"),
        "decisions": View("decision"),
        "intentions": View(
            "intention",
            hidden=(
                "cause",
                "awaits_place",
                "changed_at",
                "writes",
                "granted",
                "denied_reads",
                "failed_reads",
            ),
            live_statuses=("proposed", "active", "blocked", "suspended"),
        ),
        "plans": View(
            "plan",
            hidden=("cause", "run", "refrained_at", "expects_to_ask"),
            live_statuses=("active",),
        ),
    },
)
