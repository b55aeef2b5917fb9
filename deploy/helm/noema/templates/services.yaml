{{- range $name, $_ := .Values.services }}
{{- $service := list $ $name }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "noema.metadata" $service | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "noema.metadata" $service | nindent 2 }}
spec:
  replicas: {{ (include "noema.values" $service | fromJson).replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "noema.podLabels" $service | nindent 6 }}
  template: {{- include "noema.pod" $service | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "noema.metadata" $service | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "noema.podLabels" $service | nindent 6 }}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "noema.metadata" $service | nindent 2 }}
spec: {{- include "noema.network" $service | nindent 2 }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "noema.metadata" (list . "gateway") | nindent 2 }}
spec:
  selector: {{- include "noema.podLabels" (list . "gateway") | nindent 4 }}
  ports:
    - {name: http, port: 8420, targetPort: http}
