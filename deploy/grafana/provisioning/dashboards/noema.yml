apiVersion: 1
providers:
  - name: Noema
    folder: Noema
    type: file
    options:
      path: /etc/grafana/dashboards
