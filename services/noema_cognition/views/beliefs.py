from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from noema_cognition.decider.beliefs.pooling import pooled
from noema_cognition.decider.records.beliefs import Belief, BeliefVersion, version_id
from noema_cognition.decider.scoring.calibration import estimate
from noema_cognition.decider.scoring.timeline import Succession, Timeline, reports_of
from noema_cognition.decider.state import Cognition
from noema_core.base.names import derive_id
from noema_core.base.normalization import normal_name, normal_value
from noema_core.base.values import Json
from noema_core.hosting.queries import Page, Rows
from noema_core.hosting.query_router import QueryContext
from noema_core.hosting.views import View, within_a_message
from noema_core.runtime.store import Selection, StoredRow

_TICK = timedelta(microseconds=1)


class Beliefs(View):
    """Beliefs as they are, as the mind held them at a time, or as they applied at a time."""

    async def page(self, context: QueryContext, page: Page) -> Rows:
        filters, state = dict(page.filters), await context.state()
        valid_at, known_at = (
            _moment(context, filters.pop(name, None)) for name in ("valid_at", "known_at")
        )
        subject, status = filters.pop("subject", None), filters.get("status")
        keys = _keys(state, normal_name(subject)) if subject else None
        about = filters.pop("about", None)
        names = state.names_of(normal_name(about)) if about else []
        if names and keys is None and status != "superseded" and not (valid_at or known_at):
            keys = tuple({each.key for each in state.beliefs if _mentions(each, names)})
        as_of = valid_at or known_at
        if as_of:
            filters.pop("status", None)
        selection = self.selection(page.but(filters=filters, keys=keys), None)
        live_only = not as_of and status != "superseded" and page.id is None
        rows = await context.select(replace(selection, live_only=live_only))
        taken = within_a_message(rows[: page.limit], lambda row: len(row.body.encode()))
        past, items = _Past(context, state, known_at), []
        for row, belief in zip(taken, await past.as_known(taken), strict=True):
            if belief and valid_at:
                belief = await past.as_valid(belief, valid_at)
            elif belief and known_at and not (belief.live or status):
                belief = None
            if belief and status in (None, belief.status) and _mentions(belief, names):
                items.append(self._shown(state, belief, row, current=not as_of))
        more = (taken[-1].seq, taken[-1].id) if len(taken) < len(rows) else None
        return Rows(items=items, next=more)

    def _shown(self, state: Cognition, belief: Belief, row: StoredRow, *, current: bool) -> Json:
        group = state.group_of(belief.claim, belief.series) if current and belief.live else ()
        belief = belief.but(evidence=pooled(belief, group).evidence)
        shown = self.item(row._replace(body=belief.model_dump_json()))
        people = {id for piece in belief.evidence for id in piece.people}
        people |= {*belief.breakdown.families_for, *belief.breakdown.families_against}
        return shown | {
            "rivals": [each.id for each in group if each.claim.value != belief.claim.value],
            "family_names": {id: name for id in sorted(people) if (name := state.name_of(id))},
            "calibrated": estimate(
                state.calibration, belief.score, state.configuration.calibrated_after
            ),
        }


def _moment(context: QueryContext, text: str | None) -> datetime | None:
    steps = context.loop.global_state.clock_steps
    return steps.to_log(datetime.fromisoformat(text), context.loop.clock()) if text else None


def _mentions(belief: Belief, names: Sequence[str]) -> bool:
    """With no names, every belief does."""
    parts = (belief.proposition, belief.subject, belief.value, *belief.labels.values())
    return not names or any(name in normal_value(" ".join(parts)) for name in names)


def _keys(state: Cognition, subject: str) -> tuple[str, ...]:
    return tuple(derive_id(name) for name in state.names_of(subject))


class _Past:
    def __init__(self, context: QueryContext, state: Cognition, known_at: datetime | None) -> None:
        self._context = context
        self._state = state
        self._known_at = known_at
        self._holders: dict[object, dict[str, Belief]] = {}

    async def as_known(self, rows: Sequence[StoredRow]) -> list[Belief | None]:
        """A superseded belief has left the decider's memory, so no retraction has reached it."""
        beliefs = [await self._as_stored(row) for row in rows]
        past = (piece for each in beliefs if each and not each.live for piece in each.evidence)
        ended = await self._ended({id for piece in past for id in piece.memory_ids})
        return [each and each.but(evidence=each.evidence_without(ended)) for each in beliefs]

    async def _ended(self, memory_ids: set[str]) -> set[str]:
        if not memory_ids:
            return set()
        endings = Selection("memory_ending", None, ids=sorted(memory_ids), limit=len(memory_ids))
        rows = await self._context.select(endings)
        return {row.id for row in rows if self._known_at is None or row.at <= self._known_at}

    async def _as_stored(self, row: StoredRow) -> Belief | None:
        belief, known_at = Belief.model_validate_json(row.body), self._known_at
        if known_at is None or belief.updated_at <= known_at:
            return belief
        if row.at > known_at:
            return None
        later = Selection("belief_version", None, keys=[belief.id], since=known_at + _TICK, limit=1)
        version = (await self._version(later)).version - 1
        return await self._version(
            Selection(later.kind, None, ids=[version_id(belief.id, version)])
        )

    async def _version(self, selection: Selection) -> Belief:
        (row,) = await self._context.select(selection)
        return BeliefVersion.model_validate_json(row.body).belief

    async def as_valid(self, belief: Belief, at: datetime) -> Belief | None:
        if belief.scope != "transient":
            if belief.valid_to and belief.valid_to <= at:
                return None
            return belief if belief.scope == "persistent" or belief.valid_from <= at else None
        claim = belief.claim
        topic = belief.series or (claim.subject, claim.predicate, claim.exclusive or claim.value)
        if topic not in self._holders:
            self._holders[topic] = _holding(await self._history(belief), at, self._state.timeline)
        return self._holders[topic].get(belief.id)

    async def _history(self, belief: Belief) -> list[Belief]:
        """All the beliefs that there have been on its topic."""
        claim, history = belief.claim, list[Belief]()
        fields: dict[tuple[str, ...], str] = {("claim", "predicate"): claim.predicate}
        if not claim.exclusive:
            fields["claim", "value"] = claim.value
        selection = Selection("belief", None, keys=_keys(self._state, claim.subject), fields=fields)
        async for rows in self._context.pages(selection):
            history += filter(None, await self.as_known(rows))
        return [
            each for each in history if each.series == belief.series and each.scope == "transient"
        ]


def _holding(history: list[Belief], at: datetime, timeline: Timeline) -> dict[str, Belief]:
    """Worked out from the reports, since a late one can cut a closed interval short."""
    succession = Succession(timeline, (each for belief in history for each in reports_of(belief)))
    by_value: dict[str, Belief] = {}
    for belief in history:
        heard = [
            piece
            for piece in belief.evidence
            if piece.direction == "for" and piece.status != "retracted" and piece.at <= at
        ]
        ends = {piece.at: succession.overtaken_at(belief, piece) for piece in heard}
        if held := {start: end for start, end in ends.items() if end is None or end > at}:
            valid_to = max(filter(None, held.values())) if all(held.values()) else None
            valid = belief.but(valid_from=min(held), valid_to=valid_to)
            by_value.setdefault(belief.claim.value, valid)
    return {belief.id: belief for belief in by_value.values()}
