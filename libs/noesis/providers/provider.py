from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, HttpUrl, SecretStr, field_validator, model_validator

from noesis.providers import chat_api, messages_api
from noesis.providers.calls import ModelRequest, ModelResponse

_CLIENTS = {"anthropic": "Anthropic", "bedrock": "AnthropicBedrock", "vertex": "AnthropicVertex"}
_NEEDED = {"openai-compatible": ["url"], "azure": ["url", "key"], "vertex": ["region"]}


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
        return self

    @property
    def sdk(self) -> ModuleType:
        return import_module("anthropic" if self.api in _CLIENTS else "openai")

    def client(self, *, asynchronous: bool = False, **options: Any) -> Any:
        """A new client of the SDK, for the caller to close. `options` are the SDK's own."""
        url, key = self.url and str(self.url), self.key and self.key.get_secret_value()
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
        kind = getattr(self.sdk, "Async" * asynchronous + _CLIENTS.get(self.api, "OpenAI"))
        return kind(**options, **({"base_url": url} if url else {}))

    def send(self, client: Any, request: ModelRequest) -> ModelResponse:
        """The SDK's errors reach the caller."""
        return self._read(self._create(client, request))

    async def asend(self, client: Any, request: ModelRequest) -> ModelResponse:
        return self._read(await self._create(client, request))

    def endpoint(self, client: Any) -> Any:
        return client.messages if self.api in _CLIENTS else client.chat.completions

    def _create(self, client: Any, request: ModelRequest) -> Any:
        if not self.structured_output:
            request = replace(request, schema=None)
        if self.api in _CLIENTS:
            body = messages_api.body_of(request)
        else:
            body = chat_api.body_of(request, hosted=self.api != "openai-compatible")
        return self.endpoint(client).create(**body)

    def _read(self, answer: Any) -> ModelResponse:
        read = messages_api.response_of if self.api in _CLIENTS else chat_api.response_of
        return read(answer)
