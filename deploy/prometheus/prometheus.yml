global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: noema
    static_configs:
      - targets:
          - gateway:8421
          - perception:8421
          - cognition:8421
          - volition:8421
          - policy:8421
          - executor:8421
          - snapshot:8421
