description: The records of controller-runtime's admission webhooks, which are put under the apiserver's call.

when:
  keys: [webhookKind, webhook, resource]

keys:
  requestID: {role: admission-id}

examples:
  - line: '{"level":"info","ts":1930808462,"logger":"admission","msg":"Checked","webhookKind":"Cart","requestID":"0f0e0d0c-0b0a-4908-8706-050403020100"}'
    attributes: {requestID: 0f0e0d0c-0b0a-4908-8706-050403020100}
