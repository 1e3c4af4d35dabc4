message:
  derive:
    b: {member: c}  # error: `member` is not a known setting
