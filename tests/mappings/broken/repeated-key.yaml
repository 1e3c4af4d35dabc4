keys:
  a: {drop: true}
  a: {rename: b}  # error: `a` is given twice
