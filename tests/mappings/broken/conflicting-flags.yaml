formats:
  own:
    pattern: "(?a)(?u)(?P<message>.*)"  # error: not a valid regular expression
