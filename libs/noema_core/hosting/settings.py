"""Settings, from environment variables that start with NOEMA_."""

import os
from datetime import timedelta
from typing import Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from noema_core.errors import NoemaError, explain
from noema_core.names import DEFAULT_PARTITIONS
from noema_core.values import Duration


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NOEMA_", env_ignore_empty=True, frozen=True)


E = TypeVar("E", bound=Environment)


def from_environment(settings: type[E]) -> E:
    try:
        return settings()
    except ValidationError as error:
        named = [{**each, "loc": [f"NOEMA_{each['loc'][0]}".upper()]} for each in error.errors()]
        raise NoemaError(explain(named)) from None
    except SettingsError as error:
        raise NoemaError(f"{error}: it must be JSON") from None


class Settings(Environment):
    nats_url: SecretStr | None = None
    database_url: SecretStr | None = None
    partitions: int = Field(default=DEFAULT_PARTITIONS, ge=1, le=1024)
    feed_retention: Duration = Field(default=timedelta(days=7), ge=timedelta(minutes=2))
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    def nats_url_of(self, user: str) -> str:
        return _url("NATS_URL", user, self.nats_url)

    def database_url_of(self, user: str) -> str:
        return _url("DATABASE_URL", user, self.database_url)


def own_variable(user: str, setting: str) -> str:
    """The variable that gives one service its own value, where several share a process."""
    return f"NOEMA_{user.upper()}_{setting}"


def _url(setting: str, user: str, shared: SecretStr | None) -> str:
    own = os.environ.get(own_variable(user, setting))
    url = (own or (shared.get_secret_value() if shared else "")).strip()
    if not url:
        raise NoemaError(f"set NOEMA_{setting}, or use `noema up`, which starts its own servers")
    try:
        for host in urlsplit(url).netloc.rpartition("@")[2].split(","):
            # Reading the port checks it.
            _ = urlsplit(f"//{host}").port
    except ValueError:
        # The library's own message may quote part of the password.
        raise NoemaError(
            f"{own_variable(user, setting) if own else f'NOEMA_{setting}'} is not a valid URL; "
            "check its port, and percent-encode its password"
        ) from None
    return url
