formats:
  mine:
    pattern: '>(?P<time>.*)'
    time_format: '%H:%M:%M'  # error: `%M` is given twice
