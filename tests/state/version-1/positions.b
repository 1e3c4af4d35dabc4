otelconv-state 1
66347d1b {"generation":1,"destination":"backend","created_ns":1798910546225682984}
