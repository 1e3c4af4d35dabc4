{{- if .Values.mappings -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "otelconv.name" . }}-mappings
data:
  {{- range $name, $text := .Values.mappings }}
  {{- dict (print $name ".yaml") $text | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
