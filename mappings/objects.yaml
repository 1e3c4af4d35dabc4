description: The keys under which Kubernetes components name the object that a line is about.

# A value counts if it is `namespace/name` or a map of the two. With `bare`, a name alone counts too.
# Applications use the `ambiguous` keys as well, so those count only if more shows that the line is about Kubernetes.
# With `ambiguous: bare`, a value with a namespace is enough.
keys:
  Request.Name: {role: object, bare: true}
  pod: {role: object, kind: Pod, bare: true}
  deployment: {role: object, kind: Deployment, ambiguous: bare}
  replicaSet: {role: object, kind: ReplicaSet, ambiguous: bare}
  replicaset: {role: object, kind: ReplicaSet, ambiguous: bare}
  statefulSet: {role: object, kind: StatefulSet}
  statefulset: {role: object, kind: StatefulSet}
  daemonSet: {role: object, kind: DaemonSet}
  daemonset: {role: object, kind: DaemonSet}
  job: {role: object, kind: Job, ambiguous: true}
  cronJob: {role: object, kind: CronJob, ambiguous: bare}
  cronjob: {role: object, kind: CronJob, ambiguous: bare}
  service: {role: object, kind: Service, ambiguous: true}
  endpointSlice: {role: object, kind: EndpointSlice}
  endpointslice: {role: object, kind: EndpointSlice}
  endpoints: {role: object, kind: Endpoints, ambiguous: true}
  ingress: {role: object, kind: Ingress, ambiguous: bare}
  configMap: {role: object, kind: ConfigMap}
  configmap: {role: object, kind: ConfigMap}
  secret: {role: object, kind: Secret, ambiguous: true}
  serviceAccount: {role: object, kind: ServiceAccount, ambiguous: bare}
  PVC: {role: object, kind: PersistentVolumeClaim}
  pvc: {role: object, kind: PersistentVolumeClaim}
  podDisruptionBudget: {role: object, kind: PodDisruptionBudget}
  HPA: {role: object, kind: HorizontalPodAutoscaler}
  resourceClaim: {role: object, kind: ResourceClaim}
  lease: {role: object, kind: Lease, ambiguous: true}
  pods: {role: object, kind: Pod, ambiguous: bare}
  object: {role: object, ambiguous: true}
  node: {role: node, kind: Node, bare: true, ambiguous: true}
  nodeName: {role: node, kind: Node, bare: true}

# The kind of each resource in a request's URL.
kinds:
  apiservices: APIService
  bindings: Binding
  certificatesigningrequests: CertificateSigningRequest
  clusterroles: ClusterRole
  clusterrolebindings: ClusterRoleBinding
  componentstatuses: ComponentStatus
  configmaps: ConfigMap
  controllerrevisions: ControllerRevision
  cronjobs: CronJob
  csidrivers: CSIDriver
  csinodes: CSINode
  customresourcedefinitions: CustomResourceDefinition
  daemonsets: DaemonSet
  deployments: Deployment
  endpoints: Endpoints
  endpointslices: EndpointSlice
  events: Event
  flowschemas: FlowSchema
  horizontalpodautoscalers: HorizontalPodAutoscaler
  ingresses: Ingress
  ingressclasses: IngressClass
  jobs: Job
  leases: Lease
  limitranges: LimitRange
  minions: Node  # etcd stores nodes under this name.
  mutatingwebhookconfigurations: MutatingWebhookConfiguration
  namespaces: Namespace
  networkpolicies: NetworkPolicy
  nodes: Node
  persistentvolumes: PersistentVolume
  persistentvolumeclaims: PersistentVolumeClaim
  pods: Pod
  poddisruptionbudgets: PodDisruptionBudget
  podtemplates: PodTemplate
  priorityclasses: PriorityClass
  prioritylevelconfigurations: PriorityLevelConfiguration
  replicasets: ReplicaSet
  replicationcontrollers: ReplicationController
  resourceclaims: ResourceClaim
  resourcequotas: ResourceQuota
  roles: Role
  rolebindings: RoleBinding
  runtimeclasses: RuntimeClass
  secrets: Secret
  services: Service
  serviceaccounts: ServiceAccount
  statefulsets: StatefulSet
  storageclasses: StorageClass
  validatingwebhookconfigurations: ValidatingWebhookConfiguration
  volumeattachments: VolumeAttachment

examples:
  - line: 'I0309 07:41:02.000100       1 bind.go:9] "Bound" node="worker-1" pod="shop/cart-0"'
    attributes: {pod: shop/cart-0, k8s.namespace.name: shop, k8s.object.name: cart-0, k8s.object.kind: Pod}
  - line: 'I0309 07:41:02.000100       1 taint.go:9] "Tainted" node="worker-1"'
    attributes: {k8s.object.name: worker-1, k8s.object.kind: Node}
    absent: [k8s.namespace.name]
  - line: '{"ts":1930808462250.5,"msg":"Synced","v":2,"deployment":{"name":"web","namespace":"shop"}}'
    attributes: {k8s.namespace.name: shop, k8s.object.name: web, k8s.object.kind: Deployment}
  - line: 'I0309 07:41:02.000100       1 kubelet.go:9] "SyncLoop ADD" source="api" pods=["garden/rose-0"]'
    attributes: {k8s.namespace.name: garden, k8s.object.name: rose-0, k8s.object.kind: Pod}
  - line: '{"level":"info","ts":1930808462,"msg":"Watering","Request.Namespace":"garden","Request.Name":"rose"}'
    attributes: {k8s.namespace.name: garden, k8s.object.name: rose}
  - line: 'I0309 07:41:02.000100       1 event.go:9] "Event occurred" object="garden/rose" kind="Job" apiVersion="batch/v1" type="Warning" reason="FailedCreate" message="No room"'
    severity: 13
    attributes: {k8s.object.name: rose, k8s.object.kind: Job, k8s.event.reason: FailedCreate}
  - line: 'time="2031-03-09T07:41:02Z" level=info msg=Loaded service=billing namespace=k8s.io'
    absent: [k8s.namespace.name, k8s.object.name]
  - line: 'time="2031-03-09T07:41:02Z" level=info msg=Dialled service=rpc/billing'
    absent: [k8s.namespace.name, k8s.object.name]
