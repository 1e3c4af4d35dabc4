description: The service name of a log whose path does not give one, from the source files that its callers name.

# File or folder names that this program logs from. Two different files must be named, unless the list has one.
writers:
  kube-apiserver:
    [storage_rbac.go, storage_scheduling.go, cidrallocator.go, crdregistration_controller.go, autoregister_controller.go,
     apiservice_controller.go, available_controller.go, remote_available_controller.go, local_available_controller.go,
     cluster_authentication_trust_controller.go, establishing_controller.go, naming_controller.go, crd_finalizer.go,
     customresource_discovery_controller.go, nonstructuralschema_controller.go, apiapproval_controller.go, instance.go,
     master.go, alloc.go]
  kube-controller-manager:
    [controllermanager.go, garbagecollector.go, node_lifecycle_controller.go, replica_set.go, deployment_controller.go,
     resource_quota_monitor.go, attach_detach_controller.go, pv_controller_base.go, endpointslice_controller.go,
     graph_builder.go, range_allocator.go]
  kube-scheduler: [schedule_one.go, scheduling_queue.go, eventhandlers.go, default_binder.go, configfile.go, node_tree.go]
  kubelet:
    [kubelet.go, kubelet_node_status.go, kubelet_pods.go, kuberuntime_manager.go, pod_workers.go, reconciler_common.go,
     topology_manager.go, container_manager_linux.go, cpu_manager.go, prober.go, pod_startup_latency_tracker.go]
  kube-proxy: [proxier.go, server_others.go, server_linux.go]
  etcd: [etcdmain, etcdserver, etcdhttp, rafthttp, mvcc, v3rpc, traceutil]

examples:
  - line: |
      I0309 07:41:02.000100       1 storage_rbac.go:9] created clusterrole
      I0309 07:41:02.000200       1 alloc.go:9] allocated an address
    resource: {service.name: kube-apiserver}
  - line: |
      {"level":"info","ts":"2031-03-09T07:41:02.250Z","caller":"etcdserver/server.go:9","msg":"published"}
      {"level":"info","ts":"2031-03-09T07:41:02.251Z","caller":"mvcc/kvstore.go:9","msg":"restored"}
    resource: {service.name: etcd}
  - line: '{"level":"info","ts":1930808462,"caller":"controllers/instance.go:9","msg":"Resized"}'
    resource: {service.name: example}
