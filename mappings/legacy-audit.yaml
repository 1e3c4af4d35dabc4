description: The apiserver's audit log in its legacy text format.

when:
  keys: [asgroups]

keys:
  id: {role: audit-id, rename: auditID}
  uri: {role: url}
  ip: {role: client}
  user: {rename: user.name}
  user-agent: {rename: user_agent.original}
  response: {derive: {http.response.status_code: {pattern: '^(\d+)$'}}}

examples:
  - line: '2031-03-09T07:41:02.25Z AUDIT: id="00000000-1111-4222-8333-444444444444" stage="ResponseComplete" ip="192.0.2.4" method="get" user="ci" groups="\"dev\"" as="<self>" asgroups="<lookup>" namespace="shop" uri="/api/v1/namespaces/shop/pods/cart-0" response="200"'
    trace_id: "00000000111142228333444444444444"
    attributes: {user.name: ci, client.address: 192.0.2.4, http.response.status_code: 200, k8s.object.name: cart-0}
