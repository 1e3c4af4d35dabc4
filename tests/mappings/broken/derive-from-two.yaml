keys:
  a:
    derive:
      b: {member: c, pattern: '(d)'}  # error: give exactly one of: member, pattern
