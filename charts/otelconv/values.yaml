# "daemonset" follows the logs on each node. "relay" parses the lines that a Collector sends it.
mode: daemonset

# Required. No image is published, so build the Dockerfile and give its full name and tag.
image: ""
imagePullSecrets: []

# Required. This is the OTLP backend or Collector, as for --endpoint.
endpoint: ""

# This key of an existing Secret holds the request headers, as percent-encoded NAME=VALUE,NAME=VALUE.
headersSecret:
  name: ""
  key: headers

# Each entry is the text of a mapping file, and they load in the order of their names.
mappings: {}

priorityClassName: ""
nodeSelector: {}
podAnnotations: {}
podLabels: {}

# These are added to the container, for example for --resource, for otelconv's own metrics or for a CA file.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

daemonset:
  # "control-plane" or "all".
  nodes: control-plane
  # The pods of these namespaces are followed. Wildcards work, so ["*"] follows all pods.
  namespaces: [kube-system]
  # This is the audit log's path on the node, or "" for none. Its folder is mounted, so that rotation can be followed.
  auditLog: /var/log/kubernetes/audit/audit.log
  # These further files on the node are followed in the same way, such as a kubelet's log.
  hostLogs: []
  # The checkpoints are in this folder on the node. The default is /var/lib/otelconv for a release named otelconv,
  # and /var/lib/otelconv-RELEASE for any other.
  stateFolder: ""
  # A tainted node has logs too.
  tolerations:
    - operator: Exists
  resources:
    requests:
      cpu: 50m
      memory: 64Mi
    limits:
      cpu: "1"
      memory: 192Mi

relay:
  # A relay joins only the lines that it receives, so several can cut a reconcile or a rollout into pieces.
  replicas: 1
  # Whoever reaches the relay writes to the backend with the relay's credentials, so only the senders may.
  networkPolicy:
    enabled: true
    # The senders run in these namespaces, or in the relay's own.
    namespaces: []
    # Their label app.kubernetes.io/name has one of these values. An empty list admits every pod of those namespaces.
    senders: [opentelemetry-collector]
  tolerations: []
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
    limits:
      cpu: "1" # One relay converts on one core.
      memory: 1Gi
