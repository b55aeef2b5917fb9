import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from statistics import fmean
from typing import Any

from noesis.agent import NOESISAgent
from noesis.drivers import adrive, drive
from noesis.evaluator import EvalScore, eval_score
from noesis.loop import NoesisResult
from noesis.persistence import PathName, SessionPersistence
from noesis.scheduler import ScheduleConfig, schedule_config

TASK_TEMPLATES = (
    "Explore this insight further, and say what evidence bears on it: {}",
    "What are the implications of this insight, and which matters most? {}",
    "What connections does this insight have with your earlier ones? {}",
    "Challenge the assumption behind this insight, and say what would disprove it: {}",
)

_Job = tuple[str, ScheduleConfig]


@dataclass(frozen=True)
class CycleRecord:
    """What one cycle of `AutoMode` produced, or the error that ended it."""

    cycle: int
    task: str
    output: str
    depth_used: int
    self_model_snapshot: dict[str, Any]
    eval_score: EvalScore | None
    schedule: ScheduleConfig
    deepened: bool = False
    error: str | None = None


@dataclass(eq=False, repr=False)
class AutoMode:
    """Has an agent work through tasks unattended, one checkpointed cycle at a time."""

    agent: NOESISAgent
    auto_generate: bool = False
    on_cycle: Callable[[CycleRecord], object] | None = None
    records: list[CycleRecord] = field(default_factory=list, init=False)

    def run(
        self,
        initial_tasks: Iterable[str],
        max_cycles: int = 10,
        persist_path: PathName | None = None,
        stop_on_error: bool = False,
    ) -> list[CycleRecord]:
        """Resumes from `persist_path` if it exists, and then `max_cycles` counts its cycles too."""
        steps = self._steps(initial_tasks, max_cycles, persist_path, stop_on_error)
        return drive(steps, lambda job: self.agent.run(*job))

    async def arun(
        self,
        initial_tasks: Iterable[str],
        max_cycles: int = 10,
        persist_path: PathName | None = None,
        stop_on_error: bool = False,
    ) -> list[CycleRecord]:
        steps = self._steps(initial_tasks, max_cycles, persist_path, stop_on_error)
        return await adrive(steps, lambda job: self.agent.arun(*job))

    def summary(self) -> dict[str, float]:
        """Totals for the latest run. The averages leave out the cycles that failed."""
        depths = [each.depth_used for each in self.records if each.error is None]
        scores = [each.eval_score.task_completion for each in self.records if each.eval_score]
        return {
            "cycles": len(self.records),
            "avg_depth": fmean(depths or [0]),
            "avg_completion": fmean(scores or [0]),
            "max_depth_used": max(depths, default=0),
            "tasks_completed": len(depths),
            "tasks_errored": len(self.records) - len(depths),
        }

    def _steps(
        self, tasks: Iterable[str], max_cycles: int, path: PathName | None, stop_on_error: bool
    ) -> Generator[_Job, NoesisResult, list[CycleRecord]]:
        if isinstance(tasks, str):
            raise TypeError("initial_tasks must be a list of tasks, not one string")
        self.records, done = [], 0
        if path and SessionPersistence.exists(path):
            self.agent.self_model, done = SessionPersistence.load(path)
        elif path:
            # Fail on an unwritable path before any call is paid for.
            SessionPersistence.save(self.agent.self_model, path)
        upcoming = self._tasks(tasks, first_template=done)
        with _deferred_interrupt() as interrupted:
            for cycle, task in zip(range(done + 1, max_cycles + 1), upcoming, strict=False):
                record = yield from self._cycle(cycle, task)
                self.records.append(record)
                if path:
                    SessionPersistence.save(self.agent.self_model, path, cycle)
                if self.on_cycle:
                    self.on_cycle(record)
                if interrupted.is_set() or (stop_on_error and record.error):
                    break
        return list(self.records)

    def _tasks(self, queued: Iterable[str], first_template: int) -> Iterator[str]:
        yield from queued
        for number in count(first_template):
            wisdom = self.agent.self_model.session_wisdom
            if not (self.auto_generate and wisdom):
                return
            yield TASK_TEMPLATES[number % len(TASK_TEMPLATES)].format(wisdom[-1])

    def _cycle(self, cycle: int, task: str) -> Generator[_Job, NoesisResult, CycleRecord]:
        schedule = schedule_config(task, self.agent.self_model, self.agent.bridge)
        deeper = replace(schedule, max_depth=self.agent.bridge.capped(schedule.max_depth + 1))

        def score(result: NoesisResult) -> EvalScore:
            after = result.self_model
            limits = deeper.threshold, deeper.max_depth
            return eval_score(task, result.output, after.confidence, after, *limits)

        result = yield from _attempt(task, schedule)
        if isinstance(result, str):
            snapshot = self.agent.state_snapshot()
            return CycleRecord(cycle, task, "", 0, snapshot, None, schedule, error=result)
        deepened = False
        if score(result).depth_worthy:
            second = yield from _attempt(task, deeper)
            if not isinstance(second, str):
                result, deepened = second, True
        return CycleRecord(
            cycle=cycle,
            task=task,
            output=result.output,
            depth_used=result.depth_used,
            self_model_snapshot=self.agent.state_snapshot(),
            eval_score=score(result),
            schedule=schedule,
            deepened=deepened,
        )


def _attempt(
    task: str, schedule: ScheduleConfig
) -> Generator[_Job, NoesisResult, NoesisResult | str]:
    """The result, or why there is none."""
    try:
        result = yield task, schedule
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "The model refused the task" if result.stop_reason == "refusal" else result


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl+C sets the event. A second goes to the old handler, in case a call hangs."""
    interrupted = threading.Event()
    old_handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or old_handler is None:
        yield interrupted
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, old_handler)

    signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, old_handler)
