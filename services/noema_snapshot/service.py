from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any

from noema_core.api.models import EVENTS, REDACTIONS
from noema_core.hosting import queries
from noema_core.hosting.service import Adapters, Connections, Service
from noema_core.postgres.key_blocks import PostgresKeyBlocks
from noema_core.runtime.loop import Loop
from noema_snapshot.abandoned_imports import sweeping
from noema_snapshot.captures import capture, global_rules, runtime
from noema_snapshot.change_tracker import ChangeTracker, timeline_through
from noema_snapshot.decider import DECIDER
from noema_snapshot.events_view import Events
from noema_snapshot.feed import Feed
from noema_snapshot.log_copy import LogCopy
from noema_snapshot.redaction.previews import dry_run, scope, suggestions
from noema_snapshot.redaction.progress import Redactions
from noema_snapshot.redaction.redactor import Redactor
from noema_snapshot.step_recorder import StepRecorder
from noema_snapshot.templates import template, templates
from noema_snapshot.why import why


@asynccontextmanager
async def _adapters(connections: Connections, loop: Loop[Any]) -> AsyncIterator[Adapters]:
    # Only this service's role may destroy keys, and a process's codec may use another's.
    redactor = Redactor(loop, PostgresKeyBlocks(connections.database))
    changes = ChangeTracker(loop)
    followers = (
        LogCopy(connections.database, loop),
        Feed(connections, loop),
        changes,
        StepRecorder(loop),
    )
    async with sweeping(connections.database, connections.log):
        yield Adapters(redactor, followers, handlers=[queries.Changes.handled_by(changes.answer)])


SERVICE = Service(
    DECIDER,
    views=[Events(EVENTS), Redactions(REDACTIONS)],
    handlers=[
        queries.Why.handled_by(why),
        queries.GlobalRules.handled_by(global_rules),
        queries.TimelineThrough.handled_by(timeline_through),
        queries.Templates.handled_by(templates),
        queries.Template.handled_by(template),
        queries.CaptureMind.handled_by(capture),
        queries.Runtime.handled_by(runtime),
        queries.DryRun.handled_by(dry_run),
        queries.RedactionScope.handled_by(scope),
        queries.Suggestions.handled_by(suggestions),
    ],
    adapters=_adapters,
    sandboxed=lambda loop: Adapters(Redactor(loop, loop.codec.vault.blocks)),
    sql=[files("noema_snapshot") / "sql"],
)
