examples:
  - line: text
    time: noon  # error: expected a time such as
