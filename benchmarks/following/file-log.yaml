# The Collector's file-log receiver at otelconv's job, set up to lose as little as it can. It also runs with the
# feature gate stanza.synchronousLogEmitter, without which read entries wait in memory after their offsets are saved.
# In a short campaign, on_truncate and polls_to_archive saved no line, and the former multiplied the repeats.
receivers:
  file_log:
    include: ["${env:LOGS}/*.log*"]
    exclude: ["${env:LOGS}/*.{${env:SKIPPED_SUFFIXES}}"]
    compression: auto
    start_at: beginning
    storage: file_storage
    include_file_path: true
    include_file_record_offset: true
    resource:
      life: life-${env:LIFE}
    multiline:
      line_start_pattern: '^[IWEF]\d{4} '
    retry_on_failure:
      enabled: true
      initial_interval: 200ms
      max_interval: 2s
      max_elapsed_time: 0s
    operators:
      - type: regex_parser
        regex: '(?s)^(?P<level>[IWEF])(?P<time>\d{4} [\d:.]+) +(?P<pid>\d+) (?P<file>[^:]+):(?P<line>\d+)\] (?P<message>.*)$'
        timestamp:
          parse_from: attributes.time
          layout_type: gotime
          layout: "0102 15:04:05.000000"
        severity:
          parse_from: attributes.level
          mapping: { info: I, warn: W, error: E, fatal: F }
      - type: move
        from: attributes.message
        to: body

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL}
    compression: none
    retry_on_failure:
      initial_interval: 200ms
      max_interval: 2s
      max_elapsed_time: 0s
    sending_queue:
      enabled: ${env:DURABLE}
      storage: file_storage
      block_on_overflow: true

extensions:
  file_storage:
    directory: ${env:STATE}
    fsync: ${env:DURABLE}

service:
  extensions: [file_storage]
  telemetry:
    metrics:
      level: none
  pipelines:
    logs:
      receivers: [file_log]
      exporters: [otlp_http]
