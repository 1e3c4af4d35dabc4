formats:
  mine:
    pattern: '(?P<message>.*'  # error: not a valid regular expression
