"""One outage's alerts, changes, pages, people and actions, each at the time of its own event."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from noema_core import briefing
from noema_core.api import models
from noema_core.api.models import TimelineEntry
from noema_core.base.normalization import normal_name
from noema_core.domain.alerts.facts import roughly
from noema_core.domain.alerts.severity import severity_in
from noema_core.events import approvals, commitments, execution, incidents, notices, outages
from noema_core.events.beliefs import BeliefFormed, BeliefSuperseded, BeliefUpdated
from noema_core.events.envelope import Event
from noema_core.events.investigations import InvestigationCompleted
from noema_core.events.model_investigations import ModelConcluded
from noema_gateway.postmortems.records import OutageRecords, Reader, downtimes

# A change to one of its subjects is shown from this long before, and any other from this long.
_OWN_CHANGES = timedelta(hours=6)
_ANY_CHANGES = timedelta(minutes=10)
# An all-clear follows the end, and a notice may begin before the outage that it comes to tell of.
_NOTICES_WITHIN = timedelta(hours=1)
_STAGES = {"first": "first page", "all_clear": "all-clear"}

Events = list[Event[Any]]
Entries = AsyncIterator[TimelineEntry]


def _entry(event: Event[Any], kind: str, text: str, at: datetime | None = None) -> TimelineEntry:
    return TimelineEntry(at=at or event.at, kind=kind, text=text, id=event.id)


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def _names(incidents: Sequence[models.Incident]) -> dict[str, str]:
    """By id, its subject, and its alert too if another incident has the same subject."""
    counts = Counter(each.subject for each in incidents)
    return {
        each.id: f"{each.subject} ({each.alerts[0].name})"
        if each.alerts and counts[each.subject] > 1
        else each.subject
        for each in incidents
    }


def _story(found: OutageRecords, own: Events) -> Iterator[TimelineEntry]:
    """What the mind and people did, from the events of the outage and its incidents."""
    subjects, said = _names(found.incidents), dict[str, str]()
    for event in own:
        about = subjects.get(event.record_id, "The outage")
        kind, text = "noema", ""
        match done := event.payload:
            case outages.OutageAcknowledged(through_id=str()):
                pass
            case incidents.Acknowledged() | incidents.NoteAdded():
                kind, text = "person", f"{about}: {_lowered(done.describe())}"
            case outages.OutageCauseCorrected():
                word = done.summary().replace("An operator", done.by.name, 1)
                kind, text = "person", word + f": {done.note}" * bool(done.note)
            case (
                commitments.CommitmentDue(belief_id=None) | incidents.IncidentOpened(belief_id=None)
            ):
                text = done.summary()
            case commitments.IncidentEscalated(repeat=0):
                text = f"{about} needs a person: {done.reason}"
            case outages.WriteHeld(held_for=held_for) if held_for:
                text = f"{about}: {done.reason}"
            case outages.OutageAssessed(facts=facts) if facts.cause:
                text = done.summary()
            case ModelConcluded():
                text = done.describe()
            case commitments.IncidentClosed():
                text = f"{about} is {done.status}: {done.reason}"
            case commitments.FixJudged():
                text = f"{about}: {_lowered(done.describe())}"
            case commitments.CommitmentFulfilled():
                text = f"{about}: its runbook was carried out"
        if text and (kind == "person" or said.get(event.record_id) != text):
            yield _entry(event, kind, text)
        if text and kind == "noema":
            said[event.record_id] = text


async def _regroupings(reader: Reader, own: Events) -> Entries:
    moves = (each for each in own if isinstance(each.payload, outages.IncidentsGrouped))
    asked = (each.causation_id for each in moves if each.payload.basis in ("split", "merge"))
    for event in await reader.events_of(asked):
        verb = "split" if isinstance(event.payload, outages.OutageSplitRequested) else "merged"
        yield _entry(event, "person", f"{event.payload.by.name} {verb} outages")


def _trigger_ids(own: Events) -> set[str]:
    return {id for each in own if (id := getattr(each.payload, "belief_id", None))}


async def _alerts(reader: Reader, own: Events) -> Entries:
    """At the sender's times, which are when the trouble was seen."""
    names: dict[str, str] = {}
    for event in await reader.events_of(_trigger_ids(own)):
        match done := event.payload:
            case BeliefFormed() | BeliefUpdated() if done.alert and done.evidence:
                alert, at = done.alert, min(done.evidence.at, event.at)
                name = f"{alert.predicate.removeprefix('alert:')} on {alert.subject}"
                names[event.record_id] = name = name + f" ({alert.pod})" * bool(alert.pod)
                severity = f", {found}" if (found := severity_in(alert.labels)) else ""
                late = f" (heard {roughly(event.at - at)} later)" * bool((event.at - at).seconds)
                yield _entry(event, "alert", f"{name} began firing{severity}{late}", at)
            case BeliefFormed():
                names[event.record_id] = f'"{done.proposition.text}"'
                yield _entry(event, "alert", f"{names[event.record_id]} was reported")
            case BeliefSuperseded() if event.record_id in names:
                at = min(done.valid_to, event.at)
                yield _entry(event, "alert", f"{names[event.record_id]} ended", at)


async def _silences(reader: Reader, found: OutageRecords, own: Events) -> Entries:
    silences = await reader.all(models.SILENCES, until=found.until + timedelta(seconds=1))
    events = await reader.events_of(e.id for e in silences if e.count and e.until >= found.since)
    covered = (each for each in events if isinstance(each.payload, incidents.AlertSilenced))
    triggers = _trigger_ids(own)
    for id in dict.fromkeys(e.record_id for e in covered if e.payload.belief_id in triggers):
        for event in await reader.events(id=id):
            began = event.payload
            lasts = roughly(began.until - event.at)
            text = f"{began.by.name} silenced {began.match.subject} for {lasts}"
            yield _entry(event, "person", text + f": {began.reason}" * bool(began.reason))


async def _changes(reader: Reader, found: OutageRecords, own: Events) -> Entries:
    """Those to its subjects and their dependencies, and any that may explain its start or end."""
    assessed = (each for each in own if isinstance(each.payload, outages.OutageAssessed))
    cited = {id for each in assessed for id in each.parents}
    since, until, releases = found.since - _OWN_CHANGES, found.until, set[tuple[str, str]]()
    for each in await reader.all(models.REPORTED_CHANGES, since=since, until=until + _OWN_CHANGES):
        subjects = {*map(normal_name, each.subjects)}
        is_own = each.id in cited or not found.subjects.isdisjoint(subjects)
        if (since if is_own else found.since - _ANY_CHANGES) <= each.at <= until:
            releases.update((subject, each.version) for subject in subjects)
            yield TimelineEntry(at=each.at, kind="change", text=briefing.change(each), id=each.id)
    for event in await reader.events_of(cited - found.ids - _trigger_ids(own)):
        done = event.payload
        for read in done.changes if isinstance(done, InvestigationCompleted) else ():
            release = normal_name(read.subject), read.version or read.at.isoformat()
            if release not in releases and since <= read.at <= until:
                releases.add(release)
                yield _entry(
                    event, "change", f"{read.subject}: {read.what or read.version}", read.at
                )


def _concerns(item: Any, found: OutageRecords) -> bool:
    incident_id = item.facts.incident_id if item.facts else None
    return not found.ids.isdisjoint((item.id, item.outage_id, incident_id))


async def _pages(reader: Reader, found: OutageRecords) -> Entries:
    period = {"since": found.since - _NOTICES_WITHIN, "until": found.until + _NOTICES_WITHIN}
    told = dict[str, list[notices.NoticeItem]]()
    failed = set[str]()
    for event in await reader.events_of(e.id for e in await reader.all(models.NOTICES, **period)):
        done = event.payload
        if isinstance(done, notices.NoticeComposed):
            told[event.record_id] = [each for each in done.items if _concerns(each, found)]
        if not isinstance(done, notices.NoticeOutcome):
            continue
        items = (each for each in told.get(event.record_id, ()) if each.id not in done.left_out)
        if not (what := ", ".join(dict.fromkeys(map(_page_name, items)))):
            continue
        if isinstance(done, notices.NoticeDelivered):
            yield _entry(event, "page", f"Sent to {done.webhook}: {what}")
        elif isinstance(done, notices.NoticeUnsent):
            yield _entry(event, "page", f"Not sent, as no route is configured: {what}")
        elif isinstance(done, notices.NoticeFailed) and event.record_id not in failed:
            # Its later tries would only repeat this.
            failed.add(event.record_id)
            yield _entry(event, "page", f"Failed to reach {done.route or 'default'}: {done.error}")


def _page_name(item: notices.NoticeItem) -> str:
    name = _STAGES.get(item.stage or "", item.stage or item.kind)
    asks = ", asking for approval" * (item.kind == "approval" and bool(item.stage))
    return f"{name} about {item.subject}{asks}"


def _subject_of(target: str) -> str:
    return normal_name(target.rpartition("/")[2])


async def _actions(reader: Reader, found: OutageRecords) -> Entries:
    """The writes for its incidents or to its subjects, and the approvals that they needed."""
    # An incident with no trigger may be about a write that came before it.
    since = found.since if found.outages else found.since - timedelta(days=1)
    period = {"since": since, "until": found.until + timedelta(seconds=1)}
    tried = {each.request_id for incident in found.incidents for each in incident.attempts}
    ran = [
        each
        for each in await reader.all(models.EXECUTIONS, **period)
        if each.request_id in tried
        or (each.created_at >= found.since and _subject_of(each.target) in found.subjects)
    ]
    runs = await reader.events_of(each.id for each in ran)
    # Only a write is announced.
    requests = tried | {
        e.payload.request_id for e in runs if type(e.payload) is execution.ToolStarted
    }
    asked = {
        each.id: f"{each.capability} on {each.target}".removesuffix(" on ")
        for each in await reader.all(models.APPROVALS, **period)
        if each.request_id in requests or (each.facts and each.facts.incident_id in found.ids)
    }
    for event in [*await reader.events_of([*asked, *requests]), *runs]:
        match done := event.payload:
            case approvals.InvocationRequested():
                yield _entry(event, "person", done.describe())
            case approvals.ApprovalRequested():
                yield _entry(event, "action", f"Asked for approval of {done.action}")
            case approvals.ApprovalGranted() | approvals.ApprovalDenied():
                yield _entry(
                    event, "person", f"{asked[event.record_id]}: {_lowered(done.describe())}"
                )
            case approvals.ApprovalExpired() | approvals.ApprovalWithdrawn():
                yield _entry(
                    event, "action", f"{asked[event.record_id]}: {_lowered(done.summary())}"
                )
            case execution.ExecutionClosed():
                pass
            case execution.ToolEvent() if done.request_id in requests:
                by_a_person = getattr(done, "settled_by", None)
                yield _entry(event, "person" if by_a_person else "action", done.describe())


async def _interruptions(reader: Reader, found: OutageRecords) -> Entries:
    period = {"since": found.since, "until": found.until}
    for pause in await reader.all(models.ACTIVITY, keys=(incidents.WHOLE_MIND,), **period):
        kind = "person" if pause.by else "noema"
        yield TimelineEntry(at=pause.created_at, kind=kind, text=pause.summary, id=pause.id)
    for each in await downtimes(reader.call, found.since):
        if each.began_at < found.until:
            yield TimelineEntry(at=each.began_at, kind="noema", text=briefing.downtime(each))


async def timeline(reader: Reader, found: OutageRecords) -> list[TimelineEntry]:
    own = await reader.events_of(found.ids)
    entries: list[TimelineEntry] = []
    for source in (
        *(_changes(reader, found, own), _alerts(reader, own), _silences(reader, found, own)),
        *(_regroupings(reader, own), _interruptions(reader, found), _actions(reader, found)),
    ):
        entries += [each async for each in source]
    entries += [*_story(found, own), *[each async for each in _pages(reader, found)]]
    return sorted(entries, key=lambda each: each.at)
