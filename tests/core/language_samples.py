"""Whole entries of Java, Python, Node, .NET and Rust programs, for the property tests and the fuzzer."""

JAVA_STACK = "a.Refused: no\n\tat a.B.c(B.java:7)\nCaused by: a.Late\n\t... 1 more"
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 3, in b\n    c()\nKeyError: 7'
DURING = "\n\nDuring handling of the above exception, another exception occurred:\n\n"
NODE_STACK = "TypeError: no\n    at b (/a.js:3:9) {\n  code: 'E'\n}"

LANGUAGE_ENTRIES = [
    "2031-03-09 07:41:02,250 [main] ERROR a.B - Failed\n" + JAVA_STACK,
    "2031-03-09T07:41:02.250Z  WARN 1 --- [shop] [ main] a.B : Slow",
    "2031-03-09 07:41:02,250 ERROR [a.B] (main) Failed: a.b.Refused: no\n\tat a.B.c(B.java:7)",
    "2031-03-09 07:41:02 INFO  Op:9 - Reconciliation #8(timer) Kafka(a/b): Up",
    "[2031-03-09 07:41:02,250] INFO Up (kafka.Server)",
    'Exception in thread "main" ' + JAVA_STACK,
    f"ERROR:a:Failed\n{TRACEBACK}{DURING}{TRACEBACK}",
    "[2031-03-09 07:41:02,250] kopf.objects [INFO    ] [a/b] Up",
    "/a.js:3\nb()\n^\n\n" + NODE_STACK,
    "fail: A.B[3]\n      => Scope\n      Failed\n      A.BException: no\n       ---> A.C: x\n         at A.B.C()",
    "2031-03-09T07:41:02.250417Z  INFO sync{id=4}: a::b: src/b.rs:7: Up n=1",
    "thread 'main' panicked at src/b.rs:7:1:\nno\nstack backtrace:\n   0: a::b",
    '{"timestamp":"2031-03-09T07:41:02.250417Z","level":"INFO","fields":{"message":"Up","n":1},"target":"a::b"}',
    '{"level":50,"time":1930808462250,"err":{"type":"Error","stack":"Error: no\\n    at /a.js:3:9"},"msg":"Failed"}',
    '{"@t":"2031-03-09T07:41:02Z","@m":"Failed","@x":"A.BException: no\\n   at A.B.C()"}',
    '{"instant":{"epochSecond":1930808462,"nanoOfSecond":7},"loggerName":"a.B","thrown":{"name":"a.Late"}}',
    "      Message:   I0309 07:41:01.000000 1 a.go:1] Up\nF0309 07:41:02.000000 1 a.go:1] Down\n      Exit Code: 1",
]
