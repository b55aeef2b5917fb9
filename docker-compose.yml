# `docker compose up --wait` needs nothing prepared. See docs/guides/deploy.md.
name: noema

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

# Compose hands every container the Docker client's proxy, which cannot reach the other containers.
x-no-proxy: &no-proxy
  NO_PROXY: &direct localhost,127.0.0.1,gateway,collector,jaeger,prometheus,alertmanager,${NO_PROXY:-${no_proxy:-}}
  no_proxy: *direct

# BusyBox's wget ignores those variables, so each check with it has `-Y off`.
x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 2m

x-noema: &noema
  <<: *confined
  # Built once, by `secrets`.
  image: noema:local
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  init: true

x-service: &service
  <<: *noema
  restart: unless-stopped
  stop_grace_period: 30s
  networks: [data, monitoring]
  environment: &settings
    <<: *no-proxy
    NOEMA_SECRETS_FOLDER: /run/noema
    # Where sign-in links and notices lead. A browser cannot reach the host `gateway`.
    NOEMA_PUBLIC_URL: ${NOEMA_PUBLIC_URL:-http://127.0.0.1:8420}
    OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
  depends_on:
    migrate: {condition: service_completed_successfully}
  healthcheck:
    <<: *checks
    test:
      - CMD
      - python
      - -c
      - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:8421/readyz")

x-monitor: &monitor
  <<: *confined
  restart: unless-stopped
  networks: [monitoring]
  environment: *no-proxy

services:
  # Makes the passwords at the first start, and gives each container a volume with only its own.
  secrets:
    <<: *noema
    build: .
    command: [provision, /secrets]
    # New volumes belong to root.
    user: "0:0"
    network_mode: none
    environment:
      NOEMA_NATS_URL: nats://nats:4222
      NOEMA_DATABASE_URL: postgresql://noema@postgres:5432/noema?sslmode=disable
    volumes:
      - secrets:/secrets
      - gateway-secrets:/secrets/gateway
      - perception-secrets:/secrets/perception
      - cognition-secrets:/secrets/cognition
      - volition-secrets:/secrets/volition
      - policy-secrets:/secrets/policy
      - executor-secrets:/secrets/executor
      - snapshot-secrets:/secrets/snapshot
      - migrate-secrets:/secrets/migrate
      - cli-secrets:/secrets/cli
      - nats-secrets:/secrets/nats
      - postgres-secrets:/secrets/postgres
      - grafana-secrets:/secrets/grafana

  nats:
    <<: *confined
    image: nats:2.15.1-alpine
    command: [nats-server, --config, /etc/nats/nats.conf]
    restart: unless-stopped
    stop_grace_period: 30s
    networks: [data]
    # For readers of the feed.
    ports: ["127.0.0.1:4222:4222"]
    volumes:
      - ./deploy/nats/nats.conf:/etc/nats/nats.conf:ro
      - nats-secrets:/etc/nats/secrets:ro
      - nats-data:/data
    depends_on:
      # A new version of Noema may bring new permissions.
      secrets: {condition: service_completed_successfully, restart: true}
    healthcheck:
      <<: *checks
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]

  postgres:
    <<: *confined
    image: postgres:17.11-trixie
    command: [postgres, -c, config_file=/etc/postgresql/postgresql.conf]
    user: postgres
    restart: unless-stopped
    stop_grace_period: 1m
    shm_size: 256mb
    networks: [data]
    environment:
      POSTGRES_USER: noema
      POSTGRES_DB: noema
      POSTGRES_PASSWORD_FILE: /run/noema/password
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256 --data-checksums
    volumes:
      - ./deploy/postgres/postgresql.conf:/etc/postgresql/postgresql.conf:ro
      - postgres-secrets:/run/noema:ro
      - postgres-data:/var/lib/postgresql/data
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *checks
      # Over TCP, which stays closed while the image sets the database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=noema]

  # It holds the owner's credentials, so it also runs `verify`, `rebuild`, `backup` and `restore`.
  migrate:
    <<: *noema
    command: [migrate]
    networks: [data]
    environment:
      NOEMA_SECRETS_FOLDER: /run/noema
    volumes: ["migrate-secrets:/run/noema:ro"]
    depends_on:
      nats: {condition: service_healthy}
      postgres: {condition: service_healthy}

  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *settings
      # Alertmanager sends nothing of an alert that ends while it is silenced.
      NOEMA_ALERTMANAGER_URL: ${NOEMA_ALERTMANAGER_URL-http://alertmanager:9093}
      # A dead man's switch outside this machine.
      NOEMA_HEARTBEAT_URL: ${NOEMA_HEARTBEAT_URL:-}
      # What people answer in PagerDuty and Slack.
      NOEMA_PAGERDUTY_SECRET: ${NOEMA_PAGERDUTY_SECRET:-}
      NOEMA_SLACK_BOT_TOKEN: ${NOEMA_SLACK_BOT_TOKEN:-}
      NOEMA_SLACK_APP_TOKEN: ${NOEMA_SLACK_APP_TOKEN:-}
      NOEMA_SLACK_SIGNING_SECRET: ${NOEMA_SLACK_SIGNING_SECRET:-}
      NOEMA_SLACK_ROLES: ${NOEMA_SLACK_ROLES:-}
    volumes: ["gateway-secrets:/run/noema:ro"]
    ports: ["127.0.0.1:8420:8420"]

  perception:
    <<: *service
    command: [serve, perception]
    volumes: ["perception-secrets:/run/noema:ro"]

  cognition:
    <<: *service
    command: [serve, cognition]
    environment:
      <<: *settings
      NOEMA_MODEL_PROVIDERS: ${NOEMA_MODEL_PROVIDERS:-}
    volumes:
      - cognition-secrets:/run/noema:ro
      # The embedding model, which is downloaded at the first start.
      - cognition-home:/home/noema

  volition:
    <<: *service
    command: [serve, volition]
    volumes: ["volition-secrets:/run/noema:ro"]

  policy:
    <<: *service
    command: [serve, policy]
    volumes: ["policy-secrets:/run/noema:ro"]

  executor:
    <<: *service
    command: [serve, executor]
    environment:
      <<: *settings
      # Where the metrics and logs of the services that it looks after are.
      NOEMA_PROMETHEUS_URL: ${NOEMA_PROMETHEUS_URL:-}
      NOEMA_LOKI_URL: ${NOEMA_LOKI_URL:-}
      NOEMA_LOKI_TENANT: ${NOEMA_LOKI_TENANT:-}
      # Where people are paged.
      NOEMA_NOTICE_URL: ${NOEMA_NOTICE_URL:-}
      NOEMA_NOTICE_FORMAT: ${NOEMA_NOTICE_FORMAT:-}
      NOEMA_NOTICE_ROUTES: ${NOEMA_NOTICE_ROUTES:-}
      NOEMA_SLACK_BOT_TOKEN: ${NOEMA_SLACK_BOT_TOKEN:-}
    volumes: ["executor-secrets:/run/noema:ro"]

  snapshot:
    <<: *service
    command: [serve, snapshot]
    volumes: ["snapshot-secrets:/run/noema:ro"]

  # The command line, as the administrator: `docker compose run --rm cli approvals`.
  cli:
    <<: *noema
    profiles: [cli]
    networks: [data]
    working_dir: /files
    environment:
      <<: *no-proxy
      NOEMA_SECRETS_FOLDER: /run/noema
      NOEMA_URL: http://gateway:8420
    volumes:
      - cli-secrets:/run/noema:ro
      - .:/files:ro

  prometheus:
    <<: *monitor
    image: prom/prometheus:v3.13.3
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus-data:/prometheus
    healthcheck:
      <<: *checks
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    <<: *monitor
    image: prom/alertmanager:v0.34.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=0.0.0.0:9093
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - alertmanager-data:/alertmanager
    healthcheck:
      <<: *checks
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    <<: *monitor
    image: grafana/grafana:12.4.15
    ports: ["127.0.0.1:3000:3000"]
    environment:
      <<: *no-proxy
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/noema/password
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-secrets:/run/noema:ro
      - grafana-data:/var/lib/grafana
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *checks
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

  # Its image holds no program that could run a health check.
  collector:
    <<: *monitor
    image: otel/opentelemetry-collector:0.148.0
    command: [--config=/etc/otelcol/config.yaml]
    volumes: ["./deploy/collector/config.yaml:/etc/otelcol/config.yaml:ro"]
    depends_on: [jaeger]

  jaeger:
    <<: *monitor
    image: jaegertracing/jaeger:2.17.0
    command: [--config=/etc/jaeger/config.yaml]
    ports: ["127.0.0.1:16686:16686"]
    volumes:
      - ./deploy/jaeger/config.yaml:/etc/jaeger/config.yaml:ro
      # The one folder in the image that its user may write to.
      - jaeger-data:/tmp
    healthcheck:
      <<: *checks
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:13133/status"]

networks:
  data:
  monitoring:

volumes:
  nats-data:
  postgres-data:
  prometheus-data:
  alertmanager-data:
  grafana-data:
  jaeger-data:
  cognition-home:
  secrets:
  gateway-secrets:
  perception-secrets:
  cognition-secrets:
  volition-secrets:
  policy-secrets:
  executor-secrets:
  snapshot-secrets:
  migrate-secrets:
  cli-secrets:
  nats-secrets:
  postgres-secrets:
  grafana-secrets:
