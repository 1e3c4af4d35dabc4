keys:
  a:
    colour: red  # error: `colour` is not a known setting; expected one of role, rename
