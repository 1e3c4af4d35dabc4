formats:
  mine: {time_format: '%H'}  # error: `pattern` is missing
