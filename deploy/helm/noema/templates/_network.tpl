{{/* The port of a URL. */}}
{{- define "noema.port" -}}
{{- $url := urlParse . }}
{{- regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default (ternary "443" "80" (eq $url.scheme "https")) }}
{{- end }}

{{/* What the pods of a service or of the migration may receive and reach. */}}
{{- define "noema.network" -}}
{{- $values := (first .).Values }}
{{- $name := last . }}
{{- $allowed := $values.networkPolicy -}}
podSelector:
  matchLabels: {{- include "noema.podLabels" . | nindent 4 }}
policyTypes: [Ingress, Egress]
{{- /* A rule with an empty `from` would let everyone in. */}}
ingress:
  {{- if and (ne $name "migrate") $allowed.scrapers }}
  - from: {{ toJson $allowed.scrapers }}
    ports: [{port: 8421}]
  {{- end }}
  {{- if and (eq $name "gateway") $allowed.callers }}
  - from: {{ toJson $allowed.callers }}
    ports: [{port: 8420}]
  {{- end }}
egress:
  - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
  {{- range list $values.nats $values.postgres }}
  - to: {{ toJson .peers }}
    ports: [{port: {{ .port }}}]
  {{- end }}
  {{- if and (ne $name "migrate") $values.traces.endpoint }}
  - to: {{ toJson $values.traces.peers }}
    ports: [{port: {{ include "noema.port" $values.traces.endpoint }}}]
  {{- end }}
  {{- $calls := dict "gateway" (list $values.alertmanager $values.heartbeat $values.slack) "executor" (list $values.prometheus $values.loki $values.notices) "cognition" (list $values.models) }}
  {{- with get $calls $name }}
  {{- range $called := compact . }}
  {{- $ports := compact (list $called.port) }}
  {{- range $called.urls | default (compact (list $called.url)) }}
  {{- $ports = append $ports (include "noema.port" .) }}
  {{- end }}
  {{- range $ports | toStrings | uniq }}
  - to: {{ toJson ($called.peers | default list) }}
    ports: [{port: {{ . }}}]
  {{- end }}
  {{- end }}
  {{- end }}
  {{- range (include "noema.values" . | fromJson).egress }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
