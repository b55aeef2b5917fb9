route:
  receiver: noema
  group_by: [alertname]
  group_wait: 10s
  group_interval: 30s
  repeat_interval: 1h

receivers:
  - name: noema
    webhook_configs:
      - url: http://127.0.0.1:8420/api/v1/minds/atlas/ingest/alertmanager
        # This is how the mind learns that the trouble is over.
        send_resolved: true
        http_config:
          authorization:
            credentials_file: noema-token
