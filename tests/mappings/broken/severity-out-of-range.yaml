levels:
  25: [doom]  # error: `25` is not a known severity number
