when:
  - a=1
  - stage  # error: 'stage' is not KEY=TEXT
