import os
from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, HttpUrl, SecretStr, field_validator, model_validator

from noesis.providers import chat_api, messages_api
from noesis.providers.calls import ModelRequest, ModelResponse

_CLIENTS = {"anthropic": "Anthropic", "bedrock": "AnthropicBedrock", "vertex": "AnthropicVertex"}
_NEEDED = {"openai-compatible": ["url"], "azure": ["url", "key"], "vertex": ["region"]}
_OWN_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
# Bedrock refuses the SDK's own version for Claude 4.6 and earlier.
_BEDROCK_VERSION = {"anthropic_version": "bedrock-2023-05-31"}


class Provider(BaseModel):
    """A server of language models: its API, its address and its key."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    api: Literal["anthropic", "bedrock", "vertex", "openai", "azure", "openai-compatible"]
    url: HttpUrl | None = None
    key: SecretStr | None = None
    region: str | None = None
    project: str | None = None
    # If false, an answer's format is asked for in words only.
    structured_output: bool = True

    @field_validator("key", mode="before")
    @classmethod
    def _without_spaces(cls, key: Any) -> Any:
        return key.strip() or None if isinstance(key, str) else key

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for name in _NEEDED.get(self.api, ()):
            if getattr(self, name) is None:
                raise ValueError(f"the api {self.api} needs `{name}`")
        if self.url and (self.url.username or self.url.password):
            raise ValueError("give the password as `key`, and not in `url`")
        if self.url and self.url.query:
            raise ValueError("`url` is the server's base address, with no `?` in it")
        return self

    @property
    def follows_environment(self) -> bool:
        """Whether the SDK's variables give its address and its headers."""
        return self.api in _OWN_URLS and not (self.url or self.key)

    @property
    def sdk(self) -> ModuleType:
        return import_module("anthropic" if self.api in _CLIENTS else "openai")

    def client(self, *, asynchronous: bool = False, **options: Any) -> Any:
        """A new client of the SDK, for the caller to close. `options` are the SDK's own."""
        url = str(self.url) if self.url else None
        key = self.key.get_secret_value() if self.key else None
        if self.api == "azure":
            url = f"{str(url).rstrip('/').removesuffix('/openai/v1')}/openai/v1"
        if self.api == "bedrock":
            options |= {"api_key": key, "aws_region": self.region}
        elif self.api == "vertex":
            options |= {"access_token": key, "region": self.region}
            options |= {"project_id": self.project} if self.project else {}
        else:
            # Given no key, the SDK would send the one in the environment to this other server.
            options["api_key"] = key or ("none" if url else None)
        if not self.follows_environment:
            # The address and headers in the environment are another server's.
            url = url or _OWN_URLS.get(self.api)
            options["default_headers"] = self._undoing_custom_headers(key) | options.get(
                "default_headers", {}
            )
        kind = getattr(self.sdk, "Async" * asynchronous + _CLIENTS.get(self.api, "OpenAI"))
        return kind(**options, **({"base_url": url} if url else {}))

    def send(self, client: Any, request: ModelRequest) -> ModelResponse:
        """The SDK's errors reach the caller."""
        return self._read(self._create(client, request))

    async def asend(self, client: Any, request: ModelRequest) -> ModelResponse:
        return self._read(await self._create(client, request))

    def endpoint(self, client: Any) -> Any:
        return client.messages if self.api in _CLIENTS else client.chat.completions

    def _undoing_custom_headers(self, key: str | None) -> dict[str, Any]:
        """The SDK adds those of its variable to every client, even in place of the key."""
        lines = os.environ.get(f"{self.sdk.__name__.upper()}_CUSTOM_HEADERS", "").split("\n")
        own = {"authorization": f"Bearer {key}", "x-api-key": key} if key else {}
        names = (line.partition(":")[0].strip() for line in lines if ":" in line)
        return {name: own.get(name.lower(), self.sdk.omit) for name in names}

    def _create(self, client: Any, request: ModelRequest) -> Any:
        if not self.structured_output:
            request = replace(request, schema=None)
        if self.api in _CLIENTS:
            body = messages_api.body_of(request)
        else:
            body = chat_api.body_of(request, hosted=self.api != "openai-compatible")
        if self.api == "bedrock":
            body["extra_body"] = _BEDROCK_VERSION
        return self.endpoint(client).create(**body)

    def _read(self, answer: Any) -> ModelResponse:
        read = messages_api.response_of if self.api in _CLIENTS else chat_api.response_of
        return read(answer)


class DefaultProvider(Provider):
    """Anthropic, or the server at ANTHROPIC_BASE_URL, for a caller who names no provider."""

    api: Literal["anthropic"] = "anthropic"

    @property
    def follows_environment(self) -> bool:
        return True
