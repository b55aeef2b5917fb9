from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from noema_core.base.clock import Reading
from noema_core.base.masking.structures import masked_labels
from noema_core.base.masking.text import masked
from noema_core.base.values import Json
from noema_core.events.perception import Alert
from noema_gateway.ingest.formats.fields import parse_time
from noema_gateway.ingest.reconciliation.api import AlertListing, labels_key
from noema_gateway.ingest.reconciliation.matching import AlertSender, SenderMatches, lists_episode

_MISSES_TO_RESOLVE = 3


class MindOptions(NamedTuple):
    """What the comparison needs to know about a mind."""

    stale_after: timedelta
    # A fork or an import, which holds alerts that were sent to another mind.
    inherits: bool


class Misses(NamedTuple):
    """How many polls in a row have not listed an alert."""

    # When the alert was last reported. A newer report restarts the count.
    heard_at: str
    polls: int = 0
    first_at: datetime | None = None


@dataclass(eq=False)
class PollComparison:
    """Works out what one successful poll changes about the minds' firing alerts."""

    _listing: AlertListing
    _time: Reading
    _may_resolve: bool
    _matches: SenderMatches
    _stored: tuple[set[str], set[str]]
    _earlier: dict[str, Misses]

    def __post_init__(self) -> None:
        self._matched_senders, self._matched_alerts = self._stored
        # For the next poll, by the alert's key.
        self.misses: dict[str, Misses] = {}
        self.newly_matched: set[str] = set()
        # Stored alert keys for which no firing series has been seen so far.
        self.unclaimed = set(self._matched_alerts)

    def update_for(self, series: Json, options: MindOptions) -> Alert | None:
        """Returns the alert to append for a row of perception's `series` view, if any."""
        known = Alert(
            # An earlier release stored these unmasked.
            labels=masked_labels(series["labels"]),
            status="firing",
            starts_at=parse_time(series["starts_at"]),
            receiver=masked(series["receiver"], distinct=True),
            sender_url=masked(series["sender_url"], distinct=True),
        )
        sender = AlertSender.of(series["mind"], series["sender_id"], known)
        key = labels_key(known.labels)
        own_key = self._matches.key(sender, key)
        self.unclaimed.discard(own_key)
        if self._was_matched_unmasked(series, own_key):
            self.newly_matched.add(own_key)
        if not self._is_matched(sender, key, own_key, known, options):
            return None
        if (listed := self._listing.alerts.get(key)) is None:
            return self._count_miss(own_key, series["heard_at"], known)
        self.misses[own_key] = Misses(series["heard_at"])
        if sender.receiver not in listed.receivers:
            # It still fires, and is routed elsewhere now.
            return None
        age = self._time.now - datetime.fromisoformat(series["heard_at"])
        is_old = age > options.stale_after / 2
        return listed.alert() if is_old or listed.silenced != series["silenced"] else None

    def _was_matched_unmasked(self, series: Json, own_key: str) -> bool:
        """An earlier release derived its match keys from unmasked labels and URLs."""
        stored = Alert(
            labels=series["labels"],
            status="firing",
            receiver=series["receiver"],
            sender_url=series["sender_url"],
        )
        sender = AlertSender.of(series["mind"], series["sender_id"], stored)
        key = self._matches.key(sender, labels_key(stored.labels))
        return key != own_key and (
            key in self._matched_alerts or self._matches.key(sender) in self._matched_senders
        )

    def _is_matched(
        self, sender: AlertSender, key: str, own_key: str, known: Alert, options: MindOptions
    ) -> bool:
        if own_key in self._matched_alerts or self._matches.key(sender) in self._matched_senders:
            return True
        if own_key in self.newly_matched:
            return True
        if options.inherits:
            return False
        if self._matches.matches_by_url(sender, self._listing):
            return True
        # Two senders may share a series, so this matches the one alert and not its sender.
        if is_listed := lists_episode(self._listing, sender, key, known.starts_at):
            self.newly_matched.add(own_key)
        return is_listed

    def _count_miss(self, own_key: str, heard_at: str, known: Alert) -> Alert | None:
        earlier = self._earlier.get(own_key)
        if earlier is None or earlier.heard_at != heard_at:
            # Its webhook may have come after the list was read, so this poll does not count.
            self.misses[own_key] = Misses(heard_at)
            return None
        misses = Misses(heard_at, earlier.polls + 1, earlier.first_at or self._time.wall)
        self.misses[own_key] = misses
        if misses.polls < _MISSES_TO_RESOLVE or not self._may_resolve:
            return None
        # These times stop perception from resolving an episode that has begun since.
        return known.but(status="resolved", ends_at=misses.first_at)
