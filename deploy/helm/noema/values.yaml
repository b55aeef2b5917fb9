# See docs/guides/deploy.md. No value here is a secret: each pod reads a Secret that you made.

image:
  # Build the Dockerfile, and push it to your own registry.
  repository: noema
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The servers' addresses are in the Secrets. `port` and `peers` are for the network policies, and
# no peers means any address.
nats:
  port: 4222
  peers: []
  # How many copies of the streams a cluster keeps. Unset, new streams get one and old ones stay.
  streamReplicas: null
  # A Secret with the private authority's ca.crt. It makes TLS compulsory.
  caSecret: ""
  # A Secret with tls.crt and tls.key, if the server asks its clients for a certificate.
  clientSecret: ""

postgres:
  port: 5432
  peers: []
  caSecret: ""

# For every service and the migration. An entry under `services` or `migration` overrides it.
defaults:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  # Settings by name, such as `NOEMA_LOG_LEVEL: debug`. A map or a list is passed as JSON.
  env: {}
  # More Secrets or ConfigMaps, such as `- secretRef: {name: proxy}`.
  envFrom: []
  # Rules of a network policy, beside those for DNS, NATS, PostgreSQL and traces.
  egress: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# Each also takes `secret`, the name of the Secret with its credentials. By default that is the
# Deployment's name, such as noema-policy.
services:
  gateway: {}
  perception: {}
  cognition:
    resources:
      requests: {memory: 512Mi}
      limits: {memory: 2Gi}
    # The language model, and the download of the embedding model.
    egress:
      - ports: [{port: 443}]
  volition: {}
  policy: {}
  executor:
    # Notices, tools and the Kubernetes API server.
    egress:
      - ports: [{port: 443}, {port: 6443}]
  snapshot: {}

migration:
  # An upgrade may fold the whole log again.
  deadlineSeconds: 3600

# Where the executor may restart workloads and read their logs. With none, it gets no token.
managedNamespaces: []
# Lets it also get a node, to find one that is lost or under pressure. That takes a ClusterRole.
readNodes: true
# Each gives the executor the rights for a further write. A rollback needs only a restart's rights.
fixes:
  # service.scale, in managedNamespaces.
  scale: false
  # pod.evict, in managedNamespaces.
  evict: false
  # node.cordon and node.uncordon. This lets it patch every node of the cluster.
  cordon: false

# Language models, for cognition alone.
models:
  # A Secret with NOEMA_MODEL_PROVIDERS or ANTHROPIC_API_KEY.
  secret: ""
  # For the network policy: the port of a server of your own. 443 is open already.
  port: null
  peers: []

# The executor's sources of evidence. A token, or a URL with a password, goes in its Secret instead;
# then leave `url` empty, and set `port`.
prometheus:
  # Such as http://prometheus-operated.monitoring:9090.
  url: ""
  # For the network policy, beside the port in `url`: the pods' own, if a Service maps it.
  port: null
  peers: []
loki:
  # Such as http://loki.monitoring:3100. Without it, logs are read from the pods.
  url: ""
  tenant: ""
  port: null
  peers: []

networkPolicy:
  enabled: true
  # Who may call the API. Add your ingress controller and Alertmanager.
  callers:
    - podSelector: {}
  # Who may read the metrics.
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

# The gateway polls it, to follow silences and to end alerts that clear in one.
alertmanager:
  # Each peer's own address, such as http://alertmanager-main-0.alertmanager-operated.monitoring:9093.
  # NOEMA_ALERTMANAGER_TOKEN goes in the gateway's Secret. So does NOEMA_ALERTMANAGER_URL if it holds
  # a password; then leave this empty, and set `port`.
  urls: []
  # For the network policy, beside the ports in `urls`: the pods' own, if a Service maps it.
  port: null
  peers: []

# NOEMA_HEARTBEAT_URL is a secret, and goes in the gateway's Secret. Its port here, such as 443,
# lets the gateway reach it.
heartbeat:
  port: null
  peers: []

# NOEMA_NOTICE_URL and NOEMA_NOTICE_ROUTES are secrets, and go in the executor's Secret. It reaches
# port 443 already. Name another here for a mail server or a proxy.
notices:
  port: null
  peers: []

# NOEMA_SLACK_BOT_TOKEN goes in the Secrets of both the executor and the gateway. The gateway's also
# takes NOEMA_SLACK_APP_TOKEN or NOEMA_SLACK_SIGNING_SECRET, and NOEMA_PAGERDUTY_SECRET.
slack:
  # 443, or your proxy's, lets the gateway reach Slack.
  port: null
  peers: []

traces:
  # An OTLP receiver over HTTP, such as http://collector.monitoring:4318.
  endpoint: ""
  peers: []

monitoring:
  # These two need the Prometheus operator.
  serviceMonitor: false
  alertRules: false
  # What your Prometheus selects them by, such as `release: kube-prometheus-stack`.
  labels: {}
  # A ConfigMap, for Grafana's sidecar.
  dashboards: false
  dashboardLabels: {grafana_dashboard: "1"}
