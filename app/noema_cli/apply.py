"""Makes a running Noema match a set of definitions, and says what differed."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from noema_app.mind_files import Definitions
from noema_cli.output import override_warnings
from noema_core.api import models
from noema_core.base.errors import NoemaError, Refusal
from noema_core.base.printable import printable
from noema_core.base.values import Json
from noema_core.client import Client, errors
from noema_core.domain.authority.policy import Rule
from noema_core.domain.definition.mind_file import MindFile
from noema_core.domain.definition.templates import completed


def apply_definitions(
    client: Client, definitions: Definitions, *, dry_run: bool
) -> dict[str, list[str]]:
    changes = {}
    # First, so that no mind acts before the rules that bind it are in force.
    if wanted_rules := definitions.global_rules:
        current_rules = _global_rules(client)
        changes["global rules"] = list(_rule_changes(current_rules, wanted_rules.global_policies))
        if not dry_run:
            client.put_global_rules(_as_json(wanted_rules.global_policies))
    for name, wanted in definitions.minds.items():
        current, adopted, version = _current_definition(client, name)
        wanted = _with_template(client, name, wanted)
        if not dry_run and (current != wanted or not adopted):
            body = wanted.model_dump(mode="json", exclude_unset=True)
            made = client.put_mind(name, body, wait="settled", timeout=5)
            if current and made.version > version + 1:
                current = _replaced(client, name, wanted) or current
        changes[name] = [] if current else ["+ the mind"]
        changes[name] += _changes(current or MindFile().named(name), wanted)
        changes[name] += [] if adopted else ["+ it becomes live"]
    return changes


def _replaced(client: Client, name: str, applied: MindFile) -> MindFile | None:
    """What the file really replaced, when someone else changed the definition at the same time."""
    events = client.events(name, type="mind_configured", order="newest", page_size=5)
    latest = (MindFile.model_validate(each.payload["definition"]) for each in events)
    return next((before for after, before in pairwise(latest) if after == applied), None)


def check_definitions(client: Client, definitions: Definitions) -> list[str]:
    """Raises the first error that applying them would cause. Returns the warnings."""
    wanted = definitions.global_rules
    shared = _as_json(wanted.global_policies) if wanted else None
    named = list(definitions.minds)
    reviews = [client.check(None, global_policies=shared, other_than=named)] if wanted else []
    warnings = [fault for review in reviews for fault in review.unmatched]
    for name, file in definitions.minds.items():
        body = file.model_dump(mode="json", exclude_unset=True)
        try:
            reviews.append(review := client.check(name, body, global_policies=shared))
        except errors.Invalid as refusal:
            raise NoemaError(f"{name}: {refusal.detail}") from None
        warnings += (f"{name}: {fault}" for fault in review.unmatched)
    warnings += (line for review in reviews for line in override_warnings(review.overrides))
    return list(dict.fromkeys(warnings))


def backtests(client: Client, definitions: Definitions) -> list[models.Backtest]:
    """A back-test, or the reason that none could run, for each mind whose rules would change."""
    shared, found = None, {}
    wanted = definitions.global_rules
    if wanted and set(wanted.global_policies) != set(_global_rules(client)):
        shared = _as_json(wanted.global_policies)
        found = {each.mind: each for each in client.backtest_all(shared)}
    for name, file in definitions.minds.items():
        current, adopted, _ = _current_definition(client, name)
        own = _with_template(client, name, file).policies
        if current and (set(own) != set(current.policies) or not adopted):
            try:
                found[name] = client.backtest(name, policies=_as_json(own), global_policies=shared)
            except Refusal as refusal:
                found[name] = models.Backtest(mind=name, error=refusal.detail)
    return list(found.values())


def _as_json(rules: Sequence[Rule]) -> list[Json]:
    return [rule.model_dump(mode="json", exclude_defaults=True) for rule in rules]


def _global_rules(client: Client) -> list[Rule]:
    """Those in force that files made."""
    from_files = (each for each in client.rules(None) if each.origin == "file")
    return [Rule.model_validate(each.as_json(), extra="ignore") for each in from_files]


def _with_template(client: Client, name: str, file: MindFile) -> MindFile:
    if not file.template:
        return file
    return completed(file, MindFile.model_validate(client.template(file.template).as_json()), name)


def _current_definition(client: Client, name: str) -> tuple[MindFile | None, bool, int]:
    """The definition, False if it is a fork's or import's that is not live, and its version."""
    try:
        shown = client.mind(name)
    except errors.NotFound:
        return None, True, 0
    file = MindFile.model_validate(shown.as_json(), extra="ignore")
    return file, not shown.origin or shown.origin.adopted, shown.version


def _changes(current: MindFile, wanted: MindFile) -> Iterator[str]:
    lists = {"commitments", "responsibilities", "policies"}
    settings = (each.model_dump(mode="json", exclude=lists) for each in (current, wanted))
    yield from _field_changes("", *settings)
    before, after = ({each.name: each for each in file.standing} for file in (current, wanted))
    for name, entry in (before | after).items():
        what = f"{type(entry).__name__.lower()} {name}"
        if name not in before or name not in after:
            yield f"{'+' if name in after else '-'} {what}"
        else:
            entries = (each[name].model_dump(mode="json") for each in (before, after))
            yield from _field_changes(f"{what}: ", *entries)
    yield from _rule_changes(current.policies, wanted.policies)


def _field_changes(place: str, current: Any, wanted: Any) -> Iterator[str]:
    if isinstance(current, dict) and isinstance(wanted, dict):
        for name in current | wanted:
            yield from _field_changes(f"{place}{name}.", current.get(name), wanted.get(name))
    elif current != wanted:
        yield f"~ {place.removesuffix('.')}: {printable(current)} -> {printable(wanted)}"


def _rule_changes(current: Sequence[Rule], wanted: Sequence[Rule]) -> Iterator[str]:
    yield from (f"- {rule}" for rule in current if rule not in wanted)
    yield from (f"+ {rule}" for rule in wanted if rule not in current)
