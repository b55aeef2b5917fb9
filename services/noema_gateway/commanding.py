"""A command about one record, answered with that record."""

from noema_core.events.envelope import Command
from noema_core.values import Json
from noema_gateway.calls import WritingCall
from noema_gateway.paging import one


async def made(call: WritingCall, mind: str, view: str, command: Command) -> Json:
    """The record that the command made, or only the command's id while its owner is away."""
    outcome = await call.write(mind, [command])
    if outcome.answer is None:
        return {"command_id": outcome.event_ids[0]}
    return await one(call, command.owner, mind, view, outcome.answer["id"])


async def changed(call: WritingCall, mind: str, view: str, id: str, command: Command) -> Json:
    """The record after the command, or as it was while its owner is away."""
    before = await one(call, command.owner, mind, view, id)
    outcome = await call.write(mind, [command])
    return await one(call, command.owner, mind, view, id) if outcome.confirmed else before
