"""The layout of `--help`: commands in sections, and examples for each."""

from typing import Any

from typer.core import TyperGroup

_SECTIONS = {
    "Getting started": "demo up apply preview alert console",
    "On call": "inbox approvals approve deny incidents acknowledge note hand-over close "
    "silence sources report postmortem pause resume",
    "Finding the cause": "outages outage diagnose patterns",
    "Talking and looking": "say minds beliefs memory map tail search why",
    "Authority": "capabilities permissions rule commitment proposals proposal invoke grant "
    "executions settle token connection",
    "History": "snapshot archive fork compare replay experiment eval export import redact",
}
# The section of every command that is not named above.
_OPERATIONS = "Operations"


class SectionedGroup(TyperGroup):
    """A command group that lists its commands under headings."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        left, width = dict(self.commands), max(map(len, self.commands))
        sections = {
            title: {name: left.pop(name) for name in names.split() if name in left}
            for title, names in _SECTIONS.items()
        }
        for title, commands in (sections | {_OPERATIONS: left}).items():
            with formatter.section(title):
                formatter.write_dl(
                    [
                        (name.ljust(width), command.get_short_help_str(limit=200))
                        for name, command in commands.items()
                    ]
                )
