{{/* Short enough for the longest suffix. */}}
{{- define "noema.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-noema") (contains "noema" .Release.Name) }}
{{- $name | replace "." "-" | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "noema.selector" -}}
app.kubernetes.io/name: noema
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "noema.labels" -}}
{{ include "noema.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The rest take a list: the root, and a service's name or "migrate". */}}

{{- define "noema.metadata" -}}
{{- $root := first . -}}
name: {{ include "noema.name" $root }}-{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "noema.labels" $root | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "noema.podLabels" -}}
{{ include "noema.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "noema.values" -}}
{{- $values := (first .).Values }}
{{- $own := get $values.services (last .) | default dict }}
{{- if eq (last .) "migrate" }}{{ $own = $values.migration }}{{ end }}
{{- mergeOverwrite (deepCopy $values.defaults) (deepCopy $own) | toJson }}
{{- end }}
