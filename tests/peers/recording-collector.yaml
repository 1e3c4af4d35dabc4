receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDRESS}
      http:
        endpoint: ${env:OTLP_HTTP_ADDRESS}

exporters:
  file/logs:
    path: logs.jsonl
  file/traces:
    path: traces.jsonl

service:
  pipelines:
    logs:
      receivers: [otlp]
      exporters: [file/logs]
    traces:
      receivers: [otlp]
      exporters: [file/traces]
