# `make manifests` renders this file from charts/otelconv. Set the image and the endpoint in your copy.
---
# Source: otelconv/templates/relay.yaml
# Whoever reaches the relay writes to the backend with the relay's credentials, so only the senders may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: otelconv-relay
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: otelconv-relay
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
            - key: app.kubernetes.io/name
              operator: In
              values:
              - opentelemetry-collector
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: observability
          podSelector:
            matchExpressions:
            - key: app.kubernetes.io/name
              operator: In
              values:
              - opentelemetry-collector
      ports:
        - port: otlp-grpc
        - port: otlp-http

---
# Source: otelconv/templates/relay.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: otelconv-relay
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: otelconv-relay
---
# Source: otelconv/templates/relay.yaml
# Senders use http://otelconv-relay:4318, or dns:///otelconv-relay:4317 for gRPC.
apiVersion: v1
kind: Service
metadata:
  name: otelconv-relay
spec:
  clusterIP: None # A gRPC sender keeps its connection, so it has to see every replica's address.
  selector:
    app.kubernetes.io/name: otelconv-relay
  ports:
    - name: otlp-grpc
      port: 4317
      appProtocol: kubernetes.io/h2c
    - name: otlp-http
      port: 4318
      appProtocol: http
---
# Source: otelconv/templates/relay.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: otelconv-relay
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: otelconv-relay
  template:
    metadata:
      labels:
        app.kubernetes.io/name: otelconv-relay
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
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
              app.kubernetes.io/name: otelconv-relay
      containers:
        - name: otelconv
          image: example.com/otelconv:dev
          args:
            - relay
            - --listen-grpc=0.0.0.0:4317
            - --listen-http=0.0.0.0:4318
            - --health=0.0.0.0:13133
            - --endpoint=http://loki.observability:3100/otlp
          ports:
            - name: otlp-grpc
              containerPort: 4317
            - name: otlp-http
              containerPort: 4318
            - name: health
              containerPort: 13133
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
            limits:
              cpu: "1"
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
