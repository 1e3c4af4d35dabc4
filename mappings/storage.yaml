description: etcd's reports of slow calls, which are put under the API request that made them.

when:
  keys: [expected-duration, request]

keys:
  took: {role: storage-time}

examples:
  - line: '{"level":"warn","ts":"2031-03-09T07:41:02.250Z","msg":"apply request took too long","took":"120ms","expected-duration":"100ms","request":"key:\"/registry/pods/shop/cart-0\" "}'
    attributes: {took: 120ms, duration_ms: 120.0}
  - line: '{"level":"warn","ts":"2031-03-09T07:41:02.250Z","msg":"apply request took too long","took":"1.5s","request":"key:\"/registry/nodes/n1\" "}'
    attributes: {took: 1.5s, duration_ms: 1500.0}
