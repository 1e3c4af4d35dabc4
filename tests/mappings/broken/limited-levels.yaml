when: [resource.service.name=a]
levels: {17: [oops]}  # error: `levels` cannot be limited by conditions
