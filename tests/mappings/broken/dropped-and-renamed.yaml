keys:
  a: {drop: true, rename: b}  # error: a key that is dropped can have no role and no new name
