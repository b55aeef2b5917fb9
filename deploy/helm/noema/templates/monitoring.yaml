{{- $monitoring := .Values.monitoring }}
apiVersion: v1
kind: Service
metadata: {{- include "noema.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  # A service that has fallen behind is the one to watch.
  publishNotReadyAddresses: true
  selector: {{- include "noema.selector" . | nindent 4 }}
  ports:
    - {name: probes, port: 8421, targetPort: probes}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "noema.metadata" (list . "metrics") | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "noema.podLabels" (list . "metrics") | nindent 6 }}
  endpoints:
    - port: probes
      interval: 15s
      # The rules and dashboards go by the job `noema`, and by Noema's own `service` label.
      relabelings:
        - {action: replace, targetLabel: job, replacement: noema}
        - {action: labeldrop, regex: service}
{{- end }}
{{- if $monitoring.alertRules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "noema.metadata" (list . "rules") | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "files/rules.yml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboards }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "noema.metadata" (list . "dashboards") | nindent 2 }}
    {{- with $monitoring.dashboardLabels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  {{- /* The sidecar puts everyone's dashboards in one folder. */}}
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  noema-{{ base $path }}: {{ $.Files.Get $path | toJson }}
  {{- end }}
{{- end }}
