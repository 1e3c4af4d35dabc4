version: 1
description: Drops the audit event at the start of each request, which the event at its end repeats.

when: [stage=RequestReceived]
action: drop

examples:
  - line: '{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a1","stage":"RequestReceived","verb":"get","requestURI":"/version"}'
    dropped: true
  - line: '{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a1","stage":"ResponseComplete","verb":"get","requestURI":"/version"}'
    body: get /version
