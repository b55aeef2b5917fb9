from contextlib import nullcontext
from importlib.resources import files

from noema_core.hosting.queries import PROFILES, View
from noema_core.hosting.service import Adapters, Service
from noema_snapshot.archive import Archive
from noema_snapshot.decider import DECIDER
from noema_snapshot.feed import Feed
from noema_snapshot.templates import template, templates
from noema_snapshot.why import why

SERVICE = Service(
    DECIDER,
    views={
        "minds": PROFILES,
        "events": View("event", inner="event"),
    },
    answers={"why": why, "templates": templates, "template": template},
    adapters=lambda connections, loop: nullcontext(
        Adapters(followers=[Archive(connections.database), Feed(connections)])
    ),
    sql=[files("noema_snapshot") / "sql"],
)
