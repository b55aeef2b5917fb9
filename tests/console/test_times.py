from contextvars import copy_context

import pytest

from noema_gateway.console.times import READERS_ZONE, ZONE_COOKIE, local, local_text, zone_named
from tests.console.browsing import text_of


def read_in(zone, filter, *arguments):
    context = copy_context()
    context.run(READERS_ZONE.set, zone_named(zone))
    return context.run(filter, *arguments)


@pytest.mark.parametrize(
    ("zone", "shown"),
    [
        ("Europe/Berlin", "2026-07-01 01:30:00 CEST"),
        ("America/Sao_Paulo", "2026-06-30 20:30:00 UTC-03"),
        ("Asia/Calcutta", "2026-07-01 05:00:00 IST"),
        (None, "2026-06-30 23:30:00 UTC"),
        ("Europe", "2026-06-30 23:30:00 UTC"),
    ],
)
def test_a_time_is_in_the_readers_zone_and_names_it(zone, shown):
    assert read_in(zone, local, "2026-06-30T23:30:00Z") == shown


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("since 2026-12-31 23:05 UTC.", "since 2027-01-01 00:05 CET."),
        # The clocks went forward at 01:00 UTC on the next day.
        ("at 23:50:07 UTC, then at 01:10 UTC", "at 00:50:07 CET, then at 03:10 CEST"),
        ("until Thu 2026-12-31 23:30 UTC", "until Fri 2027-01-01 00:30 CET"),
        ("“at 23:50 UTC”, `-s 23:50 UTC`, 23:50 UTC", "“at 23:50 UTC”, `-s 23:50 UTC`, 00:50 CET"),
        ("at 99:99 UTC", "at 99:99 UTC"),
    ],
)
def test_times_in_a_sentence_are_converted(said, shown):
    assert read_in("Europe/Berlin", local_text, said, "2026-03-29T01:30:00Z") == shown


def test_a_snapshots_time_and_a_holds_end_are_in_the_readers_zone(visitor, mind):
    mind.settle("/snapshots", {"label": "before"})
    mind.settle("/messages", {"text": "Don't restart shop today"})
    reader = visitor("viewer")
    reader.cookies.set(ZONE_COOKIE, "Asia/Tokyo")

    for page in ("compare", "chat"):
        shown = text_of(reader.page(f"/minds/{mind.name}/{page}"))
        assert "JST" in shown
        assert "UTC" not in shown
