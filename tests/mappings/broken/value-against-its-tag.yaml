examples:
  - line: hello
    attributes: {ready: !!bool maybe}  # error: a value does not fit
