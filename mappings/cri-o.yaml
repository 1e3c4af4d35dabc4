description: The pod of a container that CRI-O has started.

when:
  keys: [sandboxID]

keys:
  description: {derive: {pod: {pattern: '^([a-z0-9-]+/[a-z0-9.-]+)/[a-z0-9-]+$'}}}

examples:
  - line: 'time="2031-03-09T07:41:02Z" level=info msg="Started container" PID=40 containerID=5e description=garden/rose-0/pump sandboxID=6f'
    attributes: {k8s.namespace.name: garden, k8s.object.kind: Pod, k8s.object.name: rose-0}
