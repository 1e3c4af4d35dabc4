# The Collector's side of relay.py: klog records parsed by the transform processor, configured for the least CPU.
# The header is cut by position, which costs less than one regular expression over the line. Like the relay, it has
# no queue and no compression. Unlike the relay, it joins no lines, makes no spans, masks nothing, leaves every value
# a string, and is told the year.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDRESS}
      http:
        endpoint: ${env:OTLP_HTTP_ADDRESS}

processors:
  transform:
    error_mode: silent
    log_statements:
      - context: log
        conditions:
          - IsMatch(body, "^[IWEF]\\d{4} ")
        statements:
          - set(cache["end"], Index(body, "] "))
          - set(time, Time(Concat(["2026", Substring(body, 1, 20)], ""), "%Y%m%d %H:%M:%S.%f", "UTC"))
          - set(severity_text, Substring(body, 0, 1))
          - set(severity_number, SEVERITY_NUMBER_INFO) where severity_text == "I"
          - set(severity_number, SEVERITY_NUMBER_WARN) where severity_text == "W"
          - set(severity_number, SEVERITY_NUMBER_ERROR) where severity_text == "E"
          - set(severity_number, SEVERITY_NUMBER_FATAL) where severity_text == "F"
          - set(attributes["process.pid"], Int(Trim(Substring(body, 22, 7))))
          - set(cache["caller"], Split(Substring(body, 30, cache["end"] - 30), ":"))
          - set(attributes["code.file.path"], cache["caller"][0])
          - set(attributes["code.line.number"], Int(cache["caller"][1]))
          - set(body, Substring(body, cache["end"] + 2, Len(body) - cache["end"] - 2))
      - context: log
        conditions:
          - HasPrefix(body, "\"")
        statements:
          - set(cache["end"], Index(body, "\" "))
          - >-
            merge_maps(attributes, ParseKeyValue(Substring(body, cache["end"] + 2, Len(body) - cache["end"] - 2)),
            "insert") where cache["end"] > 0
          - set(body, Substring(body, 1, cache["end"] - 1)) where cache["end"] > 0
          - set(body, Trim(body, "\"")) where cache["end"] < 0

exporters:
  otlp_grpc:
    endpoint: ${env:BACKEND_URL}
    tls:
      insecure: true
    <<: &direct
      compression: none
      timeout: 60s
      sending_queue:
        enabled: false
  otlp_http:
    endpoint: ${env:BACKEND_URL}
    <<: *direct

service:
  pipelines:
    logs:
      receivers: [otlp]
      processors: [transform]
      exporters: ["${env:EXPORTER}"]
