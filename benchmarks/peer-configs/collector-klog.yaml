receivers:
  file_log:
    operators:
      - type: regex_parser
        regex: '^(?P<level>[IWEF])(?P<time>\d{4} [\d:.]+) +(?P<pid>\d+) (?P<file>[^:]+):(?P<line>\d+)\] (?:"(?P<msg>[^"]*)" ?)?'
        on_error: send_quiet
        timestamp: { parse_from: attributes.time, layout_type: gotime, layout: "0102 15:04:05.000000" }
        severity:
          parse_from: attributes.level
          mapping: { info: I, warn: W, error: E, fatal: F }
      # Cutting the pairs out by position costs less than letting the expression above run to the end of the line.
      - type: add
        if: 'attributes.msg != nil && attributes.msg != ""'
        field: attributes.pairs
        value: 'EXPR(body[indexOf(body, attributes.msg + "\"") + len(attributes.msg) + 1:])'
        on_error: send_quiet
      - type: key_value_parser
        if: "attributes.pairs != nil"
        parse_from: attributes.pairs
        on_error: send_quiet
      - type: remove
        if: "attributes.pairs != nil"
        field: attributes.pairs
      - type: move
        if: 'attributes.msg != nil && attributes.msg != ""'
        from: attributes.msg
        to: body
