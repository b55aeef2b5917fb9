"""Sends each request to the provider that its model's name selects."""

import asyncio
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from json import JSONDecodeError
from typing import Any, Self

import structlog

from noema_core.domain.definition.models import DEFAULT_PROVIDER, provider_and_model
from noesis.providers import ModelRequest, ModelResponse, Provider, ProviderError
from noesis.providers.calls import NO_MESSAGE
from noesis.providers.provider import DefaultProvider

_TIMEOUT_S = 600
_ABOUT_EFFORT = re.compile("effort|thinking|reasoning", re.IGNORECASE)

logger = structlog.get_logger()


def route(name: str, named: Mapping[str, Provider]) -> tuple[Provider, str]:
    """A role's provider, and its own name for the model. Raises ProviderError if there is none."""
    provider, model = provider_and_model(name)
    if provider in named:
        return named[provider], model
    own_server, key = os.environ.get("ANTHROPIC_BASE_URL"), os.environ.get("ANTHROPIC_API_KEY")
    if own_server and not named:
        # It is the only server, and its models may have a slash in their names.
        model = name
    elif provider != DEFAULT_PROVIDER:
        # A mistyped provider must not send a prompt that was meant to stay at home to a cloud.
        raise ProviderError(f"NOEMA_MODEL_PROVIDERS has no provider {provider}")
    if not (key or own_server):
        raise ProviderError("ANTHROPIC_API_KEY is not set")
    return DefaultProvider.model_validate({"key": key or "none"}), model


class Providers:
    """The operator's providers, each with one client. Every failure is a ProviderError."""

    def __init__(self, named: Mapping[str, Provider]) -> None:
        self._named = named
        self._clients: dict[Provider, asyncio.Future[Any]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        for client in await asyncio.gather(*self._clients.values(), return_exceptions=True):
            if not isinstance(client, BaseException):
                await client.close()

    async def __call__(self, request: ModelRequest) -> ModelResponse:
        provider, model = route(request.model, self._named)
        client = await self._client(provider)
        try:
            return await _send(provider, client, replace(request, model=model))
        except ProviderError:
            raise
        except provider.sdk.APIStatusError as error:
            raise ProviderError(f"the model's provider answered {error.status_code}") from None
        except provider.sdk.APIConnectionError:
            raise ProviderError("the model's provider could not be reached") from None
        except (JSONDecodeError, UnicodeDecodeError):
            raise ProviderError(NO_MESSAGE) from None
        except Exception as error:
            # The clouds' libraries for credentials have errors of their own.
            raise ProviderError(f"the call to the model failed ({type(error).__name__})") from None

    async def _client(self, provider: Provider) -> Any:
        if provider not in self._clients:
            # Imports take a second, so they run in a thread and hold up no mind.
            self._clients[provider] = asyncio.ensure_future(asyncio.to_thread(_connect, provider))
        try:
            return await asyncio.shield(self._clients[provider])
        except Exception as error:
            self._clients.pop(provider, None)
            reason = f"the provider lacks a key or a setting ({type(error).__name__})"
            raise ProviderError(reason) from None


async def _send(provider: Provider, client: Any, request: ModelRequest) -> ModelResponse:
    """Leaves out a schema or an effort that is refused.

    Which are refused depends on the model, and on limits that providers do not publish.
    """
    try:
        return await provider.asend(client, request)
    except (provider.sdk.BadRequestError, provider.sdk.UnprocessableEntityError) as error:
        if request.effort and _ABOUT_EFFORT.search(str(error)):
            without, request = "effort", replace(request, effort=None)
        elif request.schema and provider.structured_output:
            without, request = "schema", replace(request, schema=None)
        else:
            raise
    logger.warning("a model's provider refused a request", model=request.model, next_omits=without)
    return await _send(provider, client, request)


def _connect(provider: Provider) -> Any:
    client = provider.client(asynchronous=True, timeout=_TIMEOUT_S)
    # The SDK imports an endpoint when it is first named.
    provider.endpoint(client)
    return client
