"""The reducers that every service shares: definitions, policy rules, pauses and receipts."""

from typing import Any

from noema_core.decider.rules import Rules
from noema_core.decider.state import (
    MOST_GIVEN_COMMITMENTS,
    ONLY,
    REPEATS_DROPPED_FOR,
    AddedRule,
    GivenCommitment,
    Head,
    Lifted,
    Origin,
    Profile,
    Receipt,
    State,
    hour_of,
)
from noema_core.domain.definition.commitments import supersedes
from noema_core.events import commitments, history
from noema_core.events.envelope import EVENTS_PER_COMMIT, Command, Event, Payload
from noema_core.events.instructions import PausedByMessage
from noema_core.events.minds import MindConfigured, MindPaused, MindResumed, PauseChange
from noema_core.events.rules import RuleAdded, RuleRevoked

rules = Rules[Any](__name__)


@rules.on(MindConfigured)
def _configured(state: State, event: Event[MindConfigured]) -> None:
    definition = event.payload.definition
    if profile := state.profiles.get(ONLY):
        origin = profile.origin
        # Archiving or disabling a sandbox does not make it live.
        if origin and definition.status == "active" and not comes_with_origin(state, event):
            origin = origin.but(adopted=True)
        state.profiles.update(
            ONLY, definition=definition, version=profile.version + 1, origin=origin
        )
    else:
        state.profiles.put(Profile(id=ONLY, definition=definition))
    # An entry in the file supersedes a commitment of the same name from the API.
    names = {terms.name for terms in definition.standing}
    for given in state.given_commitments:
        if given.terms.name in names:
            state.given_commitments.remove(given.id)


def comes_with_origin(state: State, event: Event[MindConfigured]) -> bool:
    return state.origin is not None and state.origin.position == event.seq // EVENTS_PER_COMMIT


@rules.on(history.MindForked, history.MindImported)
def _begun(state: State, event: Event[history.MindBegun]) -> None:
    """The mind's own definition, which has no policy rules, follows in the same commit."""
    origin = Origin(
        kind=event.payload.origin,
        mind=getattr(event.payload, "exported_as", event.payload.parent),
        snapshot_id=getattr(event.payload, "snapshot_id", None),
        checksum=getattr(event.payload, "checksum", None),
        position=event.seq // EVENTS_PER_COMMIT,
    )
    state.profiles.put(Profile(id=ONLY, definition=state.definition, version=0, origin=origin))
    state.added_rules.clear()
    # Drop inherited lifts: an imported file could forge them, and volition recomputes them.
    state.lifted.clear()
    # Event ids derive from the head. Start from this event, to avoid the inherited ones' ids.
    state.heads.put(Head(id=ONLY, last_event_id=event.id))


@rules.on(MindPaused, MindResumed)
def _paused_or_resumed(state: State, event: Event[PauseChange]) -> None:
    flag = "paused_with_all" if event.payload.with_all else "paused"
    state.profiles.update(ONLY, **{flag: isinstance(event.payload, MindPaused)})


@rules.on(PausedByMessage)
def _paused_by_message(state: State, event: Event[PausedByMessage]) -> None:
    state.profiles.update(ONLY, paused=True)


@rules.on(RuleAdded)
def _rule_added(state: State, event: Event[RuleAdded]) -> None:
    state.added_rules.put(AddedRule(id=event.record_id, rule=event.payload.rule))


@rules.on(RuleRevoked)
def _rule_revoked(state: State, event: Event[RuleRevoked]) -> None:
    state.added_rules.remove(event.record_id)


@rules.on(commitments.CommitmentGiven)
def _commitment_given(state: State, event: Event[commitments.CommitmentGiven]) -> None:
    terms = event.payload.terms
    for old in state.given_commitments:
        ends_at = getattr(old.terms, "expires_at", None)
        if supersedes(terms, old.terms) or (ends_at and ends_at <= event.wall_at):
            state.given_commitments.remove(old.id)
    if len(state.given_commitments) < MOST_GIVEN_COMMITMENTS:
        state.given_commitments.put(GivenCommitment(id=event.id, terms=terms))


@rules.on(commitments.CommitmentWithdrawn)
def _commitment_withdrawn(state: State, event: Event[commitments.CommitmentWithdrawn]) -> None:
    state.given_commitments.remove(event.payload.given_id)


@rules.on(commitments.CommitmentCreated)
def _promised(state: State, event: Event[commitments.CommitmentCreated]) -> None:
    if event.payload.promised_in:
        state.given_commitments.put(GivenCommitment(id=event.id, terms=event.payload.terms))


@rules.on(commitments.CommitmentRevoked)
def _commitment_ended(state: State, event: Event[commitments.CommitmentRevoked]) -> None:
    # Of the given commitments, only a promise is stored under the commitment's own id.
    state.given_commitments.remove(event.record_id)
    state.lifted.remove(event.record_id)


@rules.on(commitments.CommitmentLifted)
def _lifted(state: State, event: Event[commitments.CommitmentLifted]) -> None:
    lifted = event.payload
    state.lifted.put(Lifted(id=event.record_id, name=lifted.name, conditions=lifted.conditions))


@rules.on(commitments.CommitmentImposed)
def _imposed(state: State, event: Event[commitments.CommitmentImposed]) -> None:
    state.lifted.remove(event.record_id)


def record_receipt(state: State, event: Event[Payload], command: Command) -> bool:
    """Stores a receipt for the command and returns True, or returns False for a repeat."""
    oldest = event.at - REPEATS_DROPPED_FOR
    for hour in state.receipts.keys_in_use():
        if hour < hour_of(oldest):
            state.receipts.remove_all(state.receipts.find(hour))
    id = command.command_id or event.id
    earlier = state.receipts.get(id)
    if earlier and earlier.received_at > oldest:
        return False
    state.receipts.put(
        Receipt(id=id, event_id=event.id, received_at=event.at, fingerprint=command.fingerprint)
    )
    return True


def record_answer(state: State, command_event: Event[Payload], answer: Event[Payload]) -> None:
    command = command_event.payload
    if isinstance(command, Command) and command.answered:
        state.receipts.update(command.command_id or command_event.id, answer=answer)
