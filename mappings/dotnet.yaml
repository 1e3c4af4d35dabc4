description: The JSON of .NET's console logger and of Serilog.

when:
  keys: [LogLevel]

keys:
  Category: {role: logger}

examples:
  - line: '{"EventId":3,"LogLevel":"Warning","Category":"Shop.Cart","Message":"Slow"}'
    body: Slow
    severity: 13
    scope: Shop.Cart
  - line: '{"@t":"2031-03-09T07:41:02.2500000Z","@mt":"Paid {Order}","Order":7,"SourceContext":"Shop.Cart","@tr":"000102030405060708090a0b0c0d0e0f"}'
    body: Paid {Order}
    severity: 9
    scope: Shop.Cart
    trace_id: 000102030405060708090a0b0c0d0e0f
  - line: '{"Timestamp":"2031-03-09T08:41:02.2500000+01:00","Level":"Fatal","MessageTemplate":"Down","Exception":"System.Exception: full\n   at Shop.Cart.Pay()"}'
    severity: 21
    time: "2031-03-09T07:41:02.25Z"
    attributes: {exception.type: System.Exception, exception.message: full}
