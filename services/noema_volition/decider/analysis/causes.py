"""The cause that may choose or aim a write: a conclusive one that stands without log text."""

from dataclasses import dataclass

from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.subjects import Subject
from noema_core.domain.diagnosis import OutageCause, Resource, SubjectChange
from noema_volition.decider.analysis.survey import awaits_first_findings, is_alerting
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.records.outages import Outage
from noema_volition.decider.records.walks import TARGET_KINDS
from noema_volition.decider.state import Volition, VolitionContext


@dataclass(frozen=True, slots=True)
class TrustedCause:
    """An outage's cause, where it runs, and the record that says so."""

    cause: OutageCause
    place: Place
    source_id: str
    change: SubjectChange | None = None
    resource: Resource | None = None

    @property
    def subject(self) -> Subject:
        return Subject(name=self.place.name, kind=self.place.kind)

    @property
    def labels(self) -> dict[str, str]:
        """Those that an alert about it would have."""
        where = {"cluster": self.place.cluster, "namespace": self.place.namespace}
        return {name: value for name, value in where.items() if value}

    @property
    def fields(self) -> dict[str, str]:
        """The values of `${cause.*}`. One that is not known is empty."""
        change = self.change
        return {
            "subject": self.place.name,
            "kind": self.cause.kind,
            "version": change.version if change else "",
            "previous_version": change.previous_version if change else "",
        }


def _with_kind(state: Volition, place: Place) -> Place:
    """A ranking names only subjects, so the map or an alert must say what kind of thing one is."""
    if place.kind != "service":
        return place
    alarms = (each for key in place.lookups("alerting") for each in state.alarms.find(key))
    if alerting := next((at for each in alarms for at in each.places if place.matches(at)), None):
        cluster = place.cluster or alerting.cluster
        namespace = place.namespace or alerting.namespace
        return place.but(kind=alerting.kind, cluster=cluster, namespace=namespace)
    kinds = (TARGET_KINDS.get(each.edge.kind) for each in state.edges.find(("to", place.key)))
    return place.but(kind=next(filter(None, kinds), place.kind))


def trusted_cause(state: Volition, outage: Outage | None) -> TrustedCause | None:
    if outage is None:
        return None
    if (verdict := outage.verdict) and verdict.cause.trusted:
        place = _with_kind(state, verdict.place)
        found = TrustedCause(
            verdict.cause, place, verdict.source_id, verdict.change, verdict.resource
        )
        return None if verdict.cleared else found
    cause, root = outage.without_logs or outage.cause, outage.root
    if not (cause and root and cause.basis == "map" and cause.conclusive):
        return None
    # A cause by the map lasts only as long as its alert.
    stands = cause.subject == root.name and is_alerting(state, root, outage.since)
    return TrustedCause(cause, root, outage.assessed_in or outage.id) if stands else None


def is_being_investigated(ctx: VolitionContext, incident: Incident) -> bool:
    """Whether an investigation is under way, or its first one is about to begin."""
    outage = ctx.state.outages.get(incident.outage_id)
    if outage is None or ctx.state.sandboxed:
        return False
    return bool(ctx.state.investigations.count(outage.id)) or awaits_first_findings(ctx, outage)
