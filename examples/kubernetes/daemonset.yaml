# `make manifests` renders this file from charts/otelconv. Set the image and the endpoint in your copy.
---
# Source: otelconv/templates/daemonset.yaml
# Host paths need a namespace at the Pod Security level "privileged".
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: otelconv
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: otelconv
  template:
    metadata:
      labels:
        app.kubernetes.io/name: otelconv
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  # Distributions give this label different values, so a nodeSelector would miss some.
                  - key: node-role.kubernetes.io/control-plane
                    operator: Exists
      securityContext:
        runAsUser: 0 # The logs belong to root. As their owner, otelconv needs no capability.
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: otelconv
          image: example.com/otelconv:dev
          args:
            - send
            - /var/log/pods/kube-system_*
            - /var/log/kubernetes/audit/audit.log
            - --follow
            - --state=/var/lib/otelconv
            - --resource=k8s.node.name=$(NODE_NAME)
            - --health=0.0.0.0:13133
            - --endpoint=http://otel-collector.observability:4318
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: health
              containerPort: 13133
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            timeoutSeconds: 5
          resources:
            limits:
              cpu: "1"
              memory: 192Mi
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: logs
              mountPath: /var/log/pods
              readOnly: true
            - name: host-logs-0
              mountPath: /var/log/kubernetes/audit
              readOnly: true
            - name: state
              mountPath: /var/lib/otelconv
            - name: temporary
              mountPath: /tmp
      volumes:
        - name: logs
          hostPath:
            path: /var/log/pods
            type: Directory
        - name: host-logs-0
          hostPath:
            path: /var/log/kubernetes/audit
            type: DirectoryOrCreate # The pod has to start on a node without this log, too.
        - name: state # The checkpoints stay on the node, so that the next pod resumes from them.
          hostPath:
            path: /var/lib/otelconv
            type: DirectoryOrCreate
        - name: temporary # SQLite needs a folder for temporary files when it joins many spans.
          emptyDir: {}
