from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import chain, takewhile
from typing import Any, Generic

from noema_core.base.clock_steps import NO_LAG
from noema_core.base.names import ServiceName
from noema_core.decider import minds, ordering, scrubbing
from noema_core.decider.context import DecisionContext, S
from noema_core.decider.global_state import GlobalState
from noema_core.decider.proposal import Conclusion, Proposal
from noema_core.decider.records import by_age, by_precedence
from noema_core.decider.rules import Effect, Handler, Reducer, Rules, TimerSource
from noema_core.decider.state import Pending, State
from noema_core.events.envelope import Command, Event, Payload
from noema_core.events.system import WorkDismissed
from noema_core.log.commit import Commit

_BACKLOG_FROM = 30


class _Dispatcher(Generic[S]):
    """Finds the reducers and the handler for each type of event, and applies them."""

    def __init__(
        self, service: str, common: Sequence[Rules[S]], groups: Sequence[Rules[S]]
    ) -> None:
        self._service = service
        self.reducers: dict[type[Payload], list[Reducer[S, Any]]] = {}
        self.handlers: dict[type[Payload], Handler[S]] = {}
        folded = {kind for group in (*common, *groups) for kind in group.reducers}
        for kind in sorted(folded, key=lambda kind: kind.event_type):
            folding = [each for each in groups if kind in each.reducers]
            ordered = (*common, *ordering.fold_order(folding, kind.event_type))
            self.reducers[kind] = [f for each in ordered for f in each.reducers.get(kind, ())]
        for group in (*common, *groups):
            for kind, handler in group.handlers:
                if self.handlers.setdefault(kind, handler) is not handler:
                    raise ordering.DeclarationError(f"two rules handle {kind.event_type}")
        self.subscribed = {*self.reducers, *self.handlers}
        self._commands = {kind for kind in self.subscribed if issubclass(kind, Command)}

    def evolve(self, state: S, event: Event[Any]) -> None:
        state.journal.seq, state.journal.at = event.seq, event.at
        if event.source == self._service and (done := state.pending.get(event.causation_id)):
            state.pending.remove(done.id)
            minds.record_answer(state, done.event, event)
        kind = type(event.payload)
        if kind not in self.subscribed or (
            kind in self._commands and self._is_repeat(state, event)
        ):
            return
        handler = self.handlers.get(kind)
        if handler and (handler.when is None or handler.when(state, event)):
            state.pending.put(Pending(id=event.id, event=event))
        for reducer in self.reducers.get(kind, ()):
            reducer(state, event)

    def _is_repeat(self, state: S, event: Event[Command]) -> bool:
        command = event.payload
        if command.command_id or (command.answered and command.owner == self._service):
            return not minds.record_receipt(state, event, command)
        return False


class Decider(Generic[S]):
    """A service's rule groups, joined into the pure functions that the loop calls."""

    def __init__(
        self,
        service: ServiceName,
        new_state: Callable[[str], S],
        groups: Sequence[Rules[S]],
        *,
        uses_global_state: bool = False,
        busy: Callable[[S], bool] = lambda state: False,
        inherited: Sequence[Rules[S]] | None = None,
    ) -> None:
        """`busy` says whether a mind is still unsettled, although it only waits for a timer.

        `inherited` are the groups that fold the history that a fork or an import starts from.
        """
        self.service = service
        self.new_state = new_state
        self.uses_global_state = uses_global_state
        self.busy = busy
        self.groups = groups
        # These run before the service's own groups.
        common = [minds.rules, scrubbing.rules_of(service)]
        try:
            tables = new_state("").table_names
            ordering.check_declarations(groups, tables, tables - State("").table_names)
            ordered = [*common, *ordering.decision_order(groups)]
            self._own = _Dispatcher(service, common, groups)
            inheriting = groups if inherited is None else inherited
            self._inherited = _Dispatcher(service, [minds.rules], inheriting)
        except ordering.DeclarationError as error:
            raise ordering.DeclarationError(f"in the rules of {service}, {error}") from None
        self._steps = [step for each in ordered for step in each.steps]
        self._effects = [source for each in ordered for source in each.effect_sources]
        self._timers = [timer for each in ordered for timer in each.timers]
        self._wall_timers = [timer for each in ordered for timer in each.wall_timers]
        self.evolve = self._own.evolve

    @property
    def subscriptions(self) -> set[type[Payload]]:
        """The types of event that a rule folds or answers."""
        return self._own.subscribed

    def subscribes_to(self, commit: Commit) -> bool:
        if commit.service == self.service or commit.fault is not None:
            return True
        return not self._own.subscribed.isdisjoint(commit.kinds)

    def fold(self, state: S, commit: Commit) -> bool:
        """Returns whether it changed a record that rules can read, other than the head."""
        journal, proposal, events = state.journal, state.proposal, commit.events
        version, state.proposal = journal.version, None
        if proposal and proposal.became(events) and journal.apply(proposal.trial, events[0].seq):
            state.conclusion = proposal.conclusion
        else:
            dispatcher = self._inherited if commit.inherited else self._own
            for event in events:
                dispatcher.evolve(state, event)
            if journal.version != version or commit.service == self.service:
                state.conclusion = None
        changed = journal.version != version
        if not commit.inherited:
            self.move_head(state, commit)
        return changed

    def move_head(self, state: S, commit: Commit) -> None:
        head = state.head
        if commit.service == self.service:
            # A message with no events still counts for the next append's expected sequence.
            last_event_id = commit.events[-1].id if commit.events else head.last_event_id
            now = max(head.now, commit.now)
            state.heads.put(head.but(last_commit=commit.seq, last_event_id=last_event_id, now=now))
        elif commit.now > head.now or not state.heads:
            state.heads.put(head.but(now=max(head.now, commit.now)))

    def workable(self, state: S) -> int:
        """How many pending events can be handled now, which leaves out those held by a pause."""
        if not state.paused:
            return len(state.pending)
        events = (work.event for work in state.pending)
        return sum(self._own.handlers[type(each.payload)].may_act(state, each) for each in events)

    def decide(
        self,
        state: S,
        global_state: GlobalState,
        now: datetime,
        through: int,
        lag: timedelta = NO_LAG,
    ) -> list[Event[Payload]]:
        # Until the executor has said what exists, every action would seem impossible.
        if self.uses_global_state and not global_state.capabilities:
            return []
        ctx = DecisionContext(self.service, state, global_state, now, through, self.evolve, lag)
        previous_round: list[Payload] = []
        with state.journal.tentative(ctx.first_seq) as trial:
            while not ctx.full:
                ctx.emitted_in_round = 0
                self._run_round(ctx)
                if not ctx.emitted_in_round:
                    break
                this_round = [event.payload for event in ctx.events[-ctx.emitted_in_round :]]
                if this_round == previous_round:
                    raise RuntimeError("a rule repeats itself and would fill the log")
                previous_round = this_round
        if trial and ctx.events:
            conclusion = None if ctx.crowded else Conclusion(global_state, now, lag)
            state.proposal = Proposal(ctx.events, trial, conclusion)
        return ctx.events

    def _run_round(self, ctx: DecisionContext[S]) -> None:
        state = ctx.state
        paused = state.paused
        for work in _next_pending(ctx):
            handler = self._own.handlers[type(work.event.payload)]
            if work.id in state.pending and handler.may_act(state, work.event):
                ctx.set_cause_event(work.event)
                handler.act(ctx, work.event)
                if work.id in state.pending:
                    ctx.set_cause(work.event.cause)
                    ctx.emit(WorkDismissed())
        for step, even_if_paused in self._steps:
            if ctx.full:
                return
            if even_if_paused or not paused:
                if ctx.cause:
                    ctx.set_cause(None)
                step(ctx)

    def record(
        self,
        state: S,
        global_state: GlobalState,
        now: datetime,
        through: int,
        results: Iterable[tuple[Effect, Payload]],
        lag: timedelta = NO_LAG,
    ) -> list[Event[Payload]]:
        """Turns effects' results into events. They get their own commit, which replay copies."""
        ctx = DecisionContext(self.service, state, global_state, now, through, self.evolve, lag)
        with state.journal.tentative():
            for effect, result in ctx.until_full(results):
                ctx.set_cause(effect.cause)
                ctx.emit(result, parents=effect.parents, metadata={"effect": effect.id})
        return ctx.events

    def effects(self, state: S, global_state: GlobalState, now: datetime) -> list[Effect]:
        effects = [each for source in self._effects for each in source(state, global_state, now)]
        if effects and state.unscrubbed:
            # Until the scrub is done, a search could still find erased text.
            return [each for each in effects if each.announced_by or each.id in state.unscrubbed]
        return effects

    def next_wake(self, state: S, now: datetime) -> datetime | None:
        return _first_after(now, self._timers, state)

    def next_wall_wake(self, state: S, wall: datetime) -> datetime | None:
        return _first_after(wall, self._wall_timers, state)


def _next_pending(ctx: DecisionContext[Any]) -> Iterable[Pending]:
    """In the log's order. In a backlog, alerts go by severity and share a commit with the rest."""
    pending = ctx.state.pending
    if len(pending) <= _BACKLOG_FROM:
        return ctx.until_full(pending)
    alerts = takewhile(lambda _: not ctx.crowded, pending.in_order(by_precedence, "alert"))
    return chain(alerts, ctx.until_full(pending.in_order(by_age, "other")))


def _first_after(moment: datetime, timers: list[TimerSource[S]], state: S) -> datetime | None:
    later = [time for timer in timers for time in timer(state) if time and time > moment]
    return min(later) if later else None
