keys:
  a:
    role: mesage  # error: `mesage` is not a known role; did you mean `message`?
