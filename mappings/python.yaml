description: The attributes of a Python log record, as JSON formatters print them.

when:
  keys: [levelname]

keys:
  name: {role: logger}
  pathname: {rename: code.file.path}
  lineno: {rename: code.line.number}
  funcName: {rename: code.function.name}
  threadName: {rename: thread.name}

examples:
  - line: '{"asctime": "2031-03-09 07:41:02,250", "levelname": "CRITICAL", "name": "cart", "lineno": 9, "message": "Down"}'
    body: Down
    severity: 21
    scope: cart
    time: "2031-03-09T07:41:02.25Z"
    attributes: {code.line.number: 9}
