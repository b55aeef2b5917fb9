"""Runs a redaction. Each step follows from the ledger, so it can resume after a crash.

A round destroys keys, tells each mind, and waits until every service has folded it again. Until
then a service may have derived more from the text, so rounds go on until one finds nothing.
"""

import asyncio
from collections.abc import Collection
from typing import Any

import orjson

from noema_core.base.backoff import backoff
from noema_core.base.names import derive_id
from noema_core.decider.rules import Effect
from noema_core.events.history import ContentRedacted, RedactionCompleted
from noema_core.log.codec import sealed_name
from noema_core.log.inputs import append_inputs
from noema_core.log.ledger import Erasure, SaltedHash
from noema_core.log.vault import KeyBlocks
from noema_core.runtime.loop import Loop
from noema_snapshot.decider.redactions import Redact
from noema_snapshot.lineage import folded_family_of
from noema_snapshot.redaction.family import ForkFamily
from noema_snapshot.redaction.planning import MAX_LISTED, Plan, events_of, first_round, later_round
from noema_snapshot.redaction.progress import rounds_in
from noema_snapshot.redaction.targets import sealed_values


class Redactor:
    """Performs the `Redact` effect."""

    def __init__(self, loop: Loop[Any], blocks: KeyBlocks) -> None:
        self._loop = loop
        self._blocks = blocks

    async def __call__(self, effect: Effect) -> RedactionCompleted:
        job: Redact = effect.job
        while True:
            ledger = await self._blocks.ledger(job.redaction_id)
            told = await self._spread(job.mind, ledger[-1]) if ledger else []
            family = await ForkFamily.of(self._loop, job.mind, await self._caught_up())
            erased = {id for erasure in ledger for id in erasure.key_ids}
            survey = await family.survey()
            if not ledger:
                asked = survey.requests[job.request_id].payload
                plan = await first_round(family, asked.kind, asked.aim, survey, job.request_id)
            else:
                plan = await later_round(family, survey, erased)
            if plan.keys or not ledger:
                await self._blocks.erase(await self._erasure(job, len(ledger) + 1, family, plan))
                self._loop.source.forget_keys()
            elif len(await self._blocks.ledger(job.redaction_id)) > len(ledger):
                # Another replica or a cancelled job erased what was left. The minds must be told.
                continue
            elif set(told) == set(family.aimed):
                minds = await family.losing(erased)
                return RedactionCompleted(
                    redaction_id=job.redaction_id,
                    events=len(erased - {job.request_id}),
                    minds=tuple(minds),
                    shared_with=tuple(mind for mind in minds if not family.aimed[mind]),
                    untouched=ledger[0].untouched,
                )

    async def _erasure(self, job: Redact, round: int, family: ForkFamily, plan: Plan) -> Erasure:
        keys = await self._loop.codec.vault.keys(plan.keys[id] for id in plan.signed)
        # The hash is of one JSON list, with an item for each event.
        names, removed, separator = {}, SaltedHash(b"["), b""
        async for event in events_of(family, plan.events):
            removed.update(separator + orjson.dumps([event.id, sealed_values(event)]))
            separator = b","
            if event.id in plan.signed and (name := sealed_name(event, keys[plan.keys[event.id]])):
                names[event.id] = name
        removed.update(b"]")
        return Erasure(
            redaction_id=job.redaction_id,
            round=round,
            mind=job.mind,
            at=self._loop.clock.read().wall,
            key_ids=plan.keys,
            names=names,
            untouched=tuple(plan.untouched[:MAX_LISTED]),
            **removed.fields(),
        )

    async def _caught_up(self) -> int:
        head = await self._loop.source.reader.head()
        await self._loop.until(head)
        return head

    async def _spread(self, mind: str, erasure: Erasure) -> Collection[str]:
        """Notifies the family's minds, and returns them once every service has dropped the text."""
        delays, told = backoff(first_s=0.002, max_s=1), set[str]()
        while True:
            await self._caught_up()
            family = await folded_family_of(self._loop, mind)
            rounds = await rounds_in(self._loop, family, erasure.redaction_id, erasure.round)
            # Track `told` here, since a mind quarantined in this service never shows its round.
            untold = {each for each, round in rounds.items() if not round} - told
            # The redaction's own mind comes last, since refolding it restarts this job.
            for each in sorted(untold, key=lambda each: (each == mind, each)):
                await self._tell(each, erasure)
            told |= untold
            if all(round and not round.live for round in rounds.values()):
                return list(rounds)
            await asyncio.sleep(next(delays))

    async def _tell(self, mind: str, erasure: Erasure) -> None:
        loop, id = self._loop, derive_id(mind, erasure.redaction_id, erasure.round)
        shown = dict(erasure) | {"salt": erasure.salt_digest}
        told = ContentRedacted(events=len(erasure.key_ids), **shown)
        assert loop.appender
        now, lag = loop.clock.read()
        await append_inputs(loop.appender, loop.codec, mind, [(id, told)], now, lag=lag)
