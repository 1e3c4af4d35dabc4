description: The time, level, message, logger, caller and error of JSON and logfmt entries.

# Where an entry has two keys with one role, the one listed first gets it.
keys:
  ts: {role: time}
  time: {role: time}
  timestamp: {role: time}
  "@timestamp": {role: time}
  T: {role: time}
  t: {role: time}
  "@t": {role: time}
  asctime: {role: time}
  Timestamp: {role: time}
  timeMillis: {role: time}
  level: {role: level}
  severity: {role: level}
  lvl: {role: level}
  L: {role: level}
  log.level: {role: level}
  "@level": {role: level}
  "@l": {role: level}
  levelname: {role: level}
  log_level: {role: level}
  LogLevel: {role: level}
  Level: {role: level}
  msg: {role: message}
  message: {role: message}
  M: {role: message}
  "@message": {role: message}
  "@m": {role: message}
  "@mt": {role: message}
  Message: {role: message}
  RenderedMessage: {role: message}
  MessageTemplate: {role: message}
  logger: {role: logger}
  N: {role: logger}
  logger_name: {role: logger}
  loggerName: {role: logger}
  log.logger: {role: logger}
  SourceContext: {role: logger}
  caller: {role: caller}
  C: {role: caller}
  source:
    role: caller
    derive:
      code.file.path: {member: file}
      code.line.number: {member: line}
      code.function.name: {member: function}
  src: {role: caller}
  file: {role: caller}
  v: {role: verbosity}
  err: {role: error}
  error: {role: error}
  error.message: {role: error}
  exception.stacktrace: {role: stack}
  stacktrace: {role: stack}
  S: {role: stack}
  stack: {role: stack}
  stack_trace: {role: stack}
  stackTrace: {role: stack}
  error.stack_trace: {role: stack}
  exc_info: {role: stack}
  "@x": {role: stack}
  exception: {role: stack}
  Exception: {role: stack}
  thrown: {role: stack}

# OpenTelemetry severity numbers. Each word is also known in capitals and capitalised.
levels:
  1: [trace, trc, trac, vrb, silly, finest, finer]
  5: [debug, dbg, debu, d, fine]
  9: [info, inf, i, information]
  10: [notice, n, success]
  13: [warn, warning, wrn, w]
  17: [error, err, erro, e, severe]
  18: [dpanic]
  19: [panic, pani, pnc]
  21: [fatal, ftl, fata, f, critical, crit, c, alert, emergency]

examples:
  - line: '{"level":"warn","ts":1930808462.25,"logger":"gc","caller":"gc/sweep.go:14","msg":"Running late","took":1.5}'
    body: Running late
    severity: 13
    scope: gc
    time: "2031-03-09T07:41:02.25Z"
    attributes: {code.file.path: gc/sweep.go, code.line.number: 14, took: 1.5}
    absent: [level, ts, caller, msg]
  - line: 'time=2031-03-09T07:41:02Z level=ERROR source=/app/sync.go:8 msg="Sync failed" err="disk full"'
    body: Sync failed
    severity: 17
    attributes: {code.file.path: /app/sync.go, exception.message: disk full}
  - line: '{"time":"2031-03-09T07:41:02Z","level":"INFO","source":{"function":"main.run","file":"a.go","line":3},"msg":"up"}'
    attributes: {code.function.name: main.run, code.file.path: a.go, code.line.number: 3}
  - line: '{"ts":1930808462250.5,"caller":"a.go:1","msg":"Lease lost","err":"timed out"}'
    severity: 17
  - line: '{"event":"Paid","level":"warning","timestamp":"2031-03-09T07:41:02Z","exception":"KeyError: 7"}'
    body: Paid
    attributes: {exception.type: KeyError, exception.message: "7"}
  - line: '{"level":40,"time":1930808462250,"pid":1,"hostname":"web-0","name":"cart","msg":"Slow"}'
    severity: 13
    scope: cart
