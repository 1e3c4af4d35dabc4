keys:
  a: {rename: log.file.name}  # error: otelconv sets `log.file.name` itself
