description: The envelopes of log shippers, log stores and programs that pass on another's lines.

# Envelopes are tried in this order. An object that has a message of its own is a program's entry, and no envelope.
envelopes:
  elasticsearch-hit:
    has: [_source, _index]
    lacks: &own-message [msg, message]
    entry: _source
    attributes: {log.record.uid: _id}
    drop: [_type, _score, _version, _ignored, sort, fields, highlight]

  elasticsearch-search:
    has: ["hits.hits[]._source", "hits.hits[]._index"]
    lacks: *own-message
    entry: hits.hits[]
    drop: [took, timed_out, _shards, _scroll_id, pit_id, hits.total, hits.max_score, aggregations]

  loki-query:
    has: ["data.result[].values", "data.result[].stream"]
    lacks: *own-message
    entry: data.result[]
    drop: [status, data.resultType, data.stats, data.encodingFlags]

  loki-push:
    has: ["streams[].stream", "streams[].values"]
    lacks: *own-message
    entry: streams[]
    drop: dropped_entries

  loki-stream:
    has: [stream, "values[].1"]
    lacks: *own-message
    matches: {"values[].0": '^\d{19}$'}
    line: values[].1
    time: values[].0
    level: [stream.level, stream.detected_level]
    iostream: stream.stream
    separate: stream
    resource:
      k8s.cluster.name: [stream.k8s_cluster_name, stream.cluster]
      k8s.node.name: [stream.k8s_node_name, stream.node_name]
      k8s.namespace.name: [stream.k8s_namespace_name, stream.namespace]
      k8s.pod.name: [stream.k8s_pod_name, stream.pod]
      k8s.container.name: [stream.k8s_container_name, stream.container]
      service.name: {from: stream.service_name, pattern: '^(?!unknown_service)(.+)'}
    attributes: {metadata: "values[].2"}

  logcli:
    has: [line, timestamp]
    only: true
    line: line
    time: timestamp
    level: [labels.level, labels.detected_level]
    iostream: labels.stream
    separate: labels
    resource:
      k8s.cluster.name: [labels.k8s_cluster_name, labels.cluster]
      k8s.node.name: [labels.k8s_node_name, labels.node_name]
      k8s.namespace.name: [labels.k8s_namespace_name, labels.namespace]
      k8s.pod.name: [labels.k8s_pod_name, labels.pod]
      k8s.container.name: [labels.k8s_container_name, labels.container]
      service.name: {from: labels.service_name, pattern: '^(?!unknown_service)(.+)'}

  fluent:
    has: [log, kubernetes.pod_name, kubernetes.namespace_name]
    line: log
    time: [time, "@timestamp", date]
    iostream: stream
    partial: [{_p: ^P}, {logtag: ^P}]
    resource:
      k8s.namespace.name: [kubernetes.namespace_name, kubernetes.pod_namespace, kubernetes.namespace]
      k8s.pod.name: [kubernetes.pod_name, kubernetes.pod.name]
      k8s.pod.uid: [kubernetes.pod_id, kubernetes.pod_uid, kubernetes.pod.uid]
      k8s.container.name: [kubernetes.container_name, kubernetes.container.name]
      k8s.node.name: [kubernetes.host, kubernetes.pod_node_name, kubernetes.node.name]
      container.id: [kubernetes.docker_id, docker.container_id]
    drop: [_p, logtag]

  # The CRI parsers of Fluentd and Fluent Bit name the line `message`. With a level beside it, it is a program's own.
  fluent-message:
    like: fluent
    has: [message, kubernetes.pod_name, kubernetes.namespace_name, kubernetes.container_name]
    lacks: [level, severity]
    line: message

  # The shipper has parsed the program's JSON, and kept no line.
  fluent-merged:
    like: fluent
    has: [kubernetes.pod_name, kubernetes.namespace_name, kubernetes.container_name, kubernetes.pod_id]
    line: []
    fields: [., log_processed]

  vector:
    like: fluent
    has: [message, kubernetes.pod_name, kubernetes.pod_namespace, source_type]
    line: message
    time: timestamp

  filebeat:
    like: fluent
    has: [message, kubernetes.pod.name, kubernetes.container.name, "@timestamp"]
    lacks: [level, severity]
    line: message

  # Without the Kubernetes filter.
  fluent-stream:
    has: [log, stream]
    only: true
    line: log
    time: [time, "@timestamp", date]
    iostream: stream
    partial: [{_p: ^P}, {logtag: ^P}]
    keep: [tag, attrs]
    drop: [_p, logtag]

  fluent-tail:
    like: fluent-stream
    has: [log, date]

  fluent-indexed:
    like: fluent-stream
    has: [log, "@timestamp"]

  fluentd-docker:
    has: [log, container_id, container_name, source]
    line: log
    time: [time, "@timestamp", date]
    iostream: source
    partial: {partial_last: ^false$}
    resource:
      container.id: container_id
      container.name: container_name
      service.name: {from: container_name, pattern: '^/?(.+)'}
    drop: [partial_message, partial_id, partial_ordinal, partial_last]

  stern:
    has: [message, podName, containerName, nodeName]
    only: true
    line: message
    time: timestamp
    resource:
      k8s.namespace.name: namespace
      k8s.pod.name: podName
      k8s.container.name: containerName
      k8s.node.name: nodeName
    keep: [labels, annotations]

  stern-extended:
    has: [message, pod, container]
    only: true
    line: message
    entry: message
    resource: {k8s.namespace.name: namespace, k8s.pod.name: pod, k8s.container.name: container}

  go-test-output:
    has: [Action, Output]
    lacks: *own-message
    matches: {Action: '^(build-)?output$'}
    line: Output
    time: Time
    separate: [Package, Test, ImportPath]
    partial: {Output: '[^\n]\Z'}
    attributes: {test.suite.name: [Package, ImportPath], test.case.name: Test}
    drop: Action

  go-test-result:
    has: [Action, Package]
    matches: {Action: ^(start|run|pause|cont|pass|bench|fail|skip)$}
    only: true
    message: Action
    time: Time
    level: Action
    levels: {start: 5, run: 5, pause: 5, cont: 5, bench: 9, pass: 9, skip: 9, fail: 17}
    separate: [Package, Test, Action]
    attributes: {test.suite.name: Package, test.case.name: Test}
    keep: [Elapsed, FailedBuild]

  talos-service:
    has: [msg, talos-time, talos-service]
    line: msg
    time: talos-time
    level: talos-level
    resource: {service.name: talos-service}

  talos-kernel:
    has: [msg, talos-time, facility]
    message: msg
    time: talos-time
    level: talos-level
    resource:
      service.name: {from: facility, as: kernel}

  k0s:
    syntax: logfmt
    has: [time, level, msg, component, stream]
    matches: {stream: ^std(out|err)$, level: ^info$}
    only: true
    line: msg
    time: time
    iostream: stream
    # k0s cuts a line when its buffer of 16 KiB is full, and does not mark the last piece.
    partial: {chunk: ., msg: '(?s)^.{16381}'}
    resource: {service.name: component}
    drop: [level, chunk]

  cloudnative-pg:
    has: [msg, logger, record.error_severity]
    matches: {msg: ^record$}
    message: record.message
    fields: record
    time: [record.log_time, ts]
    level: record.error_severity
    levels: {LOG: 9, DEBUG1: 5, DEBUG2: 4, DEBUG3: 3, DEBUG4: 2, DEBUG5: 1, PANIC: 24}
    drop: [msg, level]

  cloudnative-pg-pooler:
    like: cloudnative-pg
    has: [msg, record.msg, record.level, record.pid]
    message: record.msg
    time: [record.timestamp, ts]
    level: record.level

examples:
  - line: '{"date":1930808462.3,"log":"2031-03-09T07:41:02.3Z stderr F E0309 07:41:02.250000 1 a.go:1] Cart is lost","kubernetes":{"pod_name":"cart-0","namespace_name":"shop","container_name":"web","host":"n1","labels":{"app":"cart"}}}'
    body: Cart is lost
    severity: 17
    attributes: {log.iostream: stderr, kubernetes.labels: {app: cart}}
    resource: {k8s.pod.name: cart-0, k8s.namespace.name: shop, k8s.container.name: web, k8s.node.name: n1}
  - line: '{"hits":{"hits":[{"_index":"logs","_id":"a1","_source":{"@timestamp":"2031-03-09T07:41:02.25Z","log":"Opened\n","stream":"stdout"}}]}}'
    body: Opened
    time: "2031-03-09T07:41:02.25Z"
    attributes: {log.record.uid: a1, _index: logs}
  - line: '{"status":"success","data":{"resultType":"streams","result":[{"stream":{"pod":"cart-0","app":"cart"},"values":[["1930808462250000000","level=warn msg=Slow"]]}]}}'
    body: Slow
    time: "2031-03-09T07:41:02.25Z"
    attributes: {stream.app: cart}
    resource: {k8s.pod.name: cart-0}
  - line: '{"labels":{"pod":"cart-0"},"line":"level=warn msg=Slow","timestamp":"2031-03-09T07:41:02.25Z"}'
    body: Slow
    resource: {k8s.pod.name: cart-0}
  - line: '{"pod":"cart-0","container":"web","message":{"level":"warn","ts":1930808462,"msg":"Slow"}}'
    body: Slow
    resource: {k8s.container.name: web}
  - line: '{"Time":"2031-03-09T07:41:02.25Z","Action":"fail","Package":"shop/cart","Test":"TestPay","Elapsed":0.5}'
    body: fail
    severity: 17
    attributes: {test.case.name: TestPay, Elapsed: 0.5}
  - line: '{"msg":"W0309 07:41:02.250000 1 a.go:1] Disk is low","talos-level":"info","talos-service":"kubelet","talos-time":"2031-03-09T07:41:02.26Z"}'
    severity: 13
    resource: {service.name: kubelet}
  - line: 'time="2031-03-09 07:41:02" level=info msg="E0309 07:41:02.250000 1 a.go:1] \"Sync failed\" n=2" component=kube-proxy stream=stderr'
    body: Sync failed
    time: "2031-03-09T07:41:02.25Z"
    resource: {service.name: kube-proxy}
  - line: '{"level":"info","ts":1930808463,"logger":"postgres","msg":"record","record":{"log_time":"2031-03-09 07:41:02.250 UTC","error_severity":"FATAL","message":"role is unknown","user_name":"app"}}'
    body: role is unknown
    severity: 21
    scope: postgres
    time: "2031-03-09T07:41:02.25Z"
    attributes: {user_name: app}
  - line: '{"level":"warn","time":"2031-03-09T07:41:02Z","message":"Evicted","pod":"cart-0","container":"web"}'
    body: Evicted
    attributes: {container: web}
