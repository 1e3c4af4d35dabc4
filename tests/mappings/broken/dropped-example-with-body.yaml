examples:
  - {line: a, dropped: true, body: a}  # error: a dropped example has no record
