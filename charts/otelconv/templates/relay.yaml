{{- if eq .Values.mode "relay" -}}
{{- $name := include "otelconv.name" . -}}
{{- $selector := include "otelconv.selector" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  replicas: {{ .Values.relay.replicas }}
  selector:
    matchLabels:
      {{ $selector }}
  template:
    metadata:
      {{- include "otelconv.podMetadata" . | nindent 6 }}
    spec:
      {{- include "otelconv.pod" . | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{ $selector }}
      containers:
        - name: otelconv
          image: {{ include "otelconv.image" . }}
          args:
            - relay
            - --listen-grpc=0.0.0.0:4317
            - --listen-http=0.0.0.0:4318
            {{- include "otelconv.args" . | trim | nindent 12 }}
          {{- with include "otelconv.env" . | trim }}
          env:
            {{- nindent 12 . }}
          {{- end }}
          ports:
            - name: otlp-grpc
              containerPort: 4317
            - name: otlp-http
              containerPort: 4318
            - name: health
              containerPort: 13133
          {{- include "otelconv.container" . | nindent 10 }}
          {{- with include "otelconv.volumeMounts" . | trim }}
          volumeMounts:
            {{- nindent 12 . }}
          {{- end }}
      {{- with include "otelconv.volumes" . | trim }}
      volumes:
        {{- nindent 8 . }}
      {{- end }}
---
# Senders use http://{{ $name }}:4318, or dns:///{{ $name }}:4317 for gRPC.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  clusterIP: None # A gRPC sender keeps its connection, so it has to see every replica's address.
  selector:
    {{ $selector }}
  ports:
    - name: otlp-grpc
      port: 4317
      appProtocol: kubernetes.io/h2c
    - name: otlp-http
      port: 4318
      appProtocol: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{ $selector }}
{{- with .Values.relay.networkPolicy }}
{{- if .enabled }}
{{- $pods := dict }}
{{- with .senders }}
{{- $pods = dict "matchExpressions" (list (dict "key" "app.kubernetes.io/name" "operator" "In" "values" .)) }}
{{- end }}
---
# Whoever reaches the relay writes to the backend with the relay's credentials, so only the senders may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
spec:
  podSelector:
    matchLabels:
      {{ $selector }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            {{- toYaml $pods | nindent 12 }}
        {{- range .namespaces }}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ toYaml . }}
          podSelector:
            {{- toYaml $pods | nindent 12 }}
        {{- end }}
      ports:
        - port: otlp-grpc
        - port: otlp-http
{{- end }}
{{- end }}
{{- end }}
