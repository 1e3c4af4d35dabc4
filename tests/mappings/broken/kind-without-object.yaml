keys:
  a: {kind: Cart}  # error: `kind` and `bare` go with the role `object` or `node`
