{{/* The pod of a service or of the migration. */}}
{{- define "noema.pod" -}}
{{- $root := first . }}
{{- $name := last . }}
{{- $values := $root.Values }}
{{- $own := include "noema.values" . | fromJson }}
{{- $fullName := print (include "noema.name" $root) "-" $name }}
{{- $serves := ne $name "migrate" }}
{{- $manages := and (eq $name "executor") (not (empty $values.managedNamespaces)) }}

{{- $env := dict }}
{{- $mounted := dict }}
{{- with $values.nats.caSecret }}
  {{- $_ := set $mounted "nats-ca" (dict "secret" . "keys" (list "ca.crt")) }}
  {{- $_ := set $env "NOEMA_NATS_CA_FILE" "/etc/noema/nats-ca/ca.crt" }}
{{- end }}
{{- with $values.nats.clientSecret }}
  {{- $_ := set $mounted "nats-client" (dict "secret" . "keys" (list "tls.crt" "tls.key")) }}
  {{- $_ := set $env "NOEMA_NATS_CERT_FILE" "/etc/noema/nats-client/tls.crt" }}
  {{- $_ := set $env "NOEMA_NATS_KEY_FILE" "/etc/noema/nats-client/tls.key" }}
{{- end }}
{{- with $values.postgres.caSecret }}
  {{- $_ := set $mounted "postgres-ca" (dict "secret" . "keys" (list "ca.crt")) }}
  {{- $_ := set $env "NOEMA_DATABASE_CA_FILE" "/etc/noema/postgres-ca/ca.crt" }}
{{- end }}
{{- if and (not $serves) $values.nats.streamReplicas }}
  {{- $_ := set $env "NOEMA_STREAM_REPLICAS" $values.nats.streamReplicas }}
{{- else if and $serves $values.traces.endpoint }}
  {{- $_ := set $env "OTEL_EXPORTER_OTLP_ENDPOINT" $values.traces.endpoint }}
{{- end }}
{{- if and (eq $name "gateway") ($values.alertmanager).urls }}
  {{- $_ := set $env "NOEMA_ALERTMANAGER_URL" (join "," $values.alertmanager.urls) }}
{{- end }}
{{- if eq $name "executor" }}
  {{- range $setting, $value := dict "PROMETHEUS_URL" ($values.prometheus).url "LOKI_URL" ($values.loki).url "LOKI_TENANT" ($values.loki).tenant }}
    {{- if $value }}
      {{- $_ := set $env (print "NOEMA_" $setting) $value }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if $manages }}
  {{- $_ := set $env "NOEMA_SERVICE_BACKEND" "kubernetes" }}
{{- end -}}

metadata:
  labels: {{- include "noema.podLabels" . | nindent 4 }}
  {{- with $own.podAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- if $serves }}
  serviceAccountName: {{ $fullName }}
  terminationGracePeriodSeconds: 30
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "noema.podLabels" . | nindent 10 }}
  {{- else }}
  restartPolicy: Never
  {{- end }}
  automountServiceAccountToken: {{ $manages }}
  # They would be variables that start with NOEMA_.
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $own $key }}
  {{ $key }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  containers:
    - name: {{ $name }}
      image: "{{ $values.image.repository }}:{{ $values.image.tag | default $root.Chart.AppVersion }}"
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args: {{ ternary (list "serve" $name) (list "migrate") $serves | toJson }}
      envFrom:
        - secretRef:
            name: {{ $own.secret | default $fullName | quote }}
        {{- if and (eq $name "cognition") ($values.models).secret }}
        - secretRef:
            name: {{ quote $values.models.secret }}
        {{- end }}
        {{- range $own.envFrom }}
        - {{ toJson . }}
        {{- end }}
      {{- with mergeOverwrite $env ($own.env | default dict) }}
      env:
        {{- range $variable, $value := . }}
        {{- /* Kubernetes would expand $(NAME), and read $$ as $. */}}
        - name: {{ $variable }}
          value: {{ ternary $value (toJson $value) (kindIs "string" $value) | replace "$" "$$" | toJson }}
        {{- end }}
      {{- end }}
      resources: {{ toJson $own.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      {{- if $serves }}
      ports:
        - {name: probes, containerPort: 8421}
        {{- if eq $name "gateway" }}
        - {name: http, containerPort: 8420}
        {{- end }}
      startupProbe:
        httpGet: {path: /healthz, port: probes}
        periodSeconds: 2
        failureThreshold: 150
      livenessProbe:
        httpGet: {path: /healthz, port: probes}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: probes}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      {{- if eq $name "gateway" }}
      # Requests still arrive until every node has heard that the pod is going.
      lifecycle:
        preStop: {sleep: {seconds: 5}}
      {{- end }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: home, mountPath: /home/noema}
        {{- range $volume, $_ := $mounted }}
        - {name: {{ $volume }}, mountPath: /etc/noema/{{ $volume }}, readOnly: true}
        {{- end }}
        {{- range $own.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    - {name: home, emptyDir: {}}
    {{- range $volume, $from := $mounted }}
    - name: {{ $volume }}
      secret:
        secretName: {{ quote $from.secret }}
        # Only these: an authority's Secret may hold its key too.
        items:
          {{- range $from.keys }}
          - {key: {{ . }}, path: {{ . }}}
          {{- end }}
    {{- end }}
    {{- range $own.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
