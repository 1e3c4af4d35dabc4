description: Every spelling that controller-runtime has used for a controller, its object and a reconcile.

keys:
  controller: {role: controller, ambiguous: true}
  reconciler group: {rename: controllerGroup}
  reconcilerGroup: {rename: controllerGroup}
  controllerKind: {role: controller-kind}
  reconciler kind: {role: controller-kind, rename: controllerKind}
  reconcilerKind: {role: controller-kind, rename: controllerKind}
  reconcileID: {role: reconcile-id}
  request: {role: reconcile-request, ambiguous: true}
  name: {role: name, ambiguous: true}
  namespace: {role: namespace, ambiguous: true}
  Namespace: {role: namespace, ambiguous: true}
  Request.Namespace: {role: namespace}

logger:
  derive:
    # From 0.7 to 0.11 the controller's name is only in the logger's. A library's own loggers are no controllers.
    controller: {pattern: '(?:^|[./])controller[./](?!controller[./])([^./]+)$'}

examples:
  - line: "2031-03-09T07:41:02Z\tINFO\tScaling\t{\"controller\": \"cart\", \"controllerKind\": \"Cart\", \"namespace\": \"shop\", \"name\": \"main\", \"reconcileID\": \"0f0e0d0c-0b0a-4908-8706-050403020100\", \"name\": \"main-web\"}"
    trace_id: 0f0e0d0c0b0a49088706050403020100
    attributes:
      {controller: cart, k8s.namespace.name: shop, k8s.object.name: main, k8s.object.kind: Cart, name_2: main-web}
    absent: [name, namespace]
  - line: '{"level":"info","ts":1930808462,"logger":"controller.queue","msg":"Declared","reconciler group":"example.test","reconciler kind":"Queue","name":"orders","namespace":"shop"}'
    attributes: {controller: queue, controllerGroup: example.test, controllerKind: Queue, k8s.object.name: orders}
  - line: '{"level":"error","ts":1930808462,"msg":"Reconciler error","controller":"cart","request":"shop/main"}'
    attributes: {request: shop/main, k8s.namespace.name: shop, k8s.object.name: main}
  - line: '{"level":"info","ts":1930808462,"msg":"Member joined","name":"etcd-1"}'
    absent: [k8s.object.name]
