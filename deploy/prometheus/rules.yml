# Each alert's runbook is under its name in docs/reference/alerts.md.
# A gauge that is read from the database is the same on every replica, hence `max` and not `sum`.
groups:
  - name: noema-platform
    rules:
      - alert: NoemaServiceDown
        expr: >-
          absent(noema_ready{job="noema", service="gateway"})
          or absent(noema_ready{job="noema", service="perception"})
          or absent(noema_ready{job="noema", service="cognition"})
          or absent(noema_ready{job="noema", service="volition"})
          or absent(noema_ready{job="noema", service="policy"})
          or absent(noema_ready{job="noema", service="executor"})
          or absent(noema_ready{job="noema", service="snapshot"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.service }} is running.
          runbook: docs/reference/alerts.md#noemaservicedown

      - alert: NoemaReplicaDown
        expr: up{job="noema"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          runbook: docs/reference/alerts.md#noemareplicadown

      - alert: NoemaServerUnreachable
        expr: min by (server) (noema_server_up{job="noema"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A service cannot reach {{ $labels.server }}.
          runbook: docs/reference/alerts.md#noemaserverunreachable

      # One slow replica holds up the minds in its partitions, whatever the others do.
      - alert: NoemaFallingBehind
        expr: min by (service) (noema_ready{job="noema"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A replica of {{ $labels.service }} has not caught up with the log for 5 minutes.
          runbook: docs/reference/alerts.md#noemafallingbehind

      - alert: NoemaAppendsSlow
        expr: >-
          histogram_quantile(
            0.9, sum by (le) (rate(noema_append_seconds_bucket{job="noema"}[5m]))
          ) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One append in ten takes over 250 ms.
          runbook: docs/reference/alerts.md#noemaappendsslow

      # The gateway meets a conflict on purpose whenever it amends a mind's definition.
      - alert: NoemaAppendsConflicting
        expr: >-
          sum by (service) (rate(noema_appends_total{job="noema", service!="gateway", outcome="conflict"}[5m]))
          / sum by (service) (rate(noema_appends_total{job="noema"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the appends of {{ $labels.service }} conflict.
          runbook: docs/reference/alerts.md#noemaappendsconflicting

      - alert: NoemaRequestsFailing
        expr: >-
          sum(rate(noema_http_requests_total{job="noema", status=~"5.."}[5m]))
          / sum(rate(noema_http_requests_total{job="noema"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of requests fail.
          runbook: docs/reference/alerts.md#noemarequestsfailing

  - name: noema-minds
    rules:
      - alert: NoemaMindQuarantined
        expr: max by (service) (noema_minds_quarantined{job="noema"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Minds quarantined in {{ $labels.service }}: {{ $value }}."
          runbook: docs/reference/alerts.md#noemamindquarantined

      - alert: NoemaApprovalWaiting
        expr: max(noema_approval_oldest_age_seconds{job="noema"}) > 1800
        labels: {severity: warning}
        annotations:
          summary: An approval has waited for over 30 minutes.
          runbook: docs/reference/alerts.md#noemaapprovalwaiting

      # With some routes and no default one, only a notice that had no route shows the gap.
      - alert: NoemaEscalationUnrouted
        expr: >-
          max(noema_incidents_paging{job="noema"}) > 0
          and (
            max(noema_notice_routes{job="noema"}) == 0
            or sum(noema_events_total{job="noema", type="notice_unsent"}) > 0
          )
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Escalated incidents that may have reached nobody: {{ $value }}."
          runbook: docs/reference/alerts.md#noemaescalationunrouted

      - alert: NoemaOutcomeUnknown
        expr: max(noema_outcomes_unknown{job="noema"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Writes that may or may not have taken effect: {{ $value }}."
          runbook: docs/reference/alerts.md#noemaoutcomeunknown

      - alert: NoemaActionsFailing
        expr: >-
          sum by (capability) (increase(noema_executions_total{job="noema", outcome="failed"}[15m])) >= 3
          and
          sum by (capability) (increase(noema_executions_total{job="noema", outcome="failed"}[15m]))
          > sum by (capability) (increase(noema_executions_total{job="noema", outcome="executed"}[15m]))
        labels: {severity: warning}
        annotations:
          summary: Most calls of {{ $labels.capability }} fail.
          runbook: docs/reference/alerts.md#noemaactionsfailing

      - alert: NoemaNoticesFailing
        expr: sum(increase(noema_events_total{job="noema", type="notice_failed"}[15m])) >= 3
        labels: {severity: critical}
        annotations:
          summary: Notices of approvals and escalations are not reaching people.
          runbook: docs/reference/alerts.md#noemanoticesfailing

      - alert: NoemaModelCallsFailing
        expr: >-
          sum by (model) (rate(noema_model_calls_total{job="noema", outcome="failed"}[30m]))
          / sum by (model) (rate(noema_model_calls_total{job="noema"}[30m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most calls to {{ $labels.model }} fail.
          runbook: docs/reference/alerts.md#noemamodelcallsfailing
