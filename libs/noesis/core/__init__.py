"""A turn's rules, as pure functions. Nothing here calls a model."""

from noesis.core.passes import Pass, goes_again, integrated, parse_pass, parse_structured
from noesis.core.prompt import Prompt, as_data, assemble, assemble_structured
from noesis.core.self_model import SelfModel
from noesis.core.templates import PROMPT_VERSIONS

__all__ = [
    "PROMPT_VERSIONS",
    "Pass",
    "Prompt",
    "SelfModel",
    "as_data",
    "assemble",
    "assemble_structured",
    "goes_again",
    "integrated",
    "parse_pass",
    "parse_structured",
]
