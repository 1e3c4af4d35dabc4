keys:
  a:
    derive:
      b: {pattern: '\d+'}  # error: the pattern needs exactly one group
