apiVersion: v2
name: noema
description: Long-lived AI agents for on-call work, on a NATS and a PostgreSQL that you run.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
