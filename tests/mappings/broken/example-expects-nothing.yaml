examples:
  - line: text  # error: the example expects nothing
