# A want becomes an intention only by winning attention. Without that the mind still believes the
# alert and still escalates it, but it intends nothing.
experiment: attention-off
start: {mind_file: ../atlas.yaml}
lasts: 3h

variants:
  attentive: {}
  inattentive:
    configuration: {attention: false}

inputs:
  - alert: {name: WorkerUnhealthy, labels: {service: atlas-worker}}
  - at: 1h
    message: {text: Check atlas-cache., actor: Dana, trust: operator}

operator:
  - {answer: approve, after: 2m}

tools:
  - {capability: service.restart, resolves_after: 0s}
  - {capability: service.status, while_firing: true, output: {healthy: false}}
  - {capability: service.status, output: {healthy: true}}

expect:
  - {records: wants, count: 2}
  - {variant: attentive, records: intentions, where: {status: fulfilled, parent_id: null}, count: 2}
  - {variant: inattentive, records: intentions, count: 0}
  - {variant: inattentive, records: incidents, where: {status: escalated}, count: 1}
