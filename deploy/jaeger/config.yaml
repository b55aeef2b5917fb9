receivers:
  otlp:
    protocols:
      http:
        endpoint: 0.0.0.0:4318

exporters:
  jaeger_storage_exporter:
    trace_storage: disk

extensions:
  jaeger_storage:
    backends:
      disk:
        badger:
          ephemeral: false
          directories:
            keys: /tmp/keys
            values: /tmp/values
          ttl:
            spans: 168h
  jaeger_query:
    storage:
      traces: disk
    http:
      endpoint: 0.0.0.0:16686
  healthcheckv2:
    use_v2: true
    http:
      endpoint: 127.0.0.1:13133

service:
  extensions: [jaeger_storage, jaeger_query, healthcheckv2]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
