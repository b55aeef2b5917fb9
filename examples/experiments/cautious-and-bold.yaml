# A worker fails every six hours for a week. Policy allows restarts, but a cautious mind asks
# all the same, and at night nobody answers.
experiment: cautious-and-bold
start: {mind_file: ../atlas.yaml}
lasts: 7d

override:
  commitments: []
  policies:
    - {effect: ALLOW, capability: service.restart, target: "atlas-*"}

variants:
  cautious:
    personality: {values: {caution: 0.9}}
  bold:
    personality: {values: {caution: 0.2}}

inputs:
  - at: 1h
    every: 6h
    alert: {name: WorkerUnhealthy, labels: {service: atlas-worker}, lasts: 3h}
  - at: 2h
    message: Why did you restart atlas-worker?

operator:
  - {hours: 06-22, answer: approve, after: 5m}

tools:
  - {capability: service.restart, takes: 5s, resolves_after: 0s}
  - {capability: service.status, while_firing: true, output: {healthy: false}}
  - {capability: service.status, output: {healthy: true}}

expect:
  - {records: incidents, count: 28}
  - {records: replies, containing: atlas-worker}
  - {variant: bold, records: approvals, count: 0}
  - {variant: bold, records: incidents, where: {status: fulfilled}, count: 28}
  - {variant: cautious, records: approvals, where: {status: approved}, count: 21}
  - variant: cautious
    records: executions
    where: {capability: service.restart, status: executed}
    count: 21
