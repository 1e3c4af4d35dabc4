otelconv-state 1
4d54bcfe {"generation":1,"destination":"backend","created_ns":1798911912377902785}
