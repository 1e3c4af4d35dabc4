receivers:
  file_log:
    operators:
      # Splitting at tabs costs less than a regular expression. It needs every line to have the same columns.
      - type: csv_parser
        header: "time\tlevel\tmsg\tfields"
        delimiter: "\t"
        ignore_quotes: true
        on_error: send_quiet
        timestamp: { parse_from: attributes.time, layout_type: gotime, layout: "2006-01-02T15:04:05Z07:00" }
        severity: { parse_from: attributes.level }
      - type: json_parser
        parse_from: attributes.fields
        on_error: send_quiet
      - type: remove
        field: attributes.fields
        on_error: send_quiet
      - type: move
        from: attributes.msg
        to: body
        on_error: send_quiet
