# `make manifests` renders examples/kubernetes/daemonset.yaml with these values.
image: example.com/otelconv:dev
endpoint: http://otel-collector.observability:4318
