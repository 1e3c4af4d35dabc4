keys:
  a: {drop: maybe}  # error: `maybe` is not a known truth value
