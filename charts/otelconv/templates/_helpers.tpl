{{/* A release's objects are named after this. It is a label and a Service's name, so it has at most 63 characters. */}}
{{- define "otelconv.name" -}}
{{- $name := replace "." "-" .Release.Name -}}
{{- if not (contains "otelconv" $name) }}{{ $name = print "otelconv-" $name }}{{ end -}}
{{- if eq .Values.mode "relay" }}{{ $name = print (trimSuffix "-relay" $name | trunc 57) "-relay" }}{{ end -}}
{{- $name -}}
{{- end }}

{{/* A workload's selector is immutable, so a change here would make every upgrade fail. */}}
{{- define "otelconv.selector" -}}
app.kubernetes.io/name: {{ include "otelconv.name" . }}
{{- end }}

{{- define "otelconv.podMetadata" -}}
labels:
  {{- merge (include "otelconv.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 2 }}
{{- if or .Values.mappings .Values.podAnnotations }}
annotations:
  {{- with .Values.mappings }}
  # Mappings are read only at start, so a change to them has to replace the pods.
  checksum/mappings: {{ toJson . | sha256sum | quote }}
  {{- end }}
  {{- with .Values.podAnnotations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Both modes have these fields of a pod's spec. */}}
{{- define "otelconv.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
nodeSelector:
  {{- merge (dict "kubernetes.io/os" "linux") (.Values.nodeSelector | default dict) | toYaml | nindent 2 }}
{{- with (get .Values .Values.mode).tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "otelconv.image" -}}
{{ required "set image to the name of your build of the Dockerfile" .Values.image | toYaml }}
{{- end }}

{{/* Both modes have these fields of a container. */}}
{{- define "otelconv.container" -}}
livenessProbe:
  httpGet:
    path: /healthz
    port: health
  initialDelaySeconds: 10
  timeoutSeconds: 5
readinessProbe:
  httpGet:
    path: /readyz
    port: health
  timeoutSeconds: 5
resources:
  {{- toYaml (get .Values .Values.mode).resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* The remaining templates give list items that a mode adds to its own. Their output needs trimming. */}}
{{- define "otelconv.args" }}
- --health=0.0.0.0:13133
- {{ print "--endpoint=" (required "set endpoint to the URL of your OTLP backend or Collector" .Values.endpoint) | toYaml }}
{{- if .Values.mappings }}
- --mapping=/etc/otelconv/mappings
{{- end }}
{{- with .Values.extraArgs }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "otelconv.env" }}
{{- if (.Values.headersSecret).name }}
- name: OTEL_EXPORTER_OTLP_HEADERS
  valueFrom:
    secretKeyRef:
      {{- toYaml .Values.headersSecret | nindent 6 }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "otelconv.volumeMounts" }}
{{- if .Values.mappings }}
- name: mappings
  mountPath: /etc/otelconv/mappings
  readOnly: true
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "otelconv.volumes" }}
{{- if .Values.mappings }}
- name: mappings
  configMap:
    name: {{ include "otelconv.name" . }}-mappings
{{- end }}
{{- with .Values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}
