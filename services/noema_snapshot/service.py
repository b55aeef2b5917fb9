from contextlib import nullcontext
from importlib.resources import files

from noema_core.hosting.queries import PROFILES, View
from noema_core.hosting.service import Adapters, Service
from noema_snapshot.archive import Archive
from noema_snapshot.captures import capture, runtime
from noema_snapshot.decider import DECIDER
from noema_snapshot.feed import Feed
from noema_snapshot.redaction.planning import dry_run
from noema_snapshot.redaction.redactor import Redactor
from noema_snapshot.templates import template, templates
from noema_snapshot.why import why

SERVICE = Service(
    DECIDER,
    views={
        "minds": PROFILES,
        "events": View("event", inner="event"),
        "snapshots": View("snapshot"),
        "redactions": View("redaction", hidden=("cause",), live_statuses=("running",)),
        "rounds": View("round", live_by_default=True),
    },
    answers={
        "why": why,
        "templates": templates,
        "template": template,
        "capture": capture,
        "runtime": runtime,
        "dry_run": dry_run,
    },
    adapters=lambda connections, loop: nullcontext(
        Adapters(Redactor(loop), [Archive(connections.database), Feed(connections)])
    ),
    sandboxed=lambda loop: Adapters(Redactor(loop)),
    sql=[files("noema_snapshot") / "sql"],
)
