description: The fixed forms in which components name an object inside a message or a field's text.

subjects:
  Event that client-go logs:
    pattern: 'Event\(v1\.ObjectReference\{Kind:"(?P<kind>\w*)", Namespace:"(?P<namespace>[^"]*)", Name:"(?P<name>[^"]+)", UID:"(?P<uid>[^"]*)",[^}]* FieldPath:"(?P<fieldpath>[^"]*)"\}\): type: ''(?P<type>\w*)'' reason: ''(?P<reason>[^'']*)'''
  pod with its UID:
    pattern: '(?P<name>[a-z0-9][a-z0-9.-]*)_(?P<namespace>[a-z0-9-]+)\((?P<uid>[0-9a-f-]{32,36})\)'
    word_with: _
    ambiguous: true
    kind: Pod
  CNI arguments:
    pattern: 'K8S_POD_NAMESPACE=(?P<namespace>[a-z0-9-]+);K8S_POD_NAME=(?P<name>[a-z0-9.-]+)(?=[;"\s]|$)(?:;K8S_POD_INFRA_CONTAINER_ID=\w+;K8S_POD_UID=(?P<uid>[0-9a-f-]{32,36}))?'
    word_with: _
    kind: Pod
  CNI request of OVN-Kubernetes:
    pattern: '\[(?P<namespace>[a-z0-9-]+)/(?P<name>[a-z0-9.-]+) [0-9a-f]{64}[] ]'
    kind: Pod
  sandbox of containerd:
    pattern: 'Run[Pp]od[Ss]andbox (?:for|with config) (?:&PodSandboxConfig\{Metadata:)?(?:&PodSandboxMetadata\{N|n)ame:"?(?P<name>[a-z0-9.-]+)"?[, ]+[Uu]id:"?(?P<uid>[\w-]+)"?[, ]+[Nn]amespace:"?(?P<namespace>[a-z0-9-]+)[",]'
    kind: Pod
  sandbox or container of CRI-O:
    pattern: '(?:Running pod sandbox|Ran pod sandbox (?:\w+ )?with infra container|Creating container|(?:Created|Started|Stopped|Removed) container [0-9a-f]{64}): (?P<namespace>[a-z0-9-]+)/(?P<name>[a-z0-9.-]+)/(?:POD|[a-z0-9-]+)$'
    kind: Pod
  pod network of CRI-O:
    pattern: 'Got pod network &\{Name:(?P<name>[a-z0-9.-]+) Namespace:(?P<namespace>[a-z0-9-]+) '
    kind: Pod
  probe of OpenShift's kubelet:
    pattern: 'interesting pod/(?P<name>[a-z0-9.-]+) container/\S+ namespace/(?P<namespace>[a-z0-9-]+):'
    kind: Pod
  item of the garbage collector:
    pattern: '\[[\w./-]+/(?P<kind>[A-Z]\w*), namespace: (?P<namespace>[a-z0-9-]*), name: (?P<name>[^\s,]+), uid: (?P<uid>[\w-]*)\]'
    in: [item]
  # A key with a `range_end` starts a list. `ranges` and `masterleases` are the apiserver's own data, and no objects.
  key of etcd:
    pattern: '(?:(?:read-only range )?request ")?(?:(?:header:<[^>]*> txn:<)?(?:compare:<target:\w+ )?key:\\?"|\{range_begin:)/(?:registry|kubernetes\.io)/(?!ranges/|masterleases/)(?:[a-z0-9-]+\.[a-z0-9.-]+/|services/(?=endpoints/))?(?P<resource>[a-z0-9]+)(?:(?<=/services)/specs)?/(?:(?P<namespace>[a-z0-9-]+)/)?(?P<name>[\w.:-]+)(?:\\?"(?! +range_end)|; range_end:;)'
    in: [body, request, request content, detail]

examples:
  - line: 'I0309 07:41:02.000100       1 event.go:9] Event(v1.ObjectReference{Kind:"Pod", Namespace:"garden", Name:"rose-0", UID:"0f0e0d0c-0b0a-4908-8706-050403020100", APIVersion:"v1", ResourceVersion:"12", FieldPath:"spec.containers{pump}"}): type: ''Warning'' reason: ''Unhealthy'' Liveness probe failed'
    severity: 13
    attributes:
      k8s.namespace.name: garden
      k8s.object.kind: Pod
      k8s.object.name: rose-0
      k8s.object.uid: 0f0e0d0c-0b0a-4908-8706-050403020100
      k8s.object.fieldpath: spec.containers{pump}
      k8s.event.reason: Unhealthy
  - line: 'I0309 07:41:02.000100       1 kubelet.go:9] SyncLoop (ADD, "api"): "rose-0_garden(0f0e0d0c-0b0a-4908-8706-050403020100)"'
    attributes: {k8s.namespace.name: garden, k8s.object.kind: Pod, k8s.object.name: rose-0}
  - line: '2031-03-09T07:41:02Z [verbose] ADD starting CNI request IfName:"eth0" Args:"IgnoreUnknown=1;K8S_POD_NAMESPACE=garden;K8S_POD_NAME=rose-0;K8S_POD_INFRA_CONTAINER_ID=5e;K8S_POD_UID=0f0e0d0c-0b0a-4908-8706-050403020100"'
    attributes: {k8s.namespace.name: garden, k8s.object.name: rose-0, k8s.object.uid: 0f0e0d0c-0b0a-4908-8706-050403020100}
  - line: 'I0309 07:41:02.000100       1 cni.go:9] [garden/rose-0 00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff network default NAD default] ADD starting CNI request'
    attributes: {k8s.namespace.name: garden, k8s.object.name: rose-0}
  - line: 'time="2031-03-09T07:41:02Z" level=info msg="RunPodSandbox for &PodSandboxMetadata{Name:rose-0,Uid:0f0e0d0c-0b0a-4908-8706-050403020100,Namespace:garden,Attempt:0,}"'
    attributes: {k8s.namespace.name: garden, k8s.object.name: rose-0, k8s.object.uid: 0f0e0d0c-0b0a-4908-8706-050403020100}
  - line: 'time="2031-03-09T07:41:02Z" level=info msg="RunPodSandbox for name:\"rose-0\"  uid:\"0f0e0d0c-0b0a-4908-8706-050403020100\"  namespace:\"garden\""'
    attributes: {k8s.namespace.name: garden, k8s.object.name: rose-0}
  - line: 'time="2031-03-09T07:41:02Z" level=info msg="Running pod sandbox: garden/rose-0/POD" id=7'
    attributes: {k8s.namespace.name: garden, k8s.object.name: rose-0}
  - line: 'time="2031-03-09T07:41:02Z" level=info msg="Got pod network &{Name:rose-0 Namespace:garden ID:5e}"'
    attributes: {k8s.namespace.name: garden, k8s.object.name: rose-0}
  - line: 'I0309 07:41:02.000100       1 patch_prober.go:9] interesting pod/rose-0 container/pump namespace/garden: Readiness probe failed'
    attributes: {k8s.namespace.name: garden, k8s.object.name: rose-0}
  - line: 'I0309 07:41:02.000100       1 garbagecollector.go:9] "Deleting item" item="[apps/v1/ReplicaSet, namespace: garden, name: rose-5d8f, uid: 0f0e]"'
    attributes: {k8s.namespace.name: garden, k8s.object.kind: ReplicaSet, k8s.object.name: rose-5d8f}
  - line: '{"level":"warn","ts":"2031-03-09T07:41:02Z","msg":"apply request took too long","request":"header:<ID:3 > txn:<compare:<target:MOD key:\"/registry/leases/garden/pump\" mod_revision:8 > >"}'
    attributes: {k8s.namespace.name: garden, k8s.object.kind: Lease, k8s.object.name: pump}
  - line: '{"level":"warn","ts":"2031-03-09T07:41:02Z","msg":"apply request took too long","request":"key:\"/registry/pods/garden\" range_end:\"/registry/pods/gardeo\" "}'
    absent: [k8s.object.name]
