"""Evidence from Prometheus: the shipped queries, the mind's own, and the alerts' expressions."""

import asyncio
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from noema_core.base.grouping import grouped
from noema_core.domain.alerts.subjects import host_in
from noema_core.domain.authority.capabilities import Cluster
from noema_core.domain.definition.configuration import MetricQuery
from noema_core.events.investigations import SuspectAlert
from noema_diagnosis.evidence import Series
from noema_diagnosis.metrics.names import UNKNOWN, read_name
from noema_executor.capabilities.prometheus import Answer, Prometheus
from noema_executor.capabilities.tool import ToolError
from noema_executor.evidence import promql
from noema_executor.evidence.queries import SHIPPED, Query, Term
from noema_executor.evidence.reading import Gathered, Inquiry
from noema_executor.evidence.scope import FAILED, SUBJECT, Period, Scope

QueriesOf = Callable[[str], Sequence[MetricQuery]]
# By time.
_Points = dict[int, float]
# By subject and caller.
_Table = dict[tuple[str, str], _Points]

MAX_SERIES = 1000
_MAX_BYTES = 32 * 1024 * 1024
_MAX_EXPRESSIONS = _MAX_SERIES_PER_EXPRESSION = 5
_PROBE_S = 30
_NODE_NAMES = "node_uname_info"
_KNOWN = {_NODE_NAMES, *(metric for query in SHIPPED for metric in query.metrics)}
_SELECTOR = re.compile(r"([A-Za-z_:][\w:]*)\s*(?:\{[^{}]*\})?")
_WHAT = "Some metrics"


class MetricsReader:
    """Reads traffic, errors, latency and saturation, from before the alert until now."""

    def __init__(
        self, prometheus: Prometheus, cluster: Cluster | None, queries_of: QueriesOf
    ) -> None:
        self._prometheus, self._cluster, self._queries_of = prometheus, cluster, queries_of

    async def __call__(self, inquiry: Inquiry, found: Gathered) -> None:
        period = Period.around(inquiry.at, inquiry.now, await self._scrape_interval_s(inquiry.now))
        selector = f'{{__name__=~"{"|".join(sorted(_KNOWN))}"}}'
        present = set(
            (await self._prometheus.metric_names(selector, period.start, period.end)).data or ()
        )
        batches = grouped(inquiry.suspects, lambda e: (e.cluster, e.namespace, e.environment))
        run = _Run(self._prometheus, period, found)
        # One batch after another, so that a slow source costs the farthest suspects.
        for (cluster, namespace, environment), suspects in batches.items():
            names = {each.name.lower(): each.name for each in suspects}
            matchers = (
                *self._cluster_matchers(cluster),
                *promql.unless_other_environment(environment),
            )
            scope = Scope(names, namespace, matchers, period)
            if _NODE_NAMES in present and any(each.kind == "node" for each in suspects):
                scope = await run.with_node_addresses(scope)
            alerts = (each for each in inquiry.alerts if each.subject.lower() in names)
            await asyncio.gather(
                *(run.read_alert(each, scope) for each in alerts),
                *(run.read_own(each, scope) for each in self._queries_of(inquiry.mind)),
                run.read_shipped([each for each in SHIPPED if each.is_among(present)], scope),
            )
        seen = {each.subject for each in found.series}
        if not run.failed and (unseen := [e.name for e in inquiry.suspects if e.name not in seen]):
            found.miss("The metrics", "Prometheus has no series that the queries know", *unseen)

    async def _scrape_interval_s(self, now: float) -> float:
        typical = f"quantile(0.5, count_over_time(up[{_PROBE_S}s]))"
        result = (await self._prometheus.instant(typical, now)).result
        return _PROBE_S / float(result[0]["value"][1]) if result else _PROBE_S

    def _cluster_matchers(self, cluster: str) -> tuple[str, ...]:
        own = self._cluster
        if own and own.is_other_than(cluster) and (own.named or cluster.lower() in own.others):
            # A series with no such label is of the executor's own cluster.
            return (f"cluster={promql.literal(cluster)}",)
        return tuple(promql.unless_other("cluster", cluster))


class _Run:
    """One inquiry's requests, within its limits on series and bytes."""

    def __init__(self, prometheus: Prometheus, period: Period, found: Gathered) -> None:
        self._prometheus, self._period, self._found = prometheus, period, found
        self._bytes = 0
        self._expressions: set[tuple[str, str]] = set()
        self._shipped: dict[tuple[str, str, str], tuple[int, float]] = {}
        self.failed = False

    async def with_node_addresses(self, scope: Scope) -> Scope:
        """node-exporter's series often name only the node's address."""
        named = f"nodename=~{promql.literal(promql.any_of(scope.names))}"
        selector = f"{_NODE_NAMES}{{{','.join((named, *scope.cluster_matchers))}}}"
        names = dict(scope.names)
        with self._found.reading(_WHAT):
            # A lost node has no present sample.
            lately = f"last_over_time({selector}[1h])"
            for each in (await self._prometheus.instant(lately, self._period.end)).result:
                labels = each["metric"]
                names.setdefault(
                    host_in(labels["instance"]).lower(), names[labels["nodename"].lower()]
                )
        return replace(scope, names=names)

    async def read_shipped(self, queries: Sequence[Query], scope: Scope) -> None:
        terms = dict.fromkeys(term for each in queries for term in (each.term, each.over) if term)
        async with asyncio.TaskGroup() as group:
            tasks = {term: group.create_task(self._read_term(term, scope)) for term in terms}
            for query in queries:
                group.create_task(self._combine(query, tasks))

    async def read_own(self, query: MetricQuery, scope: Scope) -> None:
        for each in await self._range(scope.fill(query.query), f"The metric {query.name}") or ():
            if subject := scope.names.get(each.labels.get(query.subject_label, "").lower()):
                self._add(subject, query.name, "", each.points)

    async def read_alert(self, alert: SuspectAlert, scope: Scope) -> None:
        expression, comparison = promql.without_threshold(promql.expression_in(alert.source_url))
        asked = alert.subject, expression
        if (
            not expression
            or asked in self._expressions
            or len(self._expressions) >= _MAX_EXPRESSIONS
        ):
            return
        self._expressions.add(asked)
        found = await self._range(expression, f"The expression of {alert.name}") or ()
        # The expression may cover other subjects too, on which policy has not ruled.
        own = [each for each in found if _is_of(alert, each.labels)]
        name = _name_of(alert, expression, comparison)
        for each in own[:_MAX_SERIES_PER_EXPRESSION]:
            self._add(scope.names[alert.subject.lower()], name, "", each.points)

    async def _read_term(self, term: Term, scope: Scope) -> tuple[_Table, _Table] | None:
        """All of it, and its failures alone."""
        found = await self._range(scope.expression(term), _WHAT)
        if found is None:
            return None
        whole: _Table = {}
        failures: _Table = {}
        for each in found:
            if subject := scope.names.get(each.labels.get(SUBJECT, "").lower()):
                key = subject, each.labels.get(term.caller, "")
                for table in (whole, failures) if FAILED in each.labels else (whole,):
                    points = table.setdefault(key, {})
                    for time, value in each.points.items():
                        is_added = term.aggregation == "sum"
                        points[time] = value + points.get(time, 0) * is_added
        return whole, failures

    async def _combine(
        self, query: Query, tasks: dict[Term, asyncio.Task[tuple[_Table, _Table] | None]]
    ) -> None:
        above = await tasks[query.term]
        below = await tasks[query.over] if query.over else above
        if above is None or below is None:
            return
        table = above[query.only_failures]
        if query.over:
            # A counter of failures has no series until the first one.
            table = {
                key: {
                    t: table.get(key, {}).get(t, 0) / total for t, total in totals.items() if total
                }
                for key, totals in below[0].items()
            }
        for (subject, caller), points in table.items():
            scaled = {time: query.offset + query.scale * value for time, value in points.items()}
            if any(value >= query.least for value in scaled.values()):
                self._add_shipped(subject, query.name, caller, scaled)

    def _add_shipped(self, subject: str, name: str, caller: str, points: _Points) -> None:
        """Of two metrics that give one figure, the one that moved more is kept.

        The other may lack a status label, or be an exporter's own `up`.
        """
        spread = max(points.values(), default=0) - min(points.values(), default=0)
        place, most = self._shipped.get((subject, name, caller), (None, -1))
        if spread > most and (put := self._add(subject, name, caller, points, place)) is not None:
            self._shipped[subject, name, caller] = put, spread

    def _add(
        self, subject: str, name: str, caller: str, points: _Points, place: int | None = None
    ) -> int | None:
        """Returns its place among the series."""
        gathered = self._found.series
        if not points:
            return None
        if place is None and len(gathered) >= MAX_SERIES:
            self._miss(_WHAT, f"there are more than {MAX_SERIES:,} series")
            return None
        values = [(time, float(f"{value:.6g}")) for time, value in points.items()]
        series = Series.model_validate(
            {"subject": subject, "metric": name, "caller": caller or None, "values": values}
        )
        place = len(gathered) if place is None else place
        gathered[place : place + 1] = [series]
        return place

    async def _range(self, expression: str, what: str) -> "list[_Labelled] | None":
        period = self._period
        with self._found.reading(what):
            answer = await self._prometheus.range(expression, period.start, period.end, period.step)
            self._bytes += answer.size
            if self._bytes > _MAX_BYTES:
                raise ToolError(f"the results are over {_MAX_BYTES // 2**20} MiB in all")
            if answer.partial:
                self._miss(_WHAT, "Prometheus gave a partial answer")
            return await asyncio.to_thread(_series_in, answer)
        self.failed = True
        return None

    def _miss(self, what: str, reason: str) -> None:
        self.failed = True
        self._found.miss(what, reason)


class _Labelled(NamedTuple):
    labels: dict[str, str]
    points: _Points


def _series_in(answer: Answer) -> list[_Labelled]:
    """A native histogram has no values."""
    found = []
    for each in answer.result:
        read = ((round(time), float(text)) for time, text in each.get("values", ()))
        found.append(
            _Labelled(each["metric"], {t: value for t, value in read if math.isfinite(value)})
        )
    return found


def _is_of(alert: SuspectAlert, labels: dict[str, str]) -> bool:
    """An alert has all of its series' labels, though its rule may set the severity."""
    own = labels.keys() - {"__name__", "alertname", "severity"}
    return all(alert.labels.get(name) == labels[name] for name in own)


def _name_of(alert: SuspectAlert, expression: str, comparison: str) -> str:
    """A name by which the ranking judges the series in the direction that made it fire."""
    selector = _SELECTOR.fullmatch(expression)
    worse = {">": 1, "<": -1}.get(comparison[:1])
    meaning = read_name(selector[1]).meaning if selector else UNKNOWN
    if selector and meaning is not UNKNOWN and worse in (None, meaning.worse):
        return selector[1]
    if worse == read_name(alert.name).meaning.worse:
        return alert.name
    return "alert expression"
