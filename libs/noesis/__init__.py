"""Deliberation with one persistent self-model: a model that is unsure is asked again."""

from noesis.core import SelfModel

__all__ = ["SelfModel"]
