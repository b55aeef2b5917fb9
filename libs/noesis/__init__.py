"""Deliberation with one persistent self-model: a model that is unsure is asked again.

Importing this does not import a provider's SDK. The first call to a model does.
"""

from noesis.agent import NOESISAgent
from noesis.auto_mode import AutoMode, CycleRecord
from noesis.bridge import PRISMBridge
from noesis.core import SelfModel
from noesis.evaluator import EvalScore, eval_score
from noesis.injector import PipelineInjector
from noesis.loop import NoesisLoop, NoesisResult
from noesis.persistence import DamagedCheckpoint, SessionPersistence
from noesis.providers import Provider
from noesis.scheduler import ScheduleConfig, schedule_config

__all__ = [
    "AutoMode",
    "CycleRecord",
    "DamagedCheckpoint",
    "EvalScore",
    "NOESISAgent",
    "NoesisLoop",
    "NoesisResult",
    "PRISMBridge",
    "PipelineInjector",
    "Provider",
    "ScheduleConfig",
    "SelfModel",
    "SessionPersistence",
    "eval_score",
    "schedule_config",
]
