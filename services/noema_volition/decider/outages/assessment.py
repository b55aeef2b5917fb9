"""Says what is known of an outage: its cause, its incidents, and what changed before it."""

import re
from collections import Counter
from datetime import datetime, timedelta
from heapq import nlargest
from typing import NamedTuple

from noema_core.base.normalization import normal_name
from noema_core.base.sealing import omit_sealed
from noema_core.domain.alerts.facts import roughly
from noema_core.domain.alerts.outage_facts import OutageFacts, OutageMember
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.severity import CRITICAL
from noema_core.domain.diagnosis import OutageCause, SubjectChange
from noema_core.events.outages import OutageAssessed
from noema_volition.decider.analysis.credit import history_of
from noema_volition.decider.analysis.incident_facts import rank
from noema_volition.decider.analysis.recent_changes import changes_at, once_each
from noema_volition.decider.analysis.survey import (
    began_at,
    can_investigate,
    is_unplaced,
    latest_health,
    needs_of,
    walk_from,
)
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.records.outages import Outage, Verdict
from noema_volition.decider.state import Volition, VolitionContext

_MAX_MEMBERS, _MAX_WITH_ALERTS, _MAX_COUNTED_NAMES, _MAX_CHANGES = 10, 3, 10, 5
_MAX_SUBJECTS_CHECKED = 50
RECENT = timedelta(hours=6)
# A release may be reported as it ends, after its trouble has begun.
_DATED_LATE_BY = timedelta(minutes=1)
# One pod that is not ready leaves its workload's others.
_SAYS_DOWN = re.compile(r"Down$|Down[A-Z]|Unreachable|Unavailable|(?<!Pod)NotReady|[_ -]down\b")


class KnownChange(NamedTuple):
    """A change to a subject, with its log time and the record that it is from."""

    change: SubjectChange
    at: datetime
    source_id: str


def may_have_caused(state: Volition, changed_at: datetime, began_at: datetime) -> bool:
    return -_DATED_LATE_BY <= began_at - changed_at <= state.configuration.association_window


def leading_incidents(state: Volition, outage: Outage) -> list[Incident]:
    """A few of its open incidents: the cause's first, and then by severity."""
    cause = outage.at_fault
    there = state.incidents.find(("at", cause.address))[:_MAX_MEMBERS] if cause else []
    leads = [each.id for each in there if each.outage_id == outage.id]
    ids = dict.fromkeys((*leads, *outage.open_ids[:_MAX_MEMBERS]))
    incidents = [state.incidents[id] for id in ids][:_MAX_MEMBERS]
    return sorted(incidents, key=lambda each: (each.id not in leads, -rank(each)))


def changes_to(state: Volition, outage: Outage, places: list[Place]) -> list[KnownChange]:
    """Newest first. The mind's own answers to the outage's troubles are left out."""
    found, own = dict[str, KnownChange](), {each.key for each in places}
    for place in places:
        state.to_assess.note_read(outage.id, ("name", place.key))
        for each in changes_at(state, place):
            if each.answered not in own and each.id not in found:
                details = each.model_dump(include={"what", "version", "previous_version", "author"})
                change = SubjectChange(subject=place.name, at=each.wall_at, **details)
                found[each.id] = KnownChange(change, each.at, each.source_id)
    return sorted(found.values(), key=lambda each: each.at, reverse=True)


def _places_around(state: Volition, outage: Outage, incidents: list[Incident]) -> list[Place]:
    named = [outage.at_fault, outage.root, *(e.place for e in incidents)]
    places = [*filter(None, named)]
    places += [
        e.place for p in places for e in walk_from(state, p).dependencies[:_MAX_SUBJECTS_CHECKED]
    ]
    distinct = dict[str, Place]()
    for place in places:
        distinct.setdefault(place.key, place)
    return [*distinct.values()][:_MAX_SUBJECTS_CHECKED]


def _with_rollouts(
    state: Volition, outage: Outage, places: list[Place], reported: list[KnownChange]
) -> list[KnownChange]:
    """Adds the changes that only the investigation saw. A restart by the mind is a rollout too."""
    findings, known = outage.findings, list(reported)
    for change in findings.changes if findings else ():
        assert findings
        at, key = change.at + findings.lag, normal_name(change.subject)
        state.to_assess.note_read(outage.id, ("name", key))
        place = next((each for each in places if each.key == key), places[0].but(name=key))
        if not any(abs(each.at - at) <= _DATED_LATE_BY for each in changes_at(state, place)):
            known.append(KnownChange(change, at, findings.investigation_id))
    return sorted(known, key=lambda each: each.at, reverse=True)


def _describe(change: SubjectChange) -> str:
    what = change.what.rstrip(".") or f"{change.subject} was changed"
    versions = " to ".join(filter(None, (change.previous_version, change.version)))
    details = [
        change.subject * (change.subject.lower() not in what.lower()),
        versions * (change.version not in what),
        f"by {change.author}" * (change.author not in what),
    ]
    added = ", ".join(filter(None, details))
    return what + f" ({added})" * bool(added) + f", at {change.at:%H:%M} UTC"


def _is_the_deepest(ctx: VolitionContext, outage: Outage, root: Place) -> bool:
    """Whether nothing that the root needs could be what is really failing."""
    state = ctx.state
    if is_unplaced(ctx, outage, root):
        return False
    if any(walk_from(state, each.place).to(root) for each in walk_from(state, root)):
        return False
    needs = needs_of(state, root)
    for key in (key for each in needs for key in each.lookups("health")):
        state.to_assess.note_read(outage.id, key)
    readings = (latest_health(state, each, outage.since) for each in needs)
    return all(each is not None and each.healthy for each in readings)


def _could_be_contradicted(ctx: VolitionContext, outage: Outage) -> bool:
    """Whether some of the evidence is yet to be read, or could not be."""
    return bool(outage.findings.unread) if outage.findings else can_investigate(ctx)


class Doubt(NamedTuple):
    """An incident that the root's alert may not explain, and a change that may."""

    incident: Incident
    change: KnownChange | None


def _is_down(outage: Outage, root: Place, incidents: list[Incident]) -> bool:
    own = (each for each in incidents if each.place and each.place.matches(root))
    # The root's incident may end before its victims' do.
    was_down = outage.cause and (outage.cause.subject, outage.cause.kind) == (root.name, "down")
    return was_down or any(_SAYS_DOWN.search(name) for each in own for name in each.alert_names)


def doubt_in(
    state: Volition, outage: Outage, incidents: list[Incident], changes: list[KnownChange]
) -> Doubt | None:
    """Short of being down, a dependency need not explain a graver alert, or one after a release."""
    root = outage.root
    if root is None or _is_down(outage, root, incidents):
        return None
    placed = [(each, each.place) for each in incidents if each.place]
    above = [(each, place) for each, place in placed if walk_from(state, place).to(root)]
    for incident, place in above:
        for each in changes:
            is_its = normal_name(each.change.subject) == place.key
            if is_its and may_have_caused(state, each.at, began_at(incident)):
                return Doubt(incident, each)
    worst = max((rank(each) for each, place in placed if place.matches(root)), default=CRITICAL)
    return next((Doubt(each, None) for each, _ in above if rank(each) > worst), None)


def _blaming(changed: KnownChange, since: datetime) -> OutageCause:
    lead = roughly(max(since - changed.at, timedelta()))
    return OutageCause(
        subject=changed.change.subject,
        kind="change",
        basis="change",
        conclusive=False,
        trusted=False,
        evidence=(f"{_describe(changed.change)}: {lead} before the first alert.",),
    )


def _outweighs_the_map(state: Volition, outage: Outage, verdict: Verdict) -> bool:
    """A victim's log is full of errors, which must not unseat its alerting dependency."""
    if verdict.cause.trusted or not (outage.traced and outage.root):
        return True
    return walk_from(state, verdict.place).to(outage.root) is None


def _cause_of(
    ctx: VolitionContext, outage: Outage, incidents: list[Incident], changes: list[KnownChange]
) -> tuple[OutageCause | None, list[str]]:
    """Also returns the records that it rests on."""
    if outage.verdict and _outweighs_the_map(ctx.state, outage, outage.verdict):
        return outage.verdict.cause, [outage.verdict.source_id, *outage.traced_from]
    if (root := outage.root) is None:
        return None, []
    of_the_root = (each for each in changes if each.change.subject.lower() == root.name.lower())
    blamed = next(
        (each for each in of_the_root if may_have_caused(ctx.state, each.at, outage.since)), None
    )
    likely = _blaming(blamed, outage.since).but(subject=root.name) if blamed else None
    grounds = [*outage.traced_from, *([blamed.source_id] if blamed else [])]
    if not outage.traced:
        return likely, grounds if likely else []
    doubt = doubt_in(ctx.state, outage, incidents, changes)
    if doubt and doubt.change and outage.since < doubt.change.at:
        # It had lived with the dependency's alert until it was changed.
        return _blaming(doubt.change, began_at(doubt.incident)), [doubt.change.source_id]
    is_down = _is_down(outage, root, incidents)
    # Errors and slowness may come from a dependency that the map lacks, or that merely runs.
    stands = doubt is None and (is_down or not _could_be_contradicted(ctx, outage))
    cause = OutageCause(
        subject=root.name,
        kind="down" if is_down else "change" if blamed else "unknown",
        basis="map",
        conclusive=stands and _is_the_deepest(ctx, outage, root),
        trusted=True,
        evidence=(f"{outage.traced}.", *(likely.evidence if likely else ())),
    )
    return cause, grounds


def _history(state: Volition, incident: Incident, cause: Place | None) -> str:
    """Only the cause's own incident has its past told."""
    if not (cause and (place := incident.place) and place.matches(cause)):
        return ""
    for each in (place, *(needed.place for needed in walk_from(state, place))):
        state.to_assess.note_read(incident.outage_id or "", ("track_record", each.key))
    return history_of(state, incident)


def _member(
    state: Volition, incident: Incident, cause: Place | None, *, with_alert: bool
) -> OutageMember:
    hold, place = state.holds.get(incident.id), incident.place
    return OutageMember(
        incident_id=incident.id,
        subject=incident.plain_subject,
        alert_names=tuple(dict.fromkeys(each.name for each in incident.alerts)),
        severity=incident.severity,
        alert=incident.alerts[0] if with_alert and incident.alerts else None,
        history=_history(state, incident, cause),
        depends_on_cause=bool(place and cause and walk_from(state, place).to(cause)),
        held=hold.action if hold and hold.held_for else "",
        held_for=hold.held_for if hold else "",
    )


def _uncounted(outage: Outage, shown: list[Incident]) -> dict[str, int]:
    """The other open incidents by alert name. Those of the rarest names are counted together."""
    if not (left := len(outage.open_ids) - len(shown)):
        return {}
    counts = Counter(outage.alert_counts) - Counter(each.first_alert_name for each in shown)
    more = dict(nlargest(_MAX_COUNTED_NAMES, sorted(counts.items()), key=lambda pair: pair[1]))
    if others := left - sum(more.values()):
        more["other"] = more.get("other", 0) + others
    return more


def _is_on_record(facts: OutageFacts, outage: Outage) -> bool:
    """Text that a redaction erased is not written again, or it would be erased again for ever."""
    if not (outage.facts and outage.facts_erased):
        return facts == outage.facts
    new, old = facts.model_dump(mode="json"), outage.facts.model_dump(mode="json")
    for each in (new, old):
        omit_sealed(OutageFacts, each)
    return new == old


def assess(ctx: VolitionContext, outage: Outage) -> None:
    """Emits the outage's facts if they have changed, unless they only repeat a lone incident's."""
    state, incidents = ctx.state, leading_incidents(ctx.state, outage)
    if all(each.inherited or each.place is None for each in incidents):
        return
    places = _places_around(state, outage, incidents)
    known = changes_to(state, outage, places)
    known = _with_rollouts(state, outage, places, known)
    recent = [each for each in known if each.at > outage.since - RECENT]
    cause, grounds = _cause_of(ctx, outage, incidents, recent)
    investigating = state.investigations.count(outage.id) > 0
    if not (outage.recorded or cause or recent or investigating):
        return
    named = (each for each in places if cause and each.key == normal_name(cause.subject))
    at_fault = next(named, None)
    listed = [*once_each(recent, lambda e: (e.change.subject, e.change.version))][:_MAX_CHANGES]
    changes = [_describe(each.change) for each in listed]
    # Silence shows that nothing was released only if the subject's releases are reported at all.
    subject = (at_fault or places[0]).name
    if not recent and any(each.change.subject == subject for each in known):
        changes = [f"No change to {subject} was reported in the 6 hours before"]
    facts = OutageFacts(
        outage_id=outage.id,
        since=outage.since,
        cause=cause,
        members=tuple(
            _member(state, each, at_fault, with_alert=index < _MAX_WITH_ALERTS)
            for index, each in enumerate(incidents)
        ),
        more=_uncounted(outage, incidents),
        investigating=investigating,
        changes=tuple(changes),
        unread=outage.findings.unread if outage.findings else (),
    )
    if _is_on_record(facts, outage):
        return
    shown = incidents[:_MAX_WITH_ALERTS]
    sources = [each.source_id for each in listed]
    sources += [outage.findings.investigation_id] if outage.findings else []
    alerts = [id for each in shown for id in each.belief_ids[:1]]
    without_logs = None
    if outage.verdict and not outage.verdict.cause.trusted:
        without_logs, _ = _cause_of(ctx, outage.but(verdict=None), incidents, recent)
    ctx.emit(
        OutageAssessed(outage_id=outage.id, facts=facts, without_logs=without_logs),
        parents=[*grounds, *sources, *(each.id for each in shown), *alerts],
        derived_from=dict.fromkeys([*grounds, *sources, *(id for e in shown for id in e.read_ids)]),
    )
