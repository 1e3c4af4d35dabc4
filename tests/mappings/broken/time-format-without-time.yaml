formats:
  mine:
    pattern: '>(?P<message>.*)'
    time_format: '%H'  # error: the pattern has no group named `time`
