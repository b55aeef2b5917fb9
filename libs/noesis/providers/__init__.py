"""One interface to every server of language models. An SDK is imported when it is first used."""

from noesis.providers.calls import Effort, ModelRequest, ModelResponse, ProviderError, Usage
from noesis.providers.provider import Provider

__all__ = ["Effort", "ModelRequest", "ModelResponse", "Provider", "ProviderError", "Usage"]
