{{- $migrate := list . "migrate" }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "noema.metadata" $migrate | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    # One that failed is kept for its log.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  activeDeadlineSeconds: {{ int .Values.migration.deadlineSeconds }}
  template: {{- include "noema.pod" $migrate | nindent 4 }}
{{- if .Values.networkPolicy.enabled }}
---
# A hook too, or a namespace that denies by default would cut the first migration off.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "noema.metadata" $migrate | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec: {{- include "noema.network" $migrate | nindent 2 }}
{{- end }}
