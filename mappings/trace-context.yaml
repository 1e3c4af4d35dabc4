description: W3C trace context that a program logged itself. A value that is no valid id stays an attribute.

keys:
  trace_id: {role: trace-id}
  traceID: {role: trace-id}
  traceId: {role: trace-id}
  span_id: {role: span-id}
  spanID: {role: span-id}
  spanId: {role: span-id}
  "@tr": {role: trace-id}
  "@sp": {role: span-id}
  traceparent: {role: traceparent}

examples:
  - line: '{"level":"info","ts":1930808462,"msg":"Paid","traceparent":"00-000102030405060708090a0b0c0d0e0f-0001020304050607-01"}'
    trace_id: 000102030405060708090a0b0c0d0e0f
  - line: '{"level":"info","ts":1930808462,"msg":"Paid","trace_id":41}'
    trace_id: ""
    attributes: {trace_id: 41}
