"""Captures a mind at one position: its checksum, its definition, and the build that ran it."""

import hashlib

import orjson

from noema_core.base.errors import Refusal
from noema_core.base.names import GLOBAL_MIND
from noema_core.config.build import this_build
from noema_core.decider.context import rules_in_force
from noema_core.decider.decider import Decider
from noema_core.decider.global_state import GlobalState
from noema_core.decider.state import State
from noema_core.events import deliberation, history, minds
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noema_core.log.codec import FORMAT
from noema_core.log.commit import Commit
from noema_core.log.exports import SharedRules
from noema_core.runtime.replay import GlobalStateHistory
from noema_snapshot.lineage import root_of
from noesis.core import PROMPT_VERSIONS

_DEFINITIONS = Decider("snapshot", State, [])
# The global rules must fit in one answer, and in the first line of an export.
_MAX_RULES_BYTES = 600_000


class _Versions:
    """Counts the personality's changes, and keeps the prompts' versions of the last model call."""

    def __init__(self) -> None:
        self.personality = 0
        self.prompts: dict[str, str] = {}
        self._latest: object = None

    def note(self, commit: Commit) -> None:
        for payload in (event.payload for event in commit.events):
            if type(payload) is minds.MindConfigured:
                self.personality += payload.definition.personality != self._latest
                self._latest = payload.definition.personality
            elif type(payload) is deliberation.ModelCalled:
                self.prompts = payload.prompt_versions


async def capture(context: QueryContext, query: queries.CaptureMind) -> queries.CapturedMind:
    mind, past = context.mind, await context.past(query.through)
    state, checksum, versions = State(mind), hashlib.sha256(), _Versions()
    last, events = None, 0
    async for commit in past:
        if commit.events:
            _DEFINITIONS.fold(state, commit)
            state.journal.take_changes()
            checksum.update(commit.message.data)
            versions.note(commit)
            last, events = commit, events + len(commit.events)
    if not last:
        raise Refusal(422, f"{mind} had not begun by then")
    captured = history.Capture(
        seq=last.events[-1].seq,
        events=events,
        checksum=checksum.hexdigest(),
        identity=_identity(last, versions, state, past.global_history.at(last.seq)),
    )
    root = await root_of(context.loop, mind)
    return queries.CapturedMind(capture=captured, definition=state.definition, root=root)


def _identity(
    last: Commit, versions: _Versions, state: State, global_state: GlobalState
) -> history.Identity:
    build, prompts = last.build, versions.prompts
    definition = state.definition.model_dump(mode="json")
    roles = ("respond", "plan", "perceive", "summarise")
    return history.Identity(
        build=build,
        schema_version=orjson.loads(last.message.data)["format"],
        personality_version=versions.personality,
        # Another build's prompt versions are known only from its model calls.
        prompt_versions=prompts | PROMPT_VERSIONS if build == this_build() else prompts,
        model_routes={role: model for role in roles if (model := definition["models"][role])},
        policy_digest=_digest(
            [r.model_dump(mode="json") for r in rules_in_force(global_state, state)]
        ),
        # A mind's configuration holds no secret: those are the executor's.
        configuration_digest=_digest([definition["configuration"], definition["models"]]),
    )


def _digest(value: object) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()


async def runtime(context: QueryContext, query: queries.Runtime) -> queries.RuntimeVersions:
    return queries.RuntimeVersions(schema_version=FORMAT, prompt_versions=dict(PROMPT_VERSIONS))


async def global_rules(context: QueryContext, query: queries.GlobalRules) -> SharedRules | None:
    """Those that bound the mind at that position. They are no part of its own history."""
    commits = [each async for each in context.loop.source.recorded(GLOBAL_MIND, query.through)]
    global_state, scopes = GlobalStateHistory(commits).at(query.through), (None, context.mind)
    found = SharedRules(
        from_files=tuple(rule for rule in global_state.rules if rule.mind in scopes),
        added=tuple(rule for rule in global_state.added_rules.values() if rule.mind in scopes),
    )
    fits = len(found.model_dump_json().encode()) <= _MAX_RULES_BYTES
    return found if fits else None
