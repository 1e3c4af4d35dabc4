keys:
  a: {rename: ""}  # error: expected some text
