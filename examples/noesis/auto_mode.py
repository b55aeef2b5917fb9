"""Works through tasks, then through its own insights. Needs ANTHROPIC_API_KEY.

Ctrl+C finishes the cycle and saves. --resume carries on from there.
"""

import argparse
import sys

from noesis import AutoMode, CycleRecord, DamagedCheckpoint, NOESISAgent, SessionPersistence

TASKS = [
    "Why can retries make an outage worse?",
    "When is a circuit breaker better than a retry budget?",
    "What should an alert on a circuit breaker say?",
]


def show(record: CycleRecord) -> None:
    print(f"Cycle {record.cycle}: {record.task}")
    print(f"Failed: {record.error}" if record.error else record.output)
    confidence = record.self_model_snapshot["confidence"]
    print(f"[depth {record.depth_used}, confidence {confidence:.2f}]\n", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--cycles", type=int, default=8, help="in all, counting those before --resume")
parser.add_argument("--checkpoint", default="noesis-session.json")
parser.add_argument("--resume", action="store_true")
parser.add_argument("--model", default="claude-opus-5-6")
arguments = parser.parse_args()
path = arguments.checkpoint

if SessionPersistence.exists(path) and not arguments.resume:
    sys.exit(f"{path} exists. Pass --resume to carry on, or another --checkpoint.")
try:
    done = SessionPersistence.load(path)[1] if arguments.resume else 0
except FileNotFoundError:
    sys.exit(f"There is no checkpoint at {path} to resume from.")
except DamagedCheckpoint as error:
    sys.exit(str(error))

auto = AutoMode(NOESISAgent(model=arguments.model), auto_generate=True, on_cycle=show)
auto.run(TASKS[done:], max_cycles=arguments.cycles, persist_path=path)
print(auto.summary())
sys.exit(1 if auto.summary()["tasks_errored"] else 0)
