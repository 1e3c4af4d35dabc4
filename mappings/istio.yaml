description: The logger's name in Istio's JSON.

# Elsewhere `scope` is the scope of a request or a token; Istio is the one that has it beside `time` and `msg`.
when:
  keys: [time]
  json: true

keys:
  scope: {role: logger}

examples:
  - line: '{"level":"info","time":"2031-03-09T07:41:02.250417Z","scope":"ads","msg":"Pushed"}'
    scope: ads
