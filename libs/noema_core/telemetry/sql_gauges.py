"""Gauges that are read from a service's database, so no restart or hand-over can skew them.

Every replica of the service reports the same figure, for all minds.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from noema_core.base.names import FOLDING_SERVICES
from noema_core.domain.alerts.severity import INFO, spellings_of
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.postgres.selecting import KEY_HASH


@dataclass(frozen=True)
class SqlGauge:
    """A query, and the gauges that its columns give."""

    services: tuple[str, ...]
    query: str
    # What each column means. Its gauge is named for it.
    columns: Mapping[str, str]
    # The columns whose values label the gauges.
    labels: tuple[str, ...] = ()


def _live(kind: str) -> str:
    """SQL can read only those fields of `body` that `PLAIN_FIELDS` names."""
    # Naming the minds lets the index of live records serve it.
    return f"""(
        SELECT mind, seq, at, body FROM records
        WHERE mind = ANY(ARRAY(SELECT mind FROM minds)) AND kind = '{kind}' AND live
    ) AS live"""


# As in lists across minds, leaves out an unadopted fork's records and any that a fork inherited.
_OWN = f"""NOT EXISTS (
    SELECT FROM records profile, json_to_record(profile.body) AS (origin json)
    WHERE profile.mind = live.mind AND profile.kind = 'profile' AND (
        origin ->> 'adopted' = 'false'
        OR live.seq / {EVENTS_PER_COMMIT} < (origin ->> 'position')::bigint
    )
)"""
_UNACKNOWLEDGED = "body ->> 'status' = 'escalated' AND body ->> 'acknowledged_at' IS NULL"
_INFO = f"lower(body ->> 'severity') = ANY('{{{','.join(spellings_of(INFO))}}}')"
# The outages that opened in each window. A row's key is its day, so an index finds them.
_DAY = "to_char(($1::timestamptz AT TIME ZONE 'UTC')::date - ago, 'YYYY-MM-DD')"
_RECENT_OUTAGES = f"""
    WITH recent AS MATERIALIZED (
        SELECT at, stats.* FROM (
            SELECT mind, seq, at, body FROM packed_records
            WHERE {KEY_HASH.format(mind="mind", kind="kind", key="key")} = ANY(ARRAY(
                SELECT {KEY_HASH.format(mind="m.mind", kind="'outage_stats'", key=_DAY)}
                FROM minds m, generate_series(0, 30) AS ago
            )) AND kind = 'outage_stats'
        ) AS live, json_to_record(body) AS stats (
            status text, escalated_at text, fixed_unattended bool, alerts json,
            seconds_to_acknowledge float, seconds_to_recover float
        )
        WHERE status <> 'continued' AND {_OWN}
    ), outages AS (
        SELECT days || 'd' AS "window", recent.* FROM unnest(ARRAY[1, 7, 30]) AS days
        LEFT JOIN recent ON at > $1::timestamptz - days * interval '24h'
    )"""

TALLIES = (
    SqlGauge(
        FOLDING_SERVICES,
        "SELECT count(fault) AS minds_quarantined FROM minds",
        {"minds_quarantined": "Minds that the service has stopped deciding for."},
    ),
    SqlGauge(
        ("policy",),
        f"""SELECT count(*) AS minds, count(*) FILTER (WHERE paused OR paused_with_all)
            AS minds_paused
        FROM {_live("profile")}, json_to_record(body) AS (paused bool, paused_with_all bool)""",
        {"minds": "Minds that exist.", "minds_paused": "Minds that are paused."},
    ),
    SqlGauge(
        ("policy",),
        f"""SELECT count(*) AS approvals_pending,
            coalesce(extract(epoch FROM $1::timestamptz - min(at)), 0)
                AS approval_oldest_age_seconds
        FROM {_live("approval")}""",
        {
            "approvals_pending": "Approvals that await a decision.",
            "approval_oldest_age_seconds": "How long the oldest of them has waited.",
        },
    ),
    SqlGauge(
        ("executor",),
        f"""SELECT count(*) FILTER (WHERE body ->> 'status' = 'started') AS executions_running,
            count(*) FILTER (
                WHERE body ->> 'status' = 'outcome_unknown' AND body ->> 'settled_by' IS NULL
            ) AS outcomes_unknown
        FROM {_live("execution")}""",
        {
            "executions_running": "Writes that have started and not ended.",
            "outcomes_unknown": "Writes whose outcome nobody has settled.",
        },
    ),
    SqlGauge(
        ("volition",),
        f"""SELECT count(*) AS incidents_open,
            count(*) FILTER (WHERE {_UNACKNOWLEDGED}) AS incidents_unacknowledged,
            count(*) FILTER (WHERE {_UNACKNOWLEDGED} AND NOT {_INFO}) AS incidents_paging
        FROM {_live("incident")} WHERE {_OWN}""",
        {
            "incidents_open": "Incidents that are open or escalated.",
            "incidents_unacknowledged": "Escalated incidents that nobody has acknowledged.",
            "incidents_paging": "Those of them whose severity is above info.",
        },
    ),
    SqlGauge(
        ("volition",),
        f"""{_RECENT_OUTAGES}
        SELECT "window", count(status) AS outages, count(escalated_at) AS outages_escalated,
            count(seconds_to_acknowledge) AS outages_acknowledged,
            count(*) FILTER (WHERE status <> 'open') AS outages_over,
            count(*) FILTER (WHERE fixed_unattended) AS outages_fixed_unattended,
            avg(seconds_to_acknowledge) AS time_to_acknowledge_mean_seconds,
            percentile_disc(0.9) WITHIN GROUP (ORDER BY seconds_to_acknowledge)
                AS time_to_acknowledge_p90_seconds,
            avg(seconds_to_recover) AS time_to_recover_mean_seconds,
            percentile_disc(0.9) WITHIN GROUP (ORDER BY seconds_to_recover)
                AS time_to_recover_p90_seconds
        FROM outages GROUP BY 1""",
        {
            "outages": "Outages that opened within the window.",
            "outages_escalated": "Those of them that needed a person.",
            "outages_acknowledged": "Those that needed a person, and that one answered.",
            "outages_over": "Those of them that are over.",
            "outages_fixed_unattended": "Those that recovered after a write, with nobody involved.",
            "time_to_acknowledge_mean_seconds": "From needing a person to the first answer.",
            "time_to_acknowledge_p90_seconds": "The 90th percentile of the time to acknowledge.",
            "time_to_recover_mean_seconds": "From the first alert's start to the last one's end.",
            "time_to_recover_p90_seconds": "The 90th percentile of the time to recover.",
        },
        labels=("window",),
    ),
    SqlGauge(
        ("volition",),
        f"""{_RECENT_OUTAGES}
        SELECT * FROM (
            SELECT "window", key AS alert, sum(value::int) AS alert_firings, row_number() OVER (
                PARTITION BY "window" ORDER BY sum(value::int) DESC, key
            ) AS place
            FROM outages, json_each_text(alerts) GROUP BY 1, 2
        ) AS ranked WHERE place <= 10""",
        {"alert_firings": "How often each of the ten noisiest alerts began to fire."},
        labels=("window", "alert"),
    ),
    SqlGauge(
        ("cognition",),
        f"""SELECT count(*) AS model_breakers_open FROM {_live("breaker")}
        WHERE (body ->> 'open_until')::timestamptz > $1""",
        {"model_breakers_open": "Providers that minds do not call for now, counted for each mind."},
    ),
    SqlGauge(
        ("cognition",),
        f"""SELECT round((place - 1) / 10.0, 1)::text AS band,
            sum(count) AS predictions_decided, sum(confirmed) AS predictions_confirmed,
            sum(confidence_sum) AS predictions_confidence,
            sum(squared_error_sum) AS predictions_squared_error
        FROM {_live("calibration")}, ROWS FROM (
            json_to_recordset(body -> 'bands')
            AS (count int, confirmed int, confidence_sum float, squared_error_sum float)
        ) WITH ORDINALITY AS bands (count, confirmed, confidence_sum, squared_error_sum, place)
        GROUP BY place ORDER BY place""",
        {
            "predictions_decided": "Predictions confirmed or refuted, by tenth of confidence.",
            "predictions_confirmed": "Those of them that came true.",
            "predictions_confidence": "The sum of their confidence.",
            "predictions_squared_error": "The sum of their squared errors.",
        },
        labels=("band",),
    ),
)

BY_MIND = (
    SqlGauge(
        FOLDING_SERVICES,
        "SELECT mind, 1 AS mind_quarantined FROM minds WHERE fault IS NOT NULL",
        {"mind_quarantined": "1 for each mind that the service has stopped deciding for."},
        labels=("mind",),
    ),
    SqlGauge(
        ("policy",),
        f"SELECT mind, count(*) AS mind_approvals_pending FROM {_live('approval')} GROUP BY mind",
        {"mind_approvals_pending": "Approvals that await a decision, by mind."},
        labels=("mind",),
    ),
)
