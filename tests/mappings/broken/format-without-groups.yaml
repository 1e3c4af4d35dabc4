formats:
  mine:
    pattern: '(.*)'  # error: the pattern needs named groups
