when: [a=1]
action: dorp  # error: `dorp` is not a known action; did you mean `drop`?
