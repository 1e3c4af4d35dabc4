version: 2  # error: this otelconv reads mappings of version 1
