description: The JSON of log4j, logstash's encoder and Quarkus.

when:
  keys: [loggerName, logger_name]

keys:
  instant: {role: time}
  thread: {rename: thread.name}
  threadName: {rename: thread.name}
  thread_name: {rename: thread.name}
  threadId: {rename: thread.id}

examples:
  - line: '{"instant":{"epochSecond":1930808462,"nanoOfSecond":7},"thread":"main","level":"WARN","loggerName":"shop.Cart","message":"Slow"}'
    scope: shop.Cart
    time: "2031-03-09T07:41:02.000000007Z"
    attributes: {thread.name: main}
  - line: '{"timestamp":"2031-03-09T07:41:02Z","loggerName":"shop.Cart","level":"ERROR","message":"Failed","exception":{"refId":1,"exceptionType":"java.io.IOException","message":"full","frames":[]}}'
    attributes: {exception.type: java.io.IOException, exception.message: full}
