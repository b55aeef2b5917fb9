"""The page of environment variables, from the settings classes."""

from collections.abc import Iterator
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from noema_core.base.values import format_duration
from noema_core.config.settings import Environment
from tools.reference.markdown import document, first_paragraph, literal, table

_ROOT = Path(__file__).parents[2]
_ALL = "All services"
_INTRODUCTION = """\
An install is configured by environment variables, which are read when a process starts. An empty
variable counts as unset. Durations have units: `90s`, `1h30m`, `7d`. Settings for one mind go in
its [mind file](mind-file.md)."""
# Variables that no settings class holds.
_OTHERS = {
    "`NOEMA_DATA`": "The data folder, as `--data`. On Linux, `~/.local/share/noema` by default.",
    "`NOEMA_URL`, `NOEMA_TOKEN`": "The install that the command line talks to, and its token.",
    "`NOEMA_SECRETS_FOLDER`": "Each file there sets the variable of its name, unless that is set.",
    "`NOEMA_<USER>_NATS_URL`, `NOEMA_<USER>_DATABASE_URL`": (
        "One service's own credentials, such as `NOEMA_POLICY_NATS_URL`."
    ),
    "`ANTHROPIC_API_KEY`, `ANTHROPIC_BASE_URL`": (
        "The server of the [language models](../guides/use-a-model.md) that name no provider."
    ),
    "`HF_HOME`": "Where the embedding model is cached.",
    "`OTEL_EXPORTER_OTLP_ENDPOINT`": "Turns [traces](telemetry.md#traces) on.",
    "`SSL_CERT_FILE`, `SSL_CERT_DIR`": "The authorities for [HTTPS](../guides/deploy.md#tls).",
}


def settings_classes() -> list[type[Environment]]:
    for top in ("app", "libs", "services"):
        for file in (_ROOT / top).rglob("*.py"):
            if "(Environment):" in file.read_text("utf-8"):
                import_module(".".join(file.relative_to(_ROOT / top).with_suffix("").parts))
    ours = (each for each in Environment.__subclasses__() if each.__module__.startswith("noema_"))
    return sorted(
        ours,
        key=lambda each: (
            _reader(each) != _ALL,
            _reader(each),
            -len(each.model_fields),
            each.__name__,
        ),
    )


def _reader(settings: type[Environment]) -> str:
    package = settings.__module__.partition(".")[0].removeprefix("noema_")
    return _ALL if package in ("app", "core") else package.capitalize()


def _row(name: str, field: FieldInfo) -> tuple[str, str, str]:
    default = field.default
    if isinstance(default, timedelta):
        default = format_duration(default)
    kinds = (field.annotation, *get_args(field.annotation))
    choices = [each for kind in kinds if get_origin(kind) is Literal for each in get_args(kind)]
    one_of = f" One of {', '.join(map(literal, choices))}." if choices else ""
    shown = "" if default == () else literal(default)
    return f"`NOEMA_{name.upper()}`", shown, f"{field.description}{one_of}"


def _sections() -> Iterator[str]:
    heading = None
    for settings in settings_classes():
        if _reader(settings) != heading:
            heading = _reader(settings)
            yield f"## {heading}"
        fields = settings.model_fields.items()
        public = (each for each in fields if not str(each[1].description).startswith("Private:"))
        yield first_paragraph(settings.__doc__)
        yield table(("Variable", "Default", "Meaning"), (_row(*each) for each in public))


def page() -> str:
    others = table(("Variable", "Meaning"), _OTHERS.items())
    return document("Settings", _INTRODUCTION, *_sections(), "## Other variables", others)
