keys: {a: {drop: true}}
when: trace_id!=  # error: `trace_id` is set after the rules
