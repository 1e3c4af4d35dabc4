when:
  service.name: till  # error: write a condition as text in a list: [service.name=till]
