# Files that otelconv converted -> Collector -> backend
#
#   mkdir -p converted
#   otelconv convert examples/logs -o converted/run.logs.jsonl --traces converted/run.traces.jsonl
#   BACKEND_URL=http://loki:3100/otlp otelcol --config collector-config/converted-files.yaml

extensions:
  file_storage:
    directory: ${env:STATE_DIRECTORY:-state}
    create_directory: true
    fsync: true

receivers:
  otlpjsonfile/logs:
    include:
      - ${env:CONVERTED_DIRECTORY:-converted}/*.logs.jsonl
    <<: &reading
      storage: file_storage
      start_at: beginning # The default skips what is already in the files.
      max_log_size: 1MiB # A longer line would be lost whole. otelconv's stay under 1,000,000 bytes.
      force_flush_period: 0s # Half a line, from a file that is still being copied, would be lost too.
      fingerprint_size: 16KiB # Files that begin alike count as one, and a resource alone can fill the default.
      include_file_name: false # It would replace log.file.name, which names the original log.
  otlpjsonfile/traces:
    include:
      - ${env:CONVERTED_DIRECTORY:-converted}/*.traces.jsonl
    <<: *reading

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://127.0.0.1:3100/otlp}
    retry_on_failure:
      initial_interval: 1s
      max_elapsed_time: 0s # The default drops a request after five minutes.
    sending_queue:
      # This receiver never reads a line twice, even one that the queue turned away or that was waiting for room at
      # shutdown. So the queue is on disk, and only the disk limits it.
      storage: file_storage
      block_on_overflow: true
      queue_size: 1000000000
      num_consumers: 1 # Keeps the records in order.

service:
  extensions: [file_storage]
  pipelines:
    logs:
      receivers: [otlpjsonfile/logs]
      exporters: [otlp_http]
    traces:
      receivers: [otlpjsonfile/traces]
      exporters: [otlp_http]
