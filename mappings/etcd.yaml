description: etcd's traces of slow operations, each of which becomes a span.

when:
  keys: [steps]

keys:
  operation: {role: span-name}
  start: {role: span-start}
  end: {role: span-end}

examples:
  - line: '{"level":"info","ts":"2031-03-09T07:41:02.250Z","msg":"trace[41] put","duration":"120ms","start":"2031-03-09T07:41:02.130Z","end":"2031-03-09T07:41:02.250Z","steps":[]}'
    spans: [put]
