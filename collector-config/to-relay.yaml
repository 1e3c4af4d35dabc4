# Pod logs -> Collector -> otelconv relay -> backend
#
#   otelconv relay --endpoint http://loki:3100/otlp &
#   otelcol --config collector-config/to-relay.yaml --feature-gates stanza.synchronousLogEmitter
#
# Without that feature gate the file reader saves its offsets while the last lines are still in memory, and a crash
# loses them.

extensions:
  file_storage:
    directory: ${env:STATE_DIRECTORY:-/var/lib/otelcol}
    create_directory: true
    fsync: true

receivers:
  file_log:
    include:
      - ${env:POD_LOGS:-/var/log/pods/kube-system_*/*/*.log}
    storage: file_storage
    start_at: beginning # The default skips what is already in the files.
    include_file_path: true # The container operator reads the pod's name from it.
    include_file_record_offset: true
    # Indentation is how the relay knows the lines of a stack or a multi-line value.
    preserve_leading_whitespaces: true
    preserve_trailing_whitespaces: true
    force_flush_period: 0s # Wait for the end of a line, however long it takes.
    retry_on_failure:
      enabled: true
      max_elapsed_time: 0s
    operators:
      - type: container
      - {type: remove, field: attributes.logtag, if: '"logtag" in attributes'}
      # A pod's path does not show its node. The downward API can set this variable from spec.nodeName.
      - {type: add, field: 'resource["k8s.node.name"]', value: 'EXPR(env("NODE_NAME"))', if: 'env("NODE_NAME") != ""'}

exporters:
  otlp_grpc:
    endpoint: ${env:RELAY_ADDRESS:-127.0.0.1:4317}
    tls:
      insecure: ${env:RELAY_PLAINTEXT:-true}
    timeout: 30s # The relay answers only after the backend has.
    retry_on_failure:
      initial_interval: 1s
      max_elapsed_time: 0s # The default drops a request after five minutes.
    sending_queue:
      # The offsets move once a line is queued, so the queue is on disk, and it waits when full.
      storage: file_storage
      block_on_overflow: true
      sizer: bytes
      queue_size: 1073741824
      num_consumers: 1 # The relay joins an entry across requests only if they come in order.
      # The start of an entry that a request cuts is stored twice, and larger requests cut fewer.
      batch:
        flush_timeout: 200ms
        min_size: 2097152
        max_size: 8388608

service:
  extensions: [file_storage]
  pipelines:
    logs:
      receivers: [file_log]
      exporters: [otlp_grpc]
