"""A turn's rules, as functions of their arguments. Nothing here calls a model."""

from noesis.core.marking import as_data
from noesis.core.passes import Pass, ends_in_state, goes_again, integrated, parse_pass
from noesis.core.prompt import Prompt, assemble
from noesis.core.self_model import SelfModel
from noesis.core.templates import PROMPT_VERSIONS

__all__ = [
    "PROMPT_VERSIONS",
    "Pass",
    "Prompt",
    "SelfModel",
    "as_data",
    "assemble",
    "ends_in_state",
    "goes_again",
    "integrated",
    "parse_pass",
]
