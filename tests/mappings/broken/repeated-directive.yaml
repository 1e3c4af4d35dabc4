formats:
  mine:
    pattern: '>(?P<time>.*)'
    time_format: '%H:%M:%M'  # error: a directive is given twice
