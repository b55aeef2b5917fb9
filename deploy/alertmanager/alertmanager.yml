route:
  receiver: mind
  group_by: [alertname]
  group_wait: 10s
  group_interval: 30s
  repeat_interval: 1h
  routes:
    # A mind cannot be relied on to tell of Noema's own trouble.
    - matchers: ['alertname =~ "Noema.*"']
      receiver: people

receivers:
  # Add your pager or chat here. Until then, these alerts show only on Alertmanager's page.
  - name: people

  - name: mind
    webhook_configs:
      - url: http://gateway:8420/api/v1/minds/atlas/ingest/alertmanager
        # This is how the mind learns that the trouble is over.
        send_resolved: true
        http_config:
          authorization:
            # Read at each delivery, so it can be made once the mind exists.
            credentials_file: noema-token
