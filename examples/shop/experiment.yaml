# The shop fails twice in a day. A restart mends it the first time, and not the second.
experiment: a-bad-day
start: {mind_file: mind.yaml}
lasts: 1d

inputs:
  - {at: 1h, alert: {name: ShopDown, labels: {service: shop}}}
  - {at: 6h, alert: {name: ShopDown, labels: {service: shop}, lasts: 2h}}

operator:
  - {answer: approve, after: 5m}

tools:
  - {capability: service.restart, times: 1, resolves_after: 0s}
  - {capability: service.restart}
  - {capability: service.status, while_firing: true, output: {healthy: false}}
  - {capability: service.status, output: {healthy: true}}

expect:
  - {records: incidents, where: {status: fulfilled}, count: 1}
  - {records: executions, where: {capability: service.restart}, count: 2}
  - {records: notices, containing: did not help}
