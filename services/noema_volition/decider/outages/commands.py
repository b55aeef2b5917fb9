"""Operators split and merge outages, and correct their causes."""

from difflib import get_close_matches

from noema_core.base.normalization import normal_name
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.places import Place
from noema_core.events import outages
from noema_core.events.envelope import Event
from noema_volition.decider.analysis.survey import walk_from
from noema_volition.decider.outages.grouping import new_outage_id
from noema_volition.decider.records.outages import Outage
from noema_volition.decider.state import Volition, VolitionContext

rules = Rules[Volition](__name__)


def _open_outage(ctx: VolitionContext, id: str) -> Outage | None:
    """Refuses the command if there is none."""
    outage = ctx.state.outages.get(id)
    if outage and outage.open_ids:
        return outage
    ctx.refuse(409, f"the outage {id} has ended, or was merged into another")
    return None


@rules.handles(outages.OutageSplitRequested, while_paused=True)
def _split(ctx: VolitionContext, event: Event[outages.OutageSplitRequested]) -> None:
    state, ids = ctx.state, dict.fromkeys(event.payload.incident_ids)
    if (outage := _open_outage(ctx, event.payload.outage_id)) is None:
        return
    staying = tuple(id for id in outage.open_ids if id not in ids)
    if strangers := sorted(ids.keys() - set(outage.open_ids)):
        ctx.refuse(409, f"{strangers[0]} is not an open incident of the outage")
        return
    if not (ids and staying):
        ctx.refuse(409, "a split must leave at least one open incident on each side")
        return
    leaving = [state.incidents[id] for id in ids]
    takes_root = any(outage.is_about(each.place) for each in leaving)
    split = outages.IncidentsGrouped(
        outage_id=new_outage_id(ctx),
        incident_ids=tuple(ids),
        reason="an operator split them off",
        basis="split",
        root=outage.root if takes_root else leaving[0].place,
    )
    ctx.emit(split, parents=[event.id, *split.incident_ids[:10]])
    if takes_root:
        # Otherwise the rest would follow the root into its new outage.
        rest = [state.incidents[id] for id in staying]
        root = next((each for each in rest if outage.is_about(each.place)), rest[0]).place
        reason = "an operator split the others off"
        kept = split.but(outage_id=outage.id, incident_ids=staying, reason=reason, root=root)
        ctx.emit(kept, parents=[event.id])


@rules.handles(outages.OutageMergeRequested, while_paused=True)
def _merge(ctx: VolitionContext, event: Event[outages.OutageMergeRequested]) -> None:
    asked = event.payload
    if asked.outage_id == asked.other_id:
        ctx.refuse(409, "an outage cannot be merged with itself")
    elif (to := _open_outage(ctx, asked.outage_id)) and (
        other := _open_outage(ctx, asked.other_id)
    ):
        merged = outages.IncidentsGrouped(
            outage_id=to.id,
            # Its own are named too, so that they stay as well.
            incident_ids=(*other.open_ids, *to.open_ids),
            reason="an operator merged two outages",
            merged_ids=(other.id,),
            basis="merge",
        )
        ctx.emit(merged, parents=[event.id, *other.open_ids[:10]])


def _place_named(state: Volition, outage: Outage, name: str) -> Place:
    """The subject of that name that is nearest to the outage, which gives it its namespace."""
    own = [*filter(None, (state.incidents[id].place for id in outage.open_ids))]
    needed = (each.place for place in own for each in walk_from(state, place))
    for places in (own, needed):
        if found := next((each for each in places if each.key == normal_name(name)), None):
            return found
    return own[0].but(name=name, kind="service") if own else Place(name=name)


def _objection(state: Volition, outage: Outage, name: str) -> str | None:
    """A misspelt cause would overrule every investigation, and hold back nothing."""
    key, own = normal_name(name), {*map(normal_name, outage.subjects)}
    if outage.cause:
        own.add(normal_name(outage.cause.subject))
    on_the_map = state.edges.count(("from", key)) or state.edges.count(("to", key))
    if key in own or on_the_map or state.alarms.count(*Place(name=name).lookups("alerting")):
        return None
    known = own.union(*((each.edge.subject, each.edge.target) for each in state.edges))
    nearest = get_close_matches(key, sorted(known), n=1, cutoff=0)
    hint = f"; the nearest name is {nearest[0]}" if nearest else ""
    return f"that subject is not in the outage, on the map or alerting{hint}. To insist, use force"


@rules.handles(outages.OutageCauseGiven, while_paused=True)
def _correct(ctx: VolitionContext, event: Event[outages.OutageCauseGiven]) -> None:
    given = event.payload
    if (outage := _open_outage(ctx, given.outage_id)) is None:
        return
    if given.subject and not given.force and (why := _objection(ctx.state, outage, given.subject)):
        ctx.refuse(409, why)
        return
    cause = _place_named(ctx.state, outage, given.subject) if given.subject else None
    word = outages.OutageCauseCorrected(
        outage_id=outage.id, cause=cause, by=given.by, note=given.note
    )
    ctx.emit(word, parents=[event.id])
