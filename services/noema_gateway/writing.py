"""Appends a request's commands to the log, once, and learns what became of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from noema_core.clock import wall_clock
from noema_core.errors import Refusal, Unavailable
from noema_core.events.envelope import Command
from noema_core.hosting.service import Connections
from noema_core.log.codec import CommitTooLarge
from noema_core.log.commit import Conflict, in_commits
from noema_core.log.inputs import append_inputs
from noema_core.names import derive_id, random_id
from noema_core.sealing import REDACTED
from noema_core.telemetry.intake import Intake
from noema_core.values import Json
from noema_gateway.admission import Admission
from noema_gateway.asking import PATIENCE_S, Services
from noema_gateway.catalogue import Catalogue

_COMMIT_EVENTS = 200
_RECEIPTS_A_QUERY = 1000
_GLANCE_S = 0.5


@dataclass(frozen=True, slots=True)
class Idempotency:
    # The caller's key, bound to the caller.
    key: str
    # Of the whole request.
    fingerprint: str


@dataclass(frozen=True, slots=True)
class Outcome:
    # For a repeat, these are the ids that the first request was given.
    event_ids: list[str]
    # The owner's answer to the first command, for a kind that gets one.
    answer: Json | None = None
    # False if the commands are in the log, but their owner has not said what it made of them.
    confirmed: bool = True


class Writer:
    def __init__(
        self,
        connections: Connections,
        services: Services,
        minds: Catalogue,
        admission: Admission,
        intake: Intake,
    ) -> None:
        self._admission = admission
        self._intake = intake
        self._minds = minds
        self._connections = connections
        self._services = services

    async def write(
        self,
        mind: str,
        commands: Sequence[Command],
        idempotency: Idempotency | None = None,
        *,
        first: bool = False,
    ) -> Outcome:
        """With `first`, the commands must be the first in the mind's log."""
        if not commands:
            return Outcome([])
        if commands[0].category == "perception":
            await self._minds.require_active(mind, commands[0].owner)
            await self._admission.admit(mind, len(commands))
        event_ids = receipt_ids = [random_id() for _ in commands]
        earlier: list[Json | None] = [None] * len(commands)
        if idempotency:
            # A service knows only the kinds of command that it heeds. If two kinds could share
            # an id, one service would drop as a repeat what another acts on.
            receipt_ids = [
                derive_id(idempotency.key, mind, command.event_type, index)
                for index, command in enumerate(commands)
            ]
            commands = [
                command.but(command_id=id, fingerprint=idempotency.fingerprint)
                for command, id in zip(commands, receipt_ids, strict=True)
            ]
            # The services drop repeats in any case. This keeps most of them out of the log.
            with suppress(Unavailable):
                earlier = await self._receipts(mind, commands[0], receipt_ids, glance=True)
        inputs = zip(event_ids, commands, earlier, strict=True)
        unseen = [(id, command) for id, command, seen in inputs if not seen]
        await self._append(mind, unseen, 0 if first else None)
        if not (idempotency or commands[0].answered):
            return Outcome(event_ids)
        try:
            receipts = await self._receipts(mind, commands[0], receipt_ids, glance=False)
        except Unavailable:
            return Outcome(event_ids, confirmed=False)
        found = list(filter(None, receipts))
        answer = found[0]["answer"]
        if answer and answer["type"] == "command_refused":
            raise Refusal(answer["payload"]["status"], answer["payload"]["detail"])
        return Outcome([receipt["event_id"] for receipt in found], answer)

    async def _append(
        self, mind: str, inputs: list[tuple[str, Command]], expected: int | None
    ) -> None:
        log, codec = self._connections.log, self._connections.codec
        for commit in in_commits(inputs, _size, _COMMIT_EVENTS):
            try:
                with self._intake.appending(mind, commit):
                    position = await append_inputs(log, codec, mind, commit, wall_clock(), expected)
            except Conflict:
                raise Refusal(409, f"there is already a mind named {mind}") from None
            except CommitTooLarge:
                raise Refusal(413, "this is too large for one entry of the log") from None
            self._services.position = max(self._services.position, position)

    async def _receipts(
        self, mind: str, command: Command, ids: list[str], *, glance: bool
    ) -> list[Json | None]:
        receipts: list[Json | None] = []
        for start in range(0, len(ids), _RECEIPTS_A_QUERY):
            asked = {
                "ids": ids[start : start + _RECEIPTS_A_QUERY],
                "answered": command.answered and not glance,
            }
            patience_s = _GLANCE_S if glance else PATIENCE_S
            try:
                receipts += await self._services.ask(
                    command.owner, "receipts", mind, asked, patience_s=patience_s
                )
            except Refusal as refusal:
                # A quarantined mind's commands wait in the log, as for a service that is away.
                if refusal.status == HTTPStatus.LOCKED and not asked["answered"]:
                    raise Unavailable(refusal.detail) from None
                raise
        # A retry of what has since been redacted is still a repeat, and does not bring it back.
        if any(
            each["fingerprint"] not in (command.fingerprint, REDACTED)
            for each in filter(None, receipts)
        ):
            raise Refusal(422, "this Idempotency-Key was already used for a different request")
        return receipts


def _size(named: tuple[str, Command]) -> int:
    _, command = named
    return len(command.__pydantic_serializer__.to_json(command))
