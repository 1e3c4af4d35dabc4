# `make manifests` renders examples/kubernetes/relay.yaml with these values.
mode: relay
image: example.com/otelconv:dev
endpoint: http://loki.observability:3100/otlp
relay:
  networkPolicy:
    namespaces: [observability]
