"""Runs each variant in a sandbox of its own, and counts what came of it."""

import asyncio
import hashlib
from collections import Counter
from dataclasses import replace
from functools import partial

import orjson

from noema_app.experiments.expectations import LISTS
from noema_app.experiments.file import Experiment
from noema_app.experiments.results import Check, Outcome, Results
from noema_app.experiments.scripted_effects import UNSCRIPTED, ScriptedEffects
from noema_app.experiments.scripted_inputs import OPERATOR, ScriptedInputs
from noema_app.experiments.starting_points import StartingPoint
from noema_app.wiring import folding_services
from noema_cognition.service import sandboxed
from noema_core.api.models import RESOURCES
from noema_core.base.errors import NoemaError
from noema_core.base.names import GLOBAL_MIND
from noema_core.base.values import Json
from noema_core.events.approvals import ApprovalRequested
from noema_core.events.history import MindImported
from noema_core.events.minds import GlobalRulesSet, MindConfigured
from noema_core.events.system import CapabilitiesRegistered
from noema_core.hosting.views import View
from noema_core.runtime.store import Selection
from noema_core.sandbox.runner import Runner
from noema_core.sandbox.virtual_time import run_virtually

# A schedule or a runbook can make far more work than the inputs suggest, and it is all in memory.
MAX_COMMITS = 100_000
_READING_TIMEOUT_S = 60
_COUNTED_BY = {
    "events": "{type}",
    "decisions": "{outcome}",
    "warnings": "{check}",
    "executions": "{capability} {status}",
    "replies": "given",
}


def run_experiment(experiment: Experiment, origin: StartingPoint) -> Results:
    return Results(
        format="noema-results",
        experiment=experiment.experiment,
        mind=origin.mind,
        starts_at=origin.at,
        lasts=experiment.lasts,
        variants=[
            run_virtually(_Trial(experiment, origin, name).run(), origin.at)
            for name in experiment.variants
        ],
    )


class _Trial:
    def __init__(self, experiment: Experiment, origin: StartingPoint, variant: str) -> None:
        self._experiment = experiment
        self._origin = origin
        self._variant = variant
        self._definition = origin.definition_of(experiment.variants[variant])
        self._inputs = ScriptedInputs(
            lambda given: self._runner.send(origin.mind, given),
            origin.alerts,
            self._definition.configuration.alert_stale_after,
        )
        self._effects = ScriptedEffects(experiment, self._inputs)
        with_the_model = partial(sandboxed, send=self._effects.as_model)
        services = [
            replace(each, sandboxed=with_the_model) if each.name == "cognition" else each
            for each in folding_services()
        ]
        self._runner: Runner = Runner(
            services, {"executor": self._effects.as_executor}, together=True
        )

    async def run(self) -> Outcome:
        # Before the services start, so that none decides without the variant and the policies.
        await self._begin()
        async with self._runner, asyncio.TaskGroup() as tasks:
            watching = [
                tasks.create_task(each)
                for each in (self._answer_approvals(), self._limit_commits())
            ]
            try:
                await self._runner.advance()
                await self._inputs.feed(self._experiment.inputs, self._experiment.lasts)
            finally:
                for task in watching:
                    task.cancel()
                await self._inputs.leave()
            async with asyncio.timeout(_READING_TIMEOUT_S):
                return await self._outcome()

    async def _begin(self) -> None:
        runner, origin = self._runner, self._origin
        await runner.send(
            GLOBAL_MIND, CapabilitiesRegistered(capabilities=self._experiment.offered)
        )
        # The mind's added rules name it, so as global rules they act the same, and add no event.
        rules = (*origin.global_rules, *origin.added_rules)
        await runner.send(GLOBAL_MIND, GlobalRulesSet(rules=rules, by=OPERATOR))
        if origin.export:
            await runner.begin_from(origin.export, origin.mind, OPERATOR)
        await runner.send(origin.mind, MindConfigured(definition=self._definition, by=OPERATOR))

    async def _answer_approvals(self) -> None:
        async for commit in self._runner.written_by("policy"):
            for event in commit.events:
                if isinstance(event.payload, ApprovalRequested):
                    self._inputs.consider(event.id, event.payload, self._experiment.operator)

    async def _limit_commits(self) -> None:
        async for _ in self._runner.log.follow(MAX_COMMITS):
            raise NoemaError(
                f"the variant {self._variant} went over the limit of {MAX_COMMITS:,} commits; "
                "shorten the experiment or give it fewer inputs"
            )

    async def _new_records(self, name: str) -> list[Json]:
        """Read from the rows, which a quarantined mind still has."""
        resource, origin = RESOURCES[name], self._origin
        selection = Selection(resource.kind, [origin.mind], since=origin.at, limit=2**31)
        rows = await self._runner.routers[resource.service].loop.model.select(selection)
        return [View(resource).item(row) for row in rows]

    async def _outcome(self) -> Outcome:
        made = {name: await self._new_records(name) for name in LISTS}
        checks = [
            Check(expected=str(each), found=found, passed=each.is_met_by(found))
            for each in self._experiment.expect
            if each.variant in (None, self._variant)
            for found in [each.found_in(made[each.records])]
        ]
        return Outcome(
            variant=self._variant,
            counts={name: _counted(name, records) for name, records in made.items()},
            replies=[reply["text"] for reply in made["replies"]],
            unscripted_calls=self._effects.unscripted,
            quarantined=self._runner.quarantined(self._origin.mind),
            checks=checks,
            digest=_digest(made["events"]),
        )


def _counted(name: str, records: list[Json]) -> dict[str, int]:
    label = _COUNTED_BY.get(name, "{status}")
    # A gap in the script says nothing about the action.
    shown = (e | {"status": "unscripted"} if e.get("error") == UNSCRIPTED else e for e in records)
    return dict(sorted(Counter(map(label.format_map, shown)).items()))


def _digest(events: list[Json]) -> str:
    digest = hashlib.sha256()
    for event in events:
        # An import's event holds a random name.
        if event["type"] != MindImported.event_type:
            digest.update(orjson.dumps(event, option=orjson.OPT_SORT_KEYS))
    return digest.hexdigest()
