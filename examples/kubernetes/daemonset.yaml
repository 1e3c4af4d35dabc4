# otelconv on every control-plane node, following the pods of kube-system. Set the image and the endpoint.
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
        node-role.kubernetes.io/control-plane: ""
      tolerations:
        - key: node-role.kubernetes.io/control-plane
          operator: Exists
          effect: NoSchedule
      securityContext:
        runAsUser: 0 # The logs belong to root. As their owner it needs no capability.
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: otelconv
          image: example.com/otelconv:dev
          args:
            - send
            - /var/log/pods/kube-system_*
            - --follow
            - --state=/var/lib/otelconv
            - --health=0.0.0.0:13133
            - --endpoint=http://otel-collector.observability:4318
            - --resource=k8s.node.name=$(NODE_NAME)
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
            requests:
              cpu: 50m
              memory: 64Mi
            limits:
              cpu: "1"
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: logs
              mountPath: /var/log/pods
              readOnly: true
            - name: state
              mountPath: /var/lib/otelconv
      volumes:
        - name: logs
          hostPath:
            path: /var/log/pods
            type: Directory
        - name: state # On the node, so that the next pod goes on where this one stopped.
          hostPath:
            path: /var/lib/otelconv
            type: DirectoryOrCreate
