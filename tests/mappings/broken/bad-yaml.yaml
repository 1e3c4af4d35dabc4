keys:
  a: {role: time
  b: 1  # error: not valid YAML
