when:
  keys: tenant  # error: expected a list
