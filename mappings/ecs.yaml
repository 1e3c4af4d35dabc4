description: The Elastic Common Schema, with dotted keys or nested maps.

when:
  keys: [ecs.version, ecs, error.stack_trace]

keys:
  log:
    derive:
      log.level: {member: level}
      log.logger: {member: logger}
  error.type: {rename: exception.type}
  process.thread.name: {rename: thread.name}
  trace.id: {role: trace-id}
  span.id: {role: span-id}

examples:
  - line: '{"@timestamp":"2031-03-09T07:41:02Z","log":{"level":"ERROR","logger":"shop.Cart"},"message":"Failed","error":{"type":"java.io.IOException","message":"full","stack_trace":"java.io.IOException: full"},"ecs":{"version":"8.11"}}'
    severity: 17
    scope: shop.Cart
    attributes: {exception.type: java.io.IOException, exception.message: full}
    absent: [error]
