formats:
  mine:
    pattern: '>(?P<time>.*)'
    time_format: '%Q'  # error: `%Q` is not a directive that otelconv reads
