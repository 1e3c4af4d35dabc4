when:
  - stage: Panic  # error: expected a condition such as
