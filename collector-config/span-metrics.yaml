# otelconv's spans -> Collector -> trace backend, and metrics for Prometheus to scrape
#
#   BACKEND_URL=http://victorialogs:9428/insert/opentelemetry TRACES_URL=http://jaeger:4318 \
#     otelcol --config collector-config/from-otelconv.yaml --config collector-config/span-metrics.yaml
#
# The first file handles the logs, and this one replaces its traces pipeline. docs/dashboards.md has the queries.

extensions:
  file_storage:
    directory: ${env:STATE_DIRECTORY:-/var/lib/otelcol}
    create_directory: true
    fsync: true

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDRESS:-127.0.0.1:4317}
      http:
        endpoint: ${env:OTLP_HTTP_ADDRESS:-127.0.0.1:4318}

processors:
  # Each filter drops the spans that meet its conditions.
  filter/requests:
    trace_conditions:
      # A Trace block can be a second server span of the same request. Only the audit event's span has a status code.
      - span.kind != SPAN_KIND_SERVER or span.attributes["http.response.status_code"] == nil
      - span.attributes["verb"] == nil
  filter/reconciles:
    trace_conditions:
      - span.attributes["reconcileID"] == nil or not HasPrefix(span.name, "Reconcile")
  filter/pod_starts:
    trace_conditions:
      - span.name != "Start pod"
      # Such a span ends at the last step that the input shows, so it says nothing about the time to start.
      - span.attributes["otelconv.unfinished"] == true and span.status.code != STATUS_CODE_ERROR

  transform/request_names:
    trace_statements:
      # Any client can make up resources, and their names would use up the limit on series.
      - set(span.name, span.attributes["http.request.method"])
        where span.attributes["http.response.status_code"] >= 400 and span.attributes["http.response.status_code"] < 500
      # These requests last for as long as the client likes, so they would distort the latency of the others.
      - set(span.name, "Long-running") where IsMatch(span.attributes["url.path"],
        "^/api/v1/(namespaces/[^/]+/)?(pods|services|nodes)/[^/]+/(attach|exec|log|portforward|proxy)(/|$$)")

  # The connectors give all series the resource of the first span, which would label them with the wrong pod.
  transform/no_resource:
    metric_statements:
      - keep_keys(resource.attributes, [])

connectors:
  span_metrics/requests:
    <<: &counting
      metrics_flush_interval: ${env:METRICS_INTERVAL:-60s} # Prometheus must scrape more often than this.
      # The limit on series holds for each resource, so all spans of a cluster count as one resource.
      resource_metrics_key_attributes: [k8s.cluster.name]
      aggregation_cardinality_limit: 2000
      series_expiration: 168h
    namespace: k8s.request
    exclude_dimensions: [span.kind, status.code, collector.instance.id]
    dimensions: [name: k8s.cluster.name]
    calls_dimensions: [name: http.response.status_code]
    histogram:
      unit: s
      explicit:
        buckets: [5ms, 25ms, 100ms, 250ms, 500ms, 1s, 2500ms, 5s, 15s, 30s, 60s]
  span_metrics/reconciles:
    <<: *counting
    namespace: k8s.reconcile
    exclude_dimensions: [span.kind, collector.instance.id]
    dimensions: [name: k8s.cluster.name]
    histogram:
      disable: true # A reconcile's span covers only its log lines, so its duration is a lower bound.
  span_metrics/pod_starts:
    <<: *counting
    namespace: k8s.pod.start
    exclude_dimensions: [service.name, span.name, span.kind, collector.instance.id]
    dimensions: [name: k8s.cluster.name]
    calls_dimensions: [name: k8s.namespace.name]
    histogram:
      unit: s
      explicit:
        buckets: [1s, 2s, 5s, 10s, 20s, 30s, 1m, 2m, 5m, 10m]

exporters:
  otlp_http/traces:
    endpoint: ${env:TRACES_URL}
    # If otelconv did the retrying, the connectors would count each attempt. So spans wait in a queue on disk.
    retry_on_failure:
      initial_interval: 1s
      max_elapsed_time: 0s # The default drops a request after five minutes.
    sending_queue:
      storage: file_storage
      queue_size: 1000000000 # Only the disk limits it.
  prometheus:
    endpoint: ${env:METRICS_ADDRESS:-127.0.0.1:8889}
    without_scope_info: true

service:
  extensions: [file_storage]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [otlp_http/traces]
    traces/requests:
      receivers: [otlp]
      processors: [filter/requests, transform/request_names]
      exporters: [span_metrics/requests]
    traces/reconciles:
      receivers: [otlp]
      processors: [filter/reconciles]
      exporters: [span_metrics/reconciles]
    traces/pod_starts:
      receivers: [otlp]
      processors: [filter/pod_starts]
      exporters: [span_metrics/pod_starts]
    metrics:
      receivers: [span_metrics/requests, span_metrics/reconciles, span_metrics/pod_starts]
      processors: [transform/no_resource]
      exporters: [prometheus]
