# The Collector's side of peers.py. collector-DIALECT.yaml adds the operators. It keeps no state on disk, and its
# exporter's queue blocks rather than drops.
receivers:
  file_log:
    include: ["${env:LOG}"]
    start_at: beginning
    poll_interval: 10ms
    encoding: utf-8-raw

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL}
    compression: none
    sending_queue:
      block_on_overflow: true
      sizer: items
      queue_size: 20000
      num_consumers: 2
      batch: { min_size: 2000, max_size: 4000, flush_timeout: 20ms }

service:
  telemetry:
    metrics: { level: none }
    logs: { level: error }
  pipelines:
    logs:
      receivers: [file_log]
      exporters: [otlp_http]
