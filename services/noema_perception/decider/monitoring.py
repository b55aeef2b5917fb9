"""Noema's own alerts, for when alerts cannot reach it: a refused sender, or a missing Watchdog."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_core.base.names import derive_id
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.facts import roughly
from noema_core.domain.alerts.subjects import own_label
from noema_core.events import history, monitoring
from noema_core.events.envelope import Event
from noema_core.events.perception import (
    POLLED,
    AlertRead,
    AlertState,
    MetricsReceived,
    ObservationReceived,
)
from noema_perception.decider.alert_records import MIN_WATCHDOGS, Source
from noema_perception.decider.state import Perception, PerceptionContext

REFUSED, SILENT = "NoemaSenderRefused", "NoemaWatchdogMissing"
# Two that arrive closer together than this are copies of one Watchdog.
MIN_GAP = timedelta(milliseconds=500)

rules = Rules[Perception](__name__, owns="sources", writes="firing", decides_after="alerts")


def _series(name: str, about_id: str) -> str:
    return derive_id("own alert", name, about_id)


def _emit_alert(
    ctx: PerceptionContext, alert: AlertState, note: str = "", advice: str = ""
) -> None:
    name = alert.labels["alertname"]
    id = ctx.emit(monitoring.MonitoringChecked(alert_name=name, failing=alert.value == "firing"))
    read = AlertRead(
        observation_id=id,
        alert=alert,
        occurred_at=ctx.now,
        trust="system",
        family="noema",
        note=note,
        description=advice,
        own=True,
    )
    ctx.emit(read, parents=[id])


def _alert(name: str, about_id: str, **labels: str) -> AlertState:
    """A sender's name may be a person's, so it is only in the sealed text."""
    return AlertState(
        series=_series(name, about_id),
        subject="alerting",
        subject_kind="monitoring",
        predicate=f"alert:{name}",
        value="firing",
        labels={"alertname": name, "severity": "critical"} | {n: v for n, v in labels.items() if v},
    )


def is_refused(state: Perception, sender_id: str) -> bool:
    return _series(REFUSED, sender_id) in state.firing


def _is_first_refusal(state: Perception, event: Event[monitoring.SenderRefused]) -> bool:
    return not is_refused(state, event.payload.by.id)


@rules.handles(monitoring.SenderRefused, when=_is_first_refusal, while_paused=True)
def _raise_for_a_refusal(ctx: PerceptionContext, event: Event[monitoring.SenderRefused]) -> None:
    by, reason = event.payload.by, event.payload.reason
    if _is_first_refusal(ctx.state, event):
        note = f"What {by.name} sends is being refused: {reason}."
        advice = "Alertmanager and Grafana do not retry a refusal, so their alerts reach nobody."
        _emit_alert(ctx, _alert(REFUSED, by.id, sender=by.id), note, advice)


@rules.on(monitoring.SenderRefused)
def _refused_again(state: Perception, event: Event[monitoring.SenderRefused]) -> None:
    state.firing.update(_series(REFUSED, event.payload.by.id), heard_at=event.at, ended_by=None)


@rules.on(ObservationReceived, MetricsReceived)
def _accepted(state: Perception, event: Event[ObservationReceived | MetricsReceived]) -> None:
    if state.firing.earliest("own"):
        state.firing.update(_series(REFUSED, event.payload.by.id), ended_by=event.cause)


def source_id_of(report: ObservationReceived) -> str | None:
    """None unless it is a Watchdog from a webhook."""
    alert = report.alert
    if not alert or (alert.name, alert.status) != ("Watchdog", "firing"):
        return None
    cluster = own_label(alert.labels, "cluster") or ""
    return None if report.channel == POLLED else derive_id("source", report.by.id, cluster)


@rules.on(ObservationReceived)
def _heard(state: Perception, event: Event[ObservationReceived]) -> None:
    report = event.payload
    if not (report.alert and (id := source_id_of(report))):
        return
    if (source := state.sources.get(id)) is None:
        cluster, sender = own_label(report.alert.labels, "cluster") or "", report.by.name
        first = Source(id=id, sender=sender, cluster=cluster, heard_at=event.at, cause=event.cause)
        state.sources.put(first)
        return
    source = source.but(heard_at=max(source.heard_at, report.previous_at or source.heard_at))
    if (gap := event.at - source.heard_at) < MIN_GAP:
        return
    if source.unlogged and report.previous_at is None:
        # The gateway could not ask when the last one came, so this gap teaches nothing.
        gap = timedelta()
    late = source.overdue_at is not None and gap > source.allowed_gap
    outage, watchdogs = late and not source.was_late, source.watchdogs + 1
    state.sources.update(
        id,
        status="heard",
        watchdogs=watchdogs,
        heard_at=event.at,
        longest_gap=source.longest_gap if outage else max(source.longest_gap, _in_ms(gap)),
        was_late=outage,
        unlogged=report.resends_unlogged and watchdogs >= MIN_WATCHDOGS and not outage,
        cause=event.cause,
    )
    state.firing.update(_series(SILENT, id), ended_by=event.cause)


@rules.on(monitoring.WatchdogMissed)
def _missed(state: Perception, event: Event[monitoring.WatchdogMissed]) -> None:
    missed, source = event.payload, state.sources.get(event.payload.source_id)
    # A Watchdog that was logged meanwhile outdates this.
    if source and source.heard_at <= missed.heard_at:
        state.sources.update(source.id, heard_at=missed.heard_at, unlogged=False)


def _in_ms(gap: timedelta) -> timedelta:
    """Rounds to milliseconds, as a stored record does."""
    return timedelta(milliseconds=round(gap.total_seconds() * 1000))


@rules.step_even_if_paused
def _raise_and_end(ctx: PerceptionContext) -> None:
    state = ctx.state
    lapsed = state.firing.queued_by({"own": ctx.now - state.configuration.alert_stale_after})
    over = {each.id: each for each in (*lapsed, *state.firing.find("ended"))}
    for each in ctx.until_full(over.values()):
        ctx.set_cause(each.ended_by or each.cause)
        _emit_alert(ctx, each.alert.but(value="resolved"))
    for source in ctx.until_full(state.sources.queued_by({"overdue": ctx.now})):
        ctx.set_cause(source.cause)
        where = f" in the cluster {source.cluster}" * bool(source.cluster)
        note = (
            f"No Watchdog has come from {source.sender}{where} for "
            f"{roughly(ctx.now - source.heard_at)}; the longest gap before was "
            f"{roughly(source.longest_gap)}."
        )
        advice = (
            "Prometheus or Alertmanager may be down, and then no alert is sent. If the source is "
            f"gone for good, run: noema sources {state.mind} --retire {source.id}"
        )
        _emit_alert(
            ctx, _alert(SILENT, source.id, cluster=source.cluster, source=source.id), note, advice
        )


@rules.on(AlertRead)
def _raised(state: Perception, event: Event[AlertRead]) -> None:
    read = event.payload
    if not (read.own and read.alert.value == "firing" and "source" in read.alert.labels):
        return
    source = state.sources.get(read.alert.labels["source"])
    if source and source.overdue_at and source.overdue_at <= event.at:
        state.sources.update(source.id, status="silent")
        # It lasts until a Watchdog comes, however long that takes.
        state.firing.update(read.alert.series, lapses=False)
    else:
        # A Watchdog reached the log while this was being decided.
        state.firing.update(read.alert.series, ended_by=event.cause)


@rules.wakes_at
def _deadlines(state: Perception) -> Iterator[datetime | None]:
    yield state.sources.earliest("overdue")
    if heard_at := state.firing.earliest("own"):
        yield heard_at + state.configuration.alert_stale_after


@rules.handles(monitoring.SourceRetirementRequested, while_paused=True)
def _retire(ctx: PerceptionContext, event: Event[monitoring.SourceRetirementRequested]) -> None:
    if event.payload.source_id in ctx.state.sources:
        ctx.emit(monitoring.SourceRetired(source_id=event.payload.source_id), parents=[event.id])
    else:
        ctx.refuse(409, "the source is retired already")


@rules.on(monitoring.SourceRetired)
def _retired(state: Perception, event: Event[monitoring.SourceRetired]) -> None:
    state.sources.update(event.record_id, status="retired")
    state.firing.update(_series(SILENT, event.record_id), ended_by=event.cause)


@rules.on(history.MindForked, history.MindImported)
def _inherited(state: Perception, event: Event[history.MindBegun]) -> None:
    # The parent's senders do not send to a fork or an import.
    state.sources.clear()
