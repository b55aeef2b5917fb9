"""Turns a click into a command, under the role of whoever clicked."""

import glob
from collections.abc import Iterator

from noema_core.api import models
from noema_core.base.english import counted
from noema_core.base.errors import ALREADY_ACKNOWLEDGED, Refusal
from noema_core.base.names import derive_id
from noema_core.base.values import parse_duration
from noema_core.domain.definition.commitments import Pattern
from noema_core.domain.environments import ENVIRONMENT_LABELS
from noema_core.events.approvals import ApprovalAnswered, ApprovalAnswerRefused
from noema_core.events.envelope import Command
from noema_core.events.incidents import AcknowledgementGiven, SilenceRequested
from noema_core.events.slack import SlackUserRefused
from noema_core.slack.buttons import SILENCE_DURATIONS, Button, take_over_button
from noema_gateway.backend.idempotency import Idempotency
from noema_gateway.gateway import Gateway
from noema_gateway.http.calls import Call
from noema_gateway.http.incidents import find_either, incidents_of
from noema_gateway.http.refused_answers import record_refused_answer
from noema_gateway.slack.people import Person
from noema_gateway.slack.responses import Responder

# A mind takes only 100 silences at once.
_MAX_SILENCES = 20
_PLACE_LABELS = ("cluster", "namespace", *ENVIRONMENT_LABELS)


async def act(gateway: Gateway, button: Button, person: Person, respond: Responder) -> None:
    call = Call(gateway, person.credential(button.mind))
    if reason := person.lacks("operate", button.mind):
        await respond.refuse(button.mind, _refused(call, button, reason))
        return
    await gateway.minds.require_or_check_log(button.mind, "policy")
    match button.verb:
        case "approve" | "deny":
            await _answer(call, button, respond)
        case "acknowledge" | "take_over":
            await _acknowledge(call, button, respond)
        case "silence":
            await _silence(call, button, respond)


def _refused(call: Call, button: Button, reason: str) -> ApprovalAnswerRefused | SlackUserRefused:
    if button.verb in ("approve", "deny"):
        return ApprovalAnswerRefused(
            approval_id=button.id, answer=button.verb, reason=reason, by=call.by
        )
    attempt = button.verb.replace("_", " ")
    return SlackUserRefused(attempt=attempt, about_id=button.id, reason=reason, by=call.by)


async def _write(call: Call, mind: str, command: Command, respond: Responder) -> None:
    """Says nothing if all is well: the message itself is edited."""
    if not (await call.gateway.writer.write(mind, [command], respond.idempotency)).confirmed:
        await respond.privately(f"Recorded. It takes effect when {command.owner} is back.")


async def _answer(call: Call, button: Button, respond: Responder) -> None:
    answered = ApprovalAnswered(
        approval_id=button.id, answer=button.verb, parameters_hash=button.argument, by=call.by
    )
    try:
        await _write(call, button.mind, answered, respond)
    except Refusal as refusal:
        if await respond.is_first():
            await record_refused_answer(
                call.gateway, call.credential, button.mind, button.id, button.verb, refusal
            )
        raise


async def _acknowledge(call: Call, button: Button, respond: Responder) -> None:
    mind, id = button.mind, button.id
    given = AcknowledgementGiven(incident_id=id, take_over=button.verb == "take_over", by=call.by)
    try:
        await _write(call, mind, given, respond)
    except Refusal as refusal:
        if refusal.detail != ALREADY_ACKNOWLEDGED:
            raise
        # They clicked before the message showed who has it.
        found = await find_either(call, mind, id)
        owner = (found and found.acknowledged_by) or "Someone else"
        await respond.privately(f"{owner} has this already.", take_over_button(mind, id, owner))


def _patterns(incident: models.Incident) -> Iterator[Pattern]:
    """Only its own alerts, where they fire: new trouble on the same subject must still page."""
    subject = glob.escape(incident.subject)
    labels = {k: glob.escape(v) for k, v in incident.labels.items() if k in _PLACE_LABELS and v}
    for predicate in [glob.escape(f"alert:{each.name}") for each in incident.alerts] or ["*"]:
        yield Pattern(subject=subject, predicate=predicate, labels=labels)


async def _silence(call: Call, button: Button, respond: Responder) -> None:
    mind, key = button.mind, respond.idempotency.key
    if button.argument not in SILENCE_DURATIONS:
        raise Refusal(422, "a silence needs a duration")
    incidents = [each for each in await incidents_of(call, mind, button.id) if not each.closed_at]
    patterns = {derive_id(p.model_dump()): p for each in incidents for p in _patterns(each)}
    # Silencing ends the incidents, so another delivery may find none, or only some.
    if not await respond.is_first():
        return
    if not patterns:
        raise Refusal(409, "it has ended, so there is nothing to silence")
    if len(patterns) > _MAX_SILENCES:
        raise Refusal(409, f"it has over {_MAX_SILENCES} alerts; silence by a glob in the console")
    lasts = parse_duration(button.argument)
    for done, (id, pattern) in enumerate(patterns.items()):
        asked = SilenceRequested(match=pattern, lasts=lasts, reason="from Slack", by=call.by)
        try:
            await call.gateway.writer.write(mind, [asked], Idempotency(derive_id(key, id), key))
        except Refusal as refusal:
            so_far = f"{done} of {counted(len(patterns), 'alert was', 'alerts were')} silenced"
            raise Refusal(refusal.status, f"{refusal.detail}; {so_far}") from None
    names = ", ".join(dict.fromkeys(each.subject for each in incidents))
    duration = SILENCE_DURATIONS[button.argument]
    said = f"{call.by.name} silenced the present alerts of {names} for {duration}."
    # An incident lists only its most severe alerts.
    if unlisted := sum(each.more_alerts for each in incidents):
        said = (
            f"{call.by.name} silenced the most severe alerts of {names} for {duration}, and any "
            f"of the same names. Up to {unlisted} more may still page; silence those in the "
            "console."
        )
    await respond.in_thread(said)
