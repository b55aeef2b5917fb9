"""What a mind holds now, or held at a snapshot, reduced to what a comparison needs."""

from collections.abc import AsyncIterator, Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime

import orjson

from noema_core import briefing
from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.names import ServiceName
from noema_core.base.values import Json, Value
from noema_core.decider.state import AddedRule, Profile
from noema_core.domain.authority.policy import Rule
from noema_core.domain.definition.terms_wording import in_words, read_terms
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.hosting import queries
from noema_gateway.http.calls import Call

_LISTS = (models.BELIEFS, models.INCIDENTS, models.EXECUTIONS, models.COMMITMENTS)


class ComparedBelief(Value):
    """The fields of a belief by which it is matched and compared."""

    id: str
    created_at: datetime
    proposition: str
    status: str
    score: float
    kind: str
    subject: str
    predicate: str
    value: str
    labels: dict[str, str]


@dataclass(frozen=True)
class Item:
    """An incident, action, rule or commitment. Two differ if their `state` or `terms` do."""

    id: str | None
    summary: str
    state: str
    created_at: datetime | None = None
    terms: object = None


@dataclass
class ComparedState:
    """One side of a comparison. Each kind of item is kept by what matches it with the other's."""

    beliefs: list[ComparedBelief] = field(default_factory=list)
    incidents: dict[object, Item] = field(default_factory=dict)
    actions: dict[object, Item] = field(default_factory=dict)
    rules: dict[object, Item] = field(default_factory=dict)
    commitments: dict[object, Item] = field(default_factory=dict)

    def add(self, kind: str, record: Json) -> None:
        id, status = record["id"], record["status"]
        at = datetime.fromisoformat(record["created_at"])
        if kind == "belief" and status != "superseded":
            self.beliefs.append(ComparedBelief.model_validate(record))
        elif kind == "incident":
            taken = f", taken by {record['acknowledged_by']}" * bool(record["acknowledged_by"])
            where = briefing.whereabouts([*map(models.AlertFacts.model_validate, record["alerts"])])
            summary = (record["seen"] or record["subject"]) + f" ({where})" * bool(where)
            self.incidents[id] = Item(id, summary, status + taken, at)
        elif kind == "execution":
            action = " on ".join(filter(None, (record["capability"], record["target"])))
            self.actions[id] = Item(id, action, status, at)
        elif kind == "commitment" and status == "active":
            terms = read_terms(record["terms"])
            self.commitments[terms.name] = Item(id, terms.name, in_words(terms), terms=terms)

    def add_rules(self, mind: str, rules: Iterable[Rule]) -> None:
        """A mind's own rules lose its name, so that they match those of another mind."""
        for rule in (each for each in rules if each.mind in (None, mind)):
            scope, terms = "own rule" if rule.mind else "global rule", str(rule).partition(": ")[2]
            self.rules[scope, terms] = Item(None, f"{scope}: {terms}", "in force")


async def state_of(call: Call, mind: str, snapshot_id: str | None) -> ComparedState:
    if snapshot_id:
        snapshot = await call.one(mind, models.SNAPSHOTS, snapshot_id)
        return await _archived_state(call, mind, snapshot.seq // EVENTS_PER_COMMIT)
    state, held = ComparedState(), await call.ask_at_head(queries.Binding(), mind)
    state.add_rules(mind, held.stored)
    for resource in _LISTS:
        async for records in call.pages(mind, resource):
            for record in records:
                state.add(resource.kind, record)
    return state


async def _archived_state(call: Call, mind: str, position: int) -> ComparedState:
    state, own = ComparedState(), list[Rule]()
    for resource in _LISTS:
        async for line in _archived(call, mind, position, resource.service, [resource.kind]):
            state.add(resource.kind, line["record"] | {"created_at": line["at"]})
    async for line in _archived(call, mind, position, "policy", ["profile", "added_rule"]):
        if line["kind"] == "profile":
            own += Profile.model_validate(line["record"]).definition.policies
        else:
            own.append(AddedRule.model_validate(line["record"]).rule)
    shared = await call.ask_as_job(queries.GlobalRules(through=position), mind)
    if shared is None:
        raise Refusal(409, "the global rules at that snapshot are too many to compare")
    state.add_rules(mind, (*own, *shared.from_files, *shared.added))
    return state


async def _archived(
    call: Call, mind: str, position: int, service: ServiceName, kinds: Collection[str]
) -> AsyncIterator[Json]:
    archive = await call.ask_as_job(queries.Archive(service=service, position=position), mind)
    for number in range(archive.parts):
        query = queries.ArchivePart(
            service=service, position=position, checksum=archive.checksum, number=number
        )
        for line in map(orjson.loads, (await call.ask(query, mind)).encode().splitlines()):
            if line["kind"] in kinds:
                yield line
            # An archive is sorted by kind.
            elif line["kind"] > max(kinds):
                return
