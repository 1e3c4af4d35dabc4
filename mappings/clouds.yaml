description: The log exports of Amazon CloudWatch, Azure Monitor and Google Cloud Logging.

# Envelopes are tried in this order. An object that has a message of its own is a program's entry, and no envelope.
envelopes:
  cloudwatch-events:
    has: ["events[].message", "events[].timestamp", "events[].ingestionTime"]
    lacks: &own-message [msg, message]
    line: events[].message
    time: events[].timestamp
    resource:
      cloud.provider: {from: "events[].logStreamName", as: aws}
      service.name:
        - {from: "events[].logStreamName", pattern: '^kube-apiserver-audit-[0-9a-f]{32}$', as: kube-apiserver}
        - {from: "events[].logStreamName", pattern: '^([a-z-]+)-[0-9a-f]{32}$'}
      service.instance.id: events[].logStreamName
    attributes:
      log.record.uid: events[].eventId
    drop: [searchedLogStreams, nextToken, NextToken, nextForwardToken, nextBackwardToken, ResponseMetadata]

  cloudwatch-empty-search:
    has: [events, searchedLogStreams]
    lacks: *own-message
    matches: {events: '^\[\s*\]$'}
    skip: true

  cloudwatch-empty-page:
    like: cloudwatch-empty-search
    has: [events, nextForwardToken]

  cloudwatch-control:
    has: [messageType, logEvents]
    lacks: *own-message
    matches: {messageType: ^CONTROL_MESSAGE$}
    skip: true

  cloudwatch-subscription:
    has: ["logEvents[].message", "logEvents[].timestamp"]
    lacks: *own-message
    line: logEvents[].message
    time: logEvents[].timestamp
    resource:
      cloud.provider: {from: logGroup, as: aws}
      cloud.account.id: owner
      k8s.cluster.name: {from: logGroup, pattern: '^/aws/(?:eks|containerinsights)/([^/]+)/'}
      service.name:
        - {from: logStream, pattern: '^kube-apiserver-audit-[0-9a-f]{32}$', as: kube-apiserver}
        - {from: logStream, pattern: '^([a-z-]+)-[0-9a-f]{32}$'}
      service.instance.id: logStream
      cloudwatch.log.group.name: logGroup
    attributes:
      log.record.uid: logEvents[].id
    drop: [messageType, subscriptionFilters]

  cloudwatch-event:
    has: [message, timestamp, ingestionTime]
    lacks: [msg, level, severity]
    line: message
    time: timestamp
    resource:
      cloud.provider: {from: logStreamName, as: aws}
      service.name:
        - {from: logStreamName, pattern: '^kube-apiserver-audit-[0-9a-f]{32}$', as: kube-apiserver}
        - {from: logStreamName, pattern: '^([a-z-]+)-[0-9a-f]{32}$'}
      service.instance.id: logStreamName
    attributes:
      log.record.uid: eventId

  cloudwatch-insights:
    has: ["@message", "@timestamp"]
    only: true
    line: "@message"
    entry: "@message"
    time: "@timestamp"
    resource:
      service.name:
        - {from: "@logStream", pattern: '^kube-apiserver-audit-[0-9a-f]{32}$', as: kube-apiserver}
        - {from: "@logStream", pattern: '^([a-z-]+)-[0-9a-f]{32}$'}
      service.instance.id: "@logStream"
    keep: ["@log", "@ingestionTime"]
    drop: "@ptr"

  azure:
    has: [properties.log, category]
    lacks: *own-message
    line: properties.log
    entry: properties.log
    time: time
    iostream: properties.stream
    separate: category
    resource:
      cloud.provider: {from: resourceId, as: azure}
      cloud.resource_id: resourceId
      cloud.account.id: {from: resourceId, pattern: '(?i)^/subscriptions/([^/]+)'}
      k8s.cluster.name: {from: resourceId, pattern: '(?i)/managedClusters/([^/]+)$'}
      service.name: [{from: category, pattern: ^kube-audit, as: kube-apiserver}, category]
      service.instance.id: properties.pod
      k8s.pod.name: properties.pod
      container.id: properties.containerID
    # This level is the same for all lines, whatever they say.
    drop: [operationName, level, Level]

  azure-records:
    has: ["records[].properties", "records[].category"]
    lacks: *own-message
    entry: records[]

  google-audit:
    has: [protoPayload.methodName, protoPayload.resourceName, timestamp]
    lacks: *own-message
    matches: {protoPayload.serviceName: '^k8s\.io$'}
    fields: protoPayload
    time: timestamp
    level: severity
    resource:
      cloud.provider: {from: logName, as: gcp}
      cloud.account.id: resource.labels.project_id
      cloud.region: &region {from: resource.labels.location, pattern: '^([a-z]+-[a-z]+\d+)'}
      k8s.cluster.name: resource.labels.cluster_name
      service.name: {from: protoPayload.methodName, as: kube-apiserver}
    attributes:
      auditID: [operation.id, insertId]
      verb: {from: protoPayload.methodName, pattern: '(\w+)$'}
      requestURI:
        - {from: protoPayload.resourceName, pattern: '^core/(v1(?:/.*)?)$', as: '/api/\1'}
        - {from: protoPayload.resourceName, pattern: '^(?!apis?/|openapi/|openid/)([^/]+/v\d\w*/.*)$', as: '/apis/\1'}
        - {from: protoPayload.resourceName, pattern: '^/?(.*)$', as: '/\1'}
      user.name: protoPayload.authenticationInfo.principalEmail
      client: protoPayload.requestMetadata.callerIp
      userAgent: protoPayload.requestMetadata.callerSuppliedUserAgent
      # Google keeps a gRPC code in place of the status. These stand for one status each, and 0 for 200 or 201.
      http.response.status_code:
        - {from: protoPayload.status.code, pattern: ^16$, as: "401", number: true}
        - {from: protoPayload.status.code, pattern: ^7$, as: "403", number: true}
        - {from: protoPayload.status.code, pattern: ^5$, as: "404", number: true}
        - {from: protoPayload.status.code, pattern: ^(6|10)$, as: "409", number: true}
        - {from: protoPayload.status.code, pattern: ^8$, as: "429", number: true}
      annotations: labels
      requestObject: protoPayload.request
      responseObject: protoPayload.response
      log.record.uid: insertId
    drop: [protoPayload.@type, operation.producer]

  google-audit-trimmed:
    like: google-audit
    matches: {protoPayload.methodName: '^io\.k8s\.'}

  google-container:
    has: [logName, resource.labels.container_name, timestamp]
    lacks: *own-message
    line: [textPayload, jsonPayload.MESSAGE]
    message: [jsonPayload.message, jsonPayload.msg, protoPayload.methodName]
    fields: [jsonPayload, protoPayload]
    time: timestamp
    level: severity
    separate: logName
    resource:
      cloud.provider: {from: logName, as: gcp}
      cloud.account.id: resource.labels.project_id
      cloud.region: *region
      k8s.cluster.name: resource.labels.cluster_name
      k8s.node.name: 'labels.compute\.googleapis\.com/resource_name'
      k8s.namespace.name: resource.labels.namespace_name
      k8s.pod.name: resource.labels.pod_name
      k8s.container.name: resource.labels.container_name
    attributes:
      code.file.path: sourceLocation.file
      code.line.number: {from: sourceLocation.line, number: true}
      code.function.name: sourceLocation.function
      log.record.uid: insertId
      trace_id: {from: trace, pattern: '([0-9a-f]{32})$'}

  google:
    like: google-container
    has: [logName, resource.type, timestamp]
    resource:
      k8s.node.name: resource.labels.node_name
      service.name:
        - {from: resource.labels.component_name, pattern: ^(apiserver|scheduler|controller-manager)$, as: 'kube-\1'}
        - resource.labels.component_name
        - jsonPayload.SYSLOG_IDENTIFIER
        - protoPayload.serviceName

  # `--format=json(...)` leaves out members.
  google-text: {like: google, has: [textPayload, timestamp]}
  google-json: {like: google, has: [jsonPayload, timestamp]}
  google-proto: {like: google, has: [protoPayload, timestamp]}

  google-entries:
    has: ["entries[].logName", "entries[].resource"]
    lacks: *own-message
    entry: entries[]
    drop: nextPageToken

examples:
  - line: '{"events":[{"logStreamName":"kube-scheduler-00112233445566778899aabbccddeeff","timestamp":1930808462000,"message":"W0309 07:41:02.250000 9 queue.go:4] \"Queue is long\" size=90","ingestionTime":1930808463000,"eventId":"17"}],"searchedLogStreams":[]}'
    body: Queue is long
    severity: 13
    time: "2031-03-09T07:41:02.25Z"
    attributes: {size: 90, log.record.uid: "17"}
    resource: {service.name: kube-scheduler, cloud.provider: aws}
  - line: '{"messageType":"DATA_MESSAGE","logEvents":[{"id":"4","timestamp":1930808462000,"message":"level=error msg=denied"}],"owner":"000000000000","logGroup":"/aws/eks/shop/cluster","logStream":"authenticator-00112233445566778899aabbccddeeff"}'
    body: denied
    time: "2031-03-09T07:41:02Z"
    resource: {service.name: authenticator, k8s.cluster.name: shop, cloud.account.id: "000000000000"}
  - line: '{"records":[{"category":"kube-apiserver","time":"2031-03-09T07:41:03.0000000Z","resourceId":"/SUBSCRIPTIONS/0/RESOURCEGROUPS/G/PROVIDERS/MICROSOFT.CONTAINERSERVICE/MANAGEDCLUSTERS/SHOP","properties":{"log":"E0309 07:41:02.250000 1 a.go:1] Store is down\n","stream":"stderr","pod":"kube-apiserver-5f6d7c8b9-x2k4p"}}]}'
    body: Store is down
    severity: 17
    attributes: {log.iostream: stderr}
    resource: {service.name: kube-apiserver, k8s.pod.name: kube-apiserver-5f6d7c8b9-x2k4p, k8s.cluster.name: SHOP}
  - line: '{"jsonPayload":{"message":"\"Cannot bind\" err=\"no room\" pod=\"shop/cart-0\""},"logName":"projects/p/logs/s","resource":{"type":"k8s_control_plane_component","labels":{"component_name":"scheduler"}},"severity":"ERROR","sourceLocation":{"file":"bind.go","line":"7"},"timestamp":"2031-03-09T07:41:02.25Z"}'
    body: Cannot bind
    severity: 17
    attributes: {exception.message: no room, k8s.object.name: cart-0, code.file.path: bind.go, code.line.number: 7}
    resource: {service.name: kube-scheduler}
  - line: '{"protoPayload":{"serviceName":"k8s.io","methodName":"io.k8s.apps.v1.deployments.patch","resourceName":"apps/v1/namespaces/shop/deployments/web","authenticationInfo":{"principalEmail":"ci"},"requestMetadata":{"callerIp":"192.0.2.4"},"status":{"code":7}},"operation":{"id":"00000000-1111-4222-8333-444444444444"},"logName":"projects/p/logs/a","timestamp":"2031-03-09T07:41:02.25Z"}'
    body: patch /apis/apps/v1/namespaces/shop/deployments/web
    trace_id: "00000000111142228333444444444444"
    attributes:
      {user.name: ci, client.address: 192.0.2.4, http.response.status_code: 403, k8s.object.kind: Deployment}
