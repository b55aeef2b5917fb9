"""Reads settings from the environment."""

import os
import re
from datetime import timedelta
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from noema_core.base.errors import NoemaError, explain
from noema_core.base.names import DEFAULT_PARTITIONS
from noema_core.base.values import Duration


def _checked_url(url: SecretStr) -> SecretStr:
    text = url.get_secret_value().strip()
    try:
        parts = urlsplit(text)
        fit = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        fit = False
    if not fit:
        raise ValueError("must be an http or https URL, with any password percent-encoded")
    return SecretStr(text)


SecretUrl = Annotated[SecretStr, AfterValidator(_checked_url)]


class Environment(BaseSettings):
    """The base of all settings, which come from variables that start with NOEMA_."""

    model_config = SettingsConfigDict(
        env_prefix="NOEMA_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )


E = TypeVar("E", bound=Environment)


def from_environment(settings: type[E]) -> E:
    try:
        return settings()
    except ValidationError as error:
        named = [{**each, "loc": _place(*each["loc"])} for each in error.errors()]
        raise NoemaError(explain(named)) from None
    except SettingsError as error:
        field = next(name for name in settings.model_fields if f'"{name}"' in str(error))
        raise NoemaError(f"NOEMA_{field.upper()}: it must be JSON") from None


def _place(field: str | int, *inside: str | int) -> list[str | int]:
    """Where a fault is. A part that is no short name may be a misplaced secret."""
    named = takewhile(lambda part: re.fullmatch(r"[\w.-]{1,20}", str(part)), inside)
    return [f"NOEMA_{field}".upper(), *named]


def load_secret_files() -> None:
    """Each file in NOEMA_SECRETS_FOLDER sets the variable of its name, unless that is set."""
    # Unset, so that a child process cannot read the secrets that it was not given.
    if not (folder := os.environ.pop("NOEMA_SECRETS_FOLDER", None)):
        return
    try:
        for path in Path(folder).iterdir():
            if re.fullmatch("[A-Z][A-Z0-9_]*", path.name) and not os.environ.get(path.name):
                os.environ[path.name] = path.read_text("utf-8-sig").strip()
    except OSError as error:
        raise NoemaError(f"NOEMA_SECRETS_FOLDER cannot be read: {error}") from None
    except ValueError:
        raise NoemaError(f"{path} must be text in UTF-8") from None


class Settings(Environment):
    """The settings that every service reads."""

    nats_url: SecretStr | None = None
    """An external NATS server or cluster. Set both this and `NOEMA_DATABASE_URL`, or neither."""
    database_url: SecretStr | None = None
    """An external PostgreSQL. Without it, `noema up` starts its own servers."""
    partitions: int = Field(default=DEFAULT_PARTITIONS, ge=1, le=1024)
    """How many parts the minds are divided into. Fixed when the log is created."""
    stream_replicas: int | None = Field(default=None, ge=1, le=5)
    """Copies of each stream in a NATS cluster, set by `noema migrate`. Unset: 1, or unchanged."""
    feed_retention: Duration = Field(default=timedelta(days=7), ge=timedelta(minutes=2))
    """How long the feed keeps an event."""
    single_process: bool = False
    """Has `noema up` run all services in one process, not two. It is slower, and saves 80 MB."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """Logs go to standard error, as JSON lines unless that is a terminal."""

    def nats_url_of(self, user: str) -> str:
        return _url("NATS_URL", user, self.nats_url)

    def database_url_of(self, user: str) -> str:
        return _url("DATABASE_URL", user, self.database_url)


def own_variable(user: str, setting: str) -> str:
    """The variable that gives one service its own value, where several share a process."""
    return f"NOEMA_{user.upper()}_{setting}"


def servers_in(url: str) -> list[str]:
    """Splits a cluster's address: several URLs, or one URL with several hosts, with commas."""
    servers = []
    for each in re.split(r",\s*(?=\w+://)", url):
        parts = urlsplit(each if "://" in each else f"nats://{each}")
        login, at, hosts = parts.netloc.rpartition("@")
        servers += [parts._replace(netloc=login + at + host).geturl() for host in hosts.split(",")]
    return servers


def _url(setting: str, user: str, shared: SecretStr | None) -> str:
    own = os.environ.get(own_variable(user, setting))
    url = (own or (shared.get_secret_value() if shared else "")).strip()
    if not url:
        raise NoemaError(f"set NOEMA_{setting}, or use `noema up`, which starts its own servers")
    try:
        for server in servers_in(url):
            # Reading the port checks it.
            _ = urlsplit(server).port
    except ValueError:
        # The library's own message may quote part of the password.
        raise NoemaError(
            f"{own_variable(user, setting) if own else f'NOEMA_{setting}'} is not a valid URL; "
            "check its port, and percent-encode its password"
        ) from None
    return url
