"""Keeps out of the log the resends of alerts that would change nothing."""

from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import suppress

from cachetools import LRUCache

from noema_core.base.errors import Refusal, Unavailable
from noema_core.events.perception import ObservationReceived
from noema_core.hosting.queries import Resend, Resends
from noema_core.log.commit import in_commits

# An alert that has been forgotten has one resend logged.
_MAX_REMEMBERED = 100_000
_REPORTS_PER_QUERY = 200
_NEWS = Resend()

# It must answer as of the log's head, so that a resolve taken by another replica counts.
Ask = Callable[[Resends, str], Awaitable[list[Resend]]]


class ResendFilter:
    """Asks perception about alerts that look like resends. In any doubt, an alert is logged."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        # Hashes of recent reports, so that a new alert waits for no query.
        self._seen = LRUCache[int, None](_MAX_REMEMBERED)

    async def sift(
        self, mind: str, reports: Sequence[ObservationReceived], *, log_all: bool = False
    ) -> list[Resend]:
        """Returns an answer for each report, in order."""
        alerts = [each.alert for each in reports if each.alert]
        labels = [frozenset(each.labels.items()) for each in alerts]
        counts = Counter(labels)
        places = [
            place
            for place, alert in enumerate(alerts)
            # A Watchdog that is logged must carry the time of the one before.
            if alert.name == "Watchdog"
            or (
                not log_all and self._was_seen((mind, labels[place], alert.status, alert.starts_at))
            )
            # Of two reports on one alert, the first may give the second another meaning.
            if counts[labels[place]] == 1
        ]
        answers = dict[int, Resend]()
        with suppress(Unavailable, Refusal):
            for part in in_commits(places, lambda at: reports[at].json_size(), _REPORTS_PER_QUERY):
                found = await self._ask(
                    Resends(reports=[reports[at] for at in part], log_all=log_all), mind
                )
                answers.update(zip(part, found, strict=True))
        return [answers.get(place, _NEWS) for place in range(len(alerts))]

    def _was_seen(self, report: Hashable) -> bool:
        key = hash(report)
        seen, self._seen[key] = key in self._seen, None
        return seen


def to_log(
    reports: Sequence[ObservationReceived], answers: Sequence[Resend]
) -> list[ObservationReceived]:
    return [
        report.but(previous_at=answer.previous_at) if answer.previous_at else report
        for report, answer in zip(reports, answers, strict=True)
        if answer.repeats is None
    ]
