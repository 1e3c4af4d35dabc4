receivers:
  file_log:
    operators:
      - type: json_parser
        on_error: send_quiet
        severity: { parse_from: attributes.level }
      - type: move
        from: attributes.msg
        to: body
        on_error: send_quiet
      - type: time_parser
        if: 'type(attributes.ts) == "float"'
        parse_from: attributes.ts
        layout_type: epoch
        layout: s.ns
        on_error: send_quiet
      - type: time_parser
        if: 'type(attributes.ts) == "string"'
        parse_from: attributes.ts
        layout_type: gotime
        layout: "2006-01-02T15:04:05Z07:00"
        on_error: send_quiet
