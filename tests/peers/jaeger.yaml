# Replaces Jaeger's built-in configuration, which opens a dozen fixed ports.
extensions:
  jaeger_storage:
    backends:
      memory:
        memory:
          max_traces: 100000
  jaeger_query:
    storage:
      traces: memory
    http:
      endpoint: ${env:QUERY_HTTP_ADDRESS}
    grpc:
      endpoint: ${env:QUERY_GRPC_ADDRESS}

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDRESS}
      http:
        endpoint: ${env:OTLP_HTTP_ADDRESS}

exporters:
  jaeger_storage_exporter:
    trace_storage: memory

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
