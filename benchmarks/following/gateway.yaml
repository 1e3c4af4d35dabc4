# The Collector that the campaign keeps restarting. It holds nothing, so it acknowledges only what the ledger has.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:OTLP_HTTP_ADDRESS}

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL}
    compression: none
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false

service:
  pipelines:
    logs:
      receivers: [otlp]
      exporters: [otlp_http]
