"""Explains a record from the events alone, by following what each one says it rests on."""

from noema_core.api.models import Link, LinkEvent, Why
from noema_core.base.errors import Refusal
from noema_core.base.grouping import grouped
from noema_core.events.approvals import ApprovalAnswerRefused
from noema_core.events.commitments import CommitmentFulfilled, IncidentClosed
from noema_core.events.envelope import Event, Payload
from noema_core.events.incidents import AlertSilenced, NoteAdded, ScheduleSilenced
from noema_core.events.intentions import IntentionAbandoned, IntentionFulfilled, IntentionSuperseded
from noema_core.events.outages import OutageAcknowledged, OutageAssessed
from noema_core.events.plans import StepEnded
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noema_core.log.wall_times import in_wall_time
from noema_core.runtime.store import Selection
from noema_snapshot.decider.state import Entry

_MAX_RECORDS = 200
_MAX_REFUSALS = 10
# Of a record's events of one type, such as reminders, show this many from each end.
_MAX_AT_EACH_END = 5
# The chain behind an action, nearest first. Each kind is expected to have all the later ones.
_GROUNDS = ("execution", "approval", "step", "intention", "want", "belief", "observation")
_STOPS = (".", "?", "!", "…")
# For these, the chain also includes the work that they led to.
_UNDERTAKINGS = ("incident", "intention")
_WORK = (
    *("want", "decision", "intention", "plan", "step", "approval", "capability_request"),
    *("authorisation", "denial", "execution", "prediction", "outage", "investigation"),
    "consultation",
)
_ENDINGS = (
    *(CommitmentFulfilled, IncidentClosed),
    *(IntentionAbandoned, IntentionFulfilled, IntentionSuperseded),
)

History = list[Event[Payload]]


async def why(context: QueryContext, query: queries.Why) -> Why:
    id = query.id
    named = await _events(context, Selection("event", None, ids=[id]))
    root = named[0].record_id if named else id
    histories: dict[str, History] = {}
    missing = await _gather(context, histories, [root])
    if root not in histories:
        raise Refusal(404, f"{context.mind} has no record or event with that id")
    if _kind(histories[root]) in _UNDERTAKINGS:
        missing |= await _gather(context, histories, await _work(context, histories[root]))
        for incident in [each for each in histories.values() if _kind(each) == "incident"]:
            missing |= await _gather(context, histories, await _silences(context, incident))
    if _kind(histories[root]) == "incident":
        missing |= await _gather(context, histories, await _worked_on(context, histories[root]))
    links = [_link(id, _concerning(root, history, histories)) for id, history in histories.items()]
    since = links[0].seq
    grounds = sorted((link for link in links if link.seq <= since), key=lambda x: -x.seq)
    sequel = sorted((link for link in links if link.seq > since), key=lambda x: x.seq)
    absent = [f"record {id}" for id in sorted(missing)]
    return Why(chain=grounds + sequel, not_recorded=_lacking(grounds) + absent)


async def _gather(context: QueryContext, histories: dict[str, History], ids: list[str]) -> set[str]:
    """Adds these records and all that they rest on. Returns those that the log lacks."""
    frontier = [id for id in dict.fromkeys(ids) if id not in histories][:_MAX_RECORDS]
    sought = {*histories, *frontier}
    while frontier and len(histories) < _MAX_RECORDS:
        events = await _events(context, Selection("event", None, keys=frontier))
        for event in events:
            histories.setdefault(event.record_id, []).append(event)
        parents = dict.fromkeys(parent for event in events for parent in event.parents)
        frontier = [parent for parent in parents if parent not in sought][:_MAX_RECORDS]
        sought.update(frontier)
    return sought - set(histories) - set(frontier)


def _during(history: History, **fields: str) -> Selection:
    """The fields have no index, so search only between the record's first and last events."""
    first = history[0]
    ending = next((each.seq for each in history if isinstance(each.payload, _ENDINGS)), None)
    paths: dict[tuple[str, ...], str] = {("event", name): text for name, text in fields.items()}
    return Selection("event", None, fields=paths, after=(first.seq, first.id), through=ending)


async def _work(context: QueryContext, history: History) -> list[str]:
    """The records that descend from this one."""
    events: History = []
    for thread in dict.fromkeys(each.correlation_id for each in history):
        events += await _events(context, _during(history, correlation_id=thread))
    found = {history[0].record_id: None}
    for event in sorted(events, key=lambda each: each.seq):
        payload = event.payload
        if isinstance(payload, StepEnded):
            if payload.plan_id in found:
                found[event.id] = None
        elif payload.record_kind in _WORK and not found.keys().isdisjoint(event.parents):
            found[event.record_id] = None
    return list(found)


async def _silences(context: QueryContext, incident: History) -> list[str]:
    """Those that covered one of its alerts."""
    alerts = {parent for each in incident for parent in each.parents}
    return [
        each.record_id
        for each in await _events(context, _during(incident, type=AlertSilenced.event_type))
        if isinstance(each.payload, AlertSilenced) and each.payload.belief_id in alerts
    ]


async def _worked_on(context: QueryContext, incident: History) -> list[str]:
    """Its outage, if people took, closed or noted that as a whole."""
    return [
        each.record_id
        for done in (OutageAcknowledged, NoteAdded)
        for each in await _events(context, _during(incident, type=done.event_type))
        if incident[0].record_id in each.parents
    ]


def _concerning(root: str, history: History, histories: dict[str, History]) -> History:
    """Leaves out a silence's events about unrelated alerts and scheduled runs."""
    if history[0].record_id == root:
        return history
    return [
        each
        for each in history
        if not isinstance(each.payload, ScheduleSilenced)
        and (not isinstance(each.payload, AlertSilenced) or each.payload.belief_id in histories)
    ] or history


async def _events(context: QueryContext, selection: Selection) -> History:
    entries = (Entry.model_validate_json(row.body) for row in await context.select(selection))
    return [in_wall_time(entry.event, context.loop.global_state.clock_steps) for entry in entries]


def _kind(history: History) -> str:
    return "step" if isinstance(history[0].payload, StepEnded) else history[0].payload.record_kind


def _link(id: str, history: History) -> Link:
    first, *later = history
    refused = [each for each in later if isinstance(each.payload, ApprovalAnswerRefused)]
    changes = [each for each in later if not isinstance(each.payload, ApprovalAnswerRefused)]
    summary = first.payload.describe()
    # A refused answer changes nothing, so also show the last real change.
    for event in sorted(refused[-_MAX_REFUSALS:] + changes[-1:], key=lambda each: each.seq):
        stop = "" if summary.rstrip().endswith(_STOPS) else "."
        summary = f"{summary.rstrip()}{stop} {event.payload.describe()}"
    listed = _abridged(_without_repeats(history))
    return Link(
        kind=_kind(history),
        id=id,
        summary=summary,
        seq=first.seq,
        at=first.at,
        parents=list(dict.fromkeys(parent for event in history for parent in event.parents)),
        events=[
            LinkEvent(
                id=each.id,
                summary=each.payload.describe(),
                seq=each.seq,
                at=each.at,
                parents=list(each.parents),
            )
            for each in listed
        ],
        more_events=len(history) - len(listed),
    )


def _without_repeats(history: History) -> History:
    """An outage is assessed anew as each incident joins it, mostly with the same cause."""
    kept: History = []
    cause = None
    for event in history:
        if isinstance(event.payload, OutageAssessed):
            earlier, cause = cause, event.payload.describe()
            if cause == earlier:
                continue
        kept.append(event)
    return kept


def _abridged(history: History) -> History:
    by_type = grouped(history, lambda event: event.payload.event_type)
    ends = _MAX_AT_EACH_END
    left_out = {each.id for alike in by_type.values() for each in alike[ends:-ends]}
    return [each for each in history if each.id not in left_out]


def _lacking(grounds: list[Link]) -> list[str]:
    kind, present = grounds[0].kind, {link.kind for link in grounds}
    expected = _GROUNDS[_GROUNDS.index(kind) + 1 :] if kind in _GROUNDS else ()
    return [each for each in expected if each not in present]
