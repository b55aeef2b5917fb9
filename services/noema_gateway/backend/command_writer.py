from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from http import HTTPStatus

from noema_core.base.clock import log_clock
from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.names import ServiceName, derive_id, random_id
from noema_core.base.sealing import REDACTED
from noema_core.base.values import Json
from noema_core.events.envelope import Command
from noema_core.hosting.queries import CommandReceipt, Receipts
from noema_core.hosting.service import Connections
from noema_core.log.codec import CommitTooLarge
from noema_core.log.commit import Conflict, in_commits
from noema_core.log.inputs import append_inputs
from noema_core.telemetry.gateway_observer import GatewayObserver
from noema_gateway.backend.admission import Admission, is_critical
from noema_gateway.backend.catalogue import Catalogue
from noema_gateway.backend.idempotency import Idempotency, key_reused
from noema_gateway.backend.rpc import TIMEOUT_S, Services

_COMMANDS_PER_COMMIT = 200
_RECEIPTS_PER_QUERY = 1000
_QUICK_TIMEOUT_S = 0.5
_CONDITIONAL_TRIES = 30
_OUTDATED = "the definition of {mind} was changed at the same time, so nothing was done; try again"

Condition = Callable[[], Awaitable[bool]]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of a request's commands."""

    # For a repeat, these are the ids that the first request was given.
    event_ids: list[str]
    # The owner's answer to the first command, for a kind that gets one.
    answer: Json | None = None
    # False if the commands are in the log, but the service that owns them has not confirmed them.
    confirmed: bool = True
    # True only if the request is known not to be a repeat.
    is_first: bool = False


@dataclass(eq=False)
class CommandWriter:
    """Appends a request's commands to the log exactly once, and waits for their outcome."""

    _connections: Connections
    _services: Services
    _minds: Catalogue
    _admission: Admission
    _observer: GatewayObserver

    async def write(
        self,
        mind: str,
        commands: Sequence[Command],
        idempotency: Idempotency | None = None,
        *,
        first: bool = False,
        only_if: Condition | None = None,
    ) -> Outcome:
        """With `first`, the commands must be the first in the mind's log.

        With `only_if`, no other input comes between its answer and the commands.
        """
        if not commands:
            return Outcome([])
        leading = commands[0]
        if leading.category == "perception":
            await self._admit(mind, commands, idempotency)
        new_ids = receipt_ids = [random_id() for _ in commands]
        earlier: list[CommandReceipt | None] = [None] * len(commands)
        if idempotency:
            receipt_ids = [
                _command_id(idempotency, mind, command.event_type, index)
                for index, command in enumerate(commands)
            ]
            commands = [
                command.but(command_id=id, fingerprint=idempotency.fingerprint)
                for command, id in zip(commands, receipt_ids, strict=True)
            ]
            earlier = await self._known_receipts(mind, leading.owner, receipt_ids, idempotency)
        inputs = zip(new_ids, commands, earlier, strict=True)
        unseen = [(id, command) for id, command, seen in inputs if not seen]
        try:
            if only_if:
                await self._append_if(mind, unseen, only_if)
            else:
                await self._append(mind, unseen, 0 if first else None)
        except Conflict:
            if not await self.is_repeat(mind, leading.owner, type(leading), idempotency):
                detail = _OUTDATED if only_if else "there is already a mind named {mind}"
                raise Refusal(409, detail.format(mind=mind)) from None
        if not (idempotency or leading.answered):
            return Outcome(new_ids, is_first=True)
        try:
            receipts = await self._receipts(
                mind, leading.owner, receipt_ids, idempotency, answered=leading.answered
            )
        except Unavailable:
            return Outcome(new_ids, confirmed=False, is_first=not idempotency)
        found = list(filter(None, receipts))
        answer = found[0].answer
        if answer and answer["type"] == "command_refused":
            raise Refusal(answer["payload"]["status"], answer["payload"]["detail"])
        event_ids = [receipt.event_id for receipt in found]
        return Outcome(event_ids, answer, is_first=event_ids == new_ids)

    async def is_repeat(
        self, mind: str, service: ServiceName, kind: type[Command], idempotency: Idempotency | None
    ) -> bool:
        """Whether the log has this request already. The service must subscribe to `kind`."""
        if idempotency is None:
            return False
        id = _command_id(idempotency, mind, kind.event_type, 0)
        head = await self._connections.log.head()
        return any(await self._receipts(mind, service, [id], idempotency, position=head))

    async def _admit(
        self, mind: str, inputs: Sequence[Command], idempotency: Idempotency | None
    ) -> None:
        try:
            await self._minds.require_active(mind, inputs[0].owner)
        except Refusal:
            # Accept a retry of input that was logged while the mind was active.
            if not (idempotency and await self._already_logged(mind, inputs, idempotency)):
                raise
        else:
            await self._admission.admit(mind, inputs)

    async def _already_logged(
        self, mind: str, inputs: Sequence[Command], idempotency: Idempotency
    ) -> bool:
        last = _command_id(idempotency, mind, inputs[-1].event_type, len(inputs) - 1)
        return all(await self._known_receipts(mind, inputs[-1].owner, [last], idempotency))

    async def _append_if(
        self, mind: str, inputs: list[tuple[str, Command]], condition: Condition
    ) -> None:
        """The gateway may not read the log, so it learns its last position from a conflict."""
        last = 0
        for _ in range(_CONDITIONAL_TRIES):
            try:
                return await self._append(mind, inputs, last)
            except Conflict as conflict:
                last = conflict.last or last
            if not await condition():
                raise Conflict
        raise Refusal(429, f"{mind} is taking input too fast for this change; try again")

    async def _append(
        self, mind: str, inputs: list[tuple[str, Command]], expected: int | None
    ) -> None:
        log, codec = self._connections.log, self._connections.codec
        if len(inputs) > _COMMANDS_PER_COMMIT:
            # So that a critical alert does not wait for the rest of its webhook to be logged.
            inputs = sorted(inputs, key=lambda each: not is_critical(each[1]))
        for commit in in_commits(inputs, lambda each: each[1].json_size(), _COMMANDS_PER_COMMIT):
            now, lag = log_clock.read()
            try:
                with self._observer.appending(mind, commit):
                    position = await append_inputs(log, codec, mind, commit, now, expected, lag=lag)
            except CommitTooLarge:
                raise Refusal(413, "this is too large for one entry of the log") from None
            self._services.position = max(self._services.position, position)

    async def _known_receipts(
        self, mind: str, service: ServiceName, ids: list[str], idempotency: Idempotency
    ) -> list[CommandReceipt | None]:
        """A quick check that keeps most repeats out of the log. The services drop the rest."""
        try:
            return await self._receipts(mind, service, ids, idempotency, timeout_s=_QUICK_TIMEOUT_S)
        except Unavailable:
            return [None] * len(ids)

    async def _receipts(
        self,
        mind: str,
        service: ServiceName,
        ids: list[str],
        idempotency: Idempotency | None,
        *,
        answered: bool = False,
        position: int = 0,
        timeout_s: float = TIMEOUT_S,
    ) -> list[CommandReceipt | None]:
        receipts: list[CommandReceipt | None] = []
        for start in range(0, len(ids), _RECEIPTS_PER_QUERY):
            some = ids[start : start + _RECEIPTS_PER_QUERY]
            query = Receipts(service=service, ids=some, answered=answered)
            try:
                receipts += await self._services.ask(
                    query, mind, position=position, timeout_s=timeout_s
                )
            except Refusal as refusal:
                # A quarantined mind's commands wait in the log, as for a service that is away.
                if refusal.status == HTTPStatus.LOCKED and not answered:
                    raise Unavailable(refusal.detail) from None
                raise
        # A retry of what has since been redacted is still a repeat, and does not bring it back.
        if idempotency and any(
            each.fingerprint not in (idempotency.fingerprint, REDACTED)
            for each in filter(None, receipts)
        ):
            raise key_reused()
        return receipts


def _command_id(idempotency: Idempotency, mind: str, event_type: str, index: int) -> str:
    # A service sees only the kinds that it subscribes to. If two kinds could share an id, one
    # service would drop as a repeat what another acts on.
    return derive_id(idempotency.key, mind, event_type, index)
