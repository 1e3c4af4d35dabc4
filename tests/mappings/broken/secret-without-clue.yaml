secrets:
  mine: {pattern: 'key-\d+'}  # error: `clue` is missing
