from typing import Annotated

from pydantic import Field, StringConstraints

from noema_core.config.settings import Environment
from noesis.providers import Provider

_ProviderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][\w.-]{0,62}$")]


class ModelSettings(Environment):
    """The providers of language models, and limits on all minds' calls together."""

    model_providers: dict[_ProviderName, Provider] = {}
    """JSON that names [the servers of language models](../guides/use-a-model.md)."""
    model_daily_tokens: int = Field(default=5_000_000, ge=0)
    """The tokens that all minds together may spend in a UTC day."""
    model_concurrency: int = Field(default=8, ge=1)
    """Model calls at once, in each replica of cognition."""


class EmbeddingSettings(Environment):
    """The model that embeds memories: a name on the Hugging Face hub, a folder, or `none`."""

    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    """A name on the Hugging Face hub, a folder, or `none` to search by text alone."""
