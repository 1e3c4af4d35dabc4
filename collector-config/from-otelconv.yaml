# otelconv -> Collector -> backend
#
#   BACKEND_URL=http://loki:3100/otlp otelcol --config collector-config/from-otelconv.yaml &
#   otelconv send /var/log/pods --follow --state state/ --endpoint localhost:4317
#
# By default a Collector answers once it has queued a request in memory, and otelconv would move its checkpoint past
# records that a crash can still lose. This one has no queue and no batch processor, so its answer is the backend's.
# otelconv does the retrying, and the log files are the buffer.
#
# The backend's answer to spans reaches otelconv too, which sends only logs to one that takes no traces.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDRESS:-127.0.0.1:4317}
      http:
        endpoint: ${env:OTLP_HTTP_ADDRESS:-127.0.0.1:4318}

processors:
  # VictoriaLogs merges a record's attributes with its resource's, so the writer's namespace would hide the namespace
  # that the record is about. This gives it the same two fields as otelconv does when it sends there directly.
  transform/victorialogs:
    error_mode: ignore
    log_statements:
      - conditions:
          - &is_needed >-
            resource.attributes["k8s.namespace.name"] != nil
            and IsMatch("${env:BACKEND_URL:-none}", "/insert/opentelemetry/?$$")
        statements:
          - set(log.attributes["k8s.namespace.name"], resource.attributes["k8s.namespace.name"])
            where log.attributes["k8s.namespace.name"] == nil
          - set(log.attributes["resource.k8s.namespace.name"], resource.attributes["k8s.namespace.name"])
            where log.attributes["k8s.namespace.name"] != resource.attributes["k8s.namespace.name"]
      - conditions: [*is_needed]
        statements:
          - delete_key(resource.attributes, "k8s.namespace.name")

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://127.0.0.1:3100/otlp}
    timeout: 8s # Under otelconv's 10 s, so that it hears the answer.
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false

service:
  pipelines:
    logs:
      receivers: [otlp]
      processors: [transform/victorialogs]
      exporters: [otlp_http]
    traces:
      receivers: [otlp]
      exporters: [otlp_http]
