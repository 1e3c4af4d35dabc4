description: A slip of the pen.
kyes:  # error: `kyes` is not a known setting; did you mean `keys`?
  a: {drop: true}
