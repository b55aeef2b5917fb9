"""Finds roles whose language model cognition cannot call."""

from collections.abc import Iterator
from itertools import islice

from noema_cli.doctor.results import CheckResult, warning
from noema_cli.doctor.subjects import MAX_MINDS
from noema_core.client import Client, errors

CHECK = "models"
ALL_CLEAR = "no role's provider is missing or failing"
_REMEDY = (
    "check the role's name, and the provider in cognition's settings; until then rules are used"
)


def examine(client: Client) -> Iterator[CheckResult]:
    for mind in islice(client.minds(), MAX_MINDS):
        try:
            problems = client.self_model(mind.mind).deliberation.get("problems", ())
        except errors.Quarantined:
            continue
        yield from (warning(CHECK, f"{mind.mind}: {each}", _REMEDY) for each in problems)
