when:
  - body~(  # error: '(' is not a regular expression
