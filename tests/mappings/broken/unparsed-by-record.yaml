action: unparsed
when:
  - verb=get  # error: `action: unparsed` must be decided before a line is parsed
