description: Requests, in Trace blocks, "HTTP" lines, audit events and access logs.

# Words such as `url` and `client` mean this only in an entry that is about a request.
when:
  trace_block: true
  keys: [URI, requestURI, audit-ID, auditID, srcIP]

keys:
  stageTimestamp: {role: time}
  requestReceivedTimestamp: {role: request-start}
  auditID: {role: audit-id}
  audit-ID: {role: audit-id, rename: auditID}
  audit-id: {role: audit-id, rename: auditID}
  verb: {role: verb}
  URI: {role: url}
  requestURI: {role: url}
  url: {role: url}
  userAgent: {rename: user_agent.original}
  user-agent: {rename: user_agent.original}
  srcIP: {role: client}
  client: {role: client}
  sourceIPs: {role: client}
  latency: {role: duration}
  resp: {rename: http.response.status_code}
  responseStatus: {derive: {http.response.status_code: {member: code}}}
  user: {derive: {user.name: {member: username}}}
  objectRef: {role: object-reference}

examples:
  - line: 'I0309 07:41:02.000100       1 httplog.go:9] "HTTP" verb="GET" URI="/apis/apps/v1/namespaces/shop/deployments/web?timeout=5s" latency="1.25ms" userAgent="probe/2" audit-ID="00000000-1111-4222-8333-444444444444" srcIP="[::1]:4100" resp=200'
    trace_id: "00000000111142228333444444444444"
    attributes:
      url.path: /apis/apps/v1/namespaces/shop/deployments/web
      url.query: timeout=5s
      user_agent.original: probe/2
      client.address: "::1"
      client.port: 4100
      duration_ms: 1.25
      http.response.status_code: 200
      k8s.namespace.name: shop
      k8s.object.kind: Deployment
      k8s.object.name: web
  - line: '{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"00000000-1111-4222-8333-444444444444","stage":"ResponseComplete","requestURI":"/api/v1/namespaces/shop/pods","verb":"create","user":{"username":"ci"},"sourceIPs":["192.0.2.4"],"objectRef":{"resource":"pods","namespace":"shop","name":"cart-0"},"responseStatus":{"code":201},"requestReceivedTimestamp":"2031-03-09T07:41:02.000000Z","stageTimestamp":"2031-03-09T07:41:02.004000Z"}'
    body: create /api/v1/namespaces/shop/pods
    severity: 9
    spans: [Create pods]
    time: "2031-03-09T07:41:02.004Z"
    attributes:
      {level: Metadata, user.name: ci, client.address: 192.0.2.4, duration_ms: 4.0, k8s.object.name: cart-0}
  - line: '{"level":"info","ts":1930808462,"msg":"Fetching","url":"https://example.test/chart.tgz"}'
    absent: [url.path]
