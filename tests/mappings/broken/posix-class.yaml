secrets:
  key:
    clue: key-
    pattern: "key-[[:alnum:]]+"  # error: `[:alnum:]` is not part of Python
