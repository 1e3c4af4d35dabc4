# otelconv beside an operator that logs to a file. Set both images and the endpoint. Needs Kubernetes 1.29.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: my-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: my-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: my-operator
    spec:
      serviceAccountName: my-operator
      # The usual token would be mounted in every container. otelconv never calls the API, so only the operator gets one.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: otelconv
          image: example.com/otelconv:dev
          restartPolicy: Always # Makes it a sidecar, which is stopped after the operator and so gets its last lines.
          args:
            - send
            - /var/log/operator
            - --follow
            - --state=/var/lib/otelconv
            - --health=0.0.0.0:13133
            - --endpoint=http://otel-collector.observability:4318
            - --resource=service.name=my-operator
            - --resource=k8s.namespace.name=$(POD_NAMESPACE)
            - --resource=k8s.pod.name=$(POD_NAME)
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          ports:
            - name: otelconv-health
              containerPort: 13133
          # No readiness probe: it would take the operator out of service whenever the log backend is down.
          livenessProbe:
            httpGet:
              path: /healthz
              port: otelconv-health
            initialDelaySeconds: 10
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              cpu: 500m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: logs
              mountPath: /var/log/operator
              readOnly: true
            - name: state
              mountPath: /var/lib/otelconv
            - name: temporary
              mountPath: /tmp
      containers:
        - name: operator
          image: example.com/my-operator:dev
          args:
            - --logtostderr=false
            - --log_file=/var/log/operator/operator.log
            - --log_file_max_size=200
          resources:
            limits:
              cpu: 500m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: logs
              mountPath: /var/log/operator
            - name: api-access
              mountPath: /var/run/secrets/kubernetes.io/serviceaccount
              readOnly: true
      volumes:
        - name: api-access
          projected:
            sources:
              - serviceAccountToken:
                  path: token
                  expirationSeconds: 3607 # The apiserver treats this value as it does an automatic token's.
              - configMap:
                  name: kube-root-ca.crt
                  items:
                    - key: ca.crt
                      path: ca.crt
              - downwardAPI:
                  items:
                    - path: namespace
                      fieldRef:
                        fieldPath: metadata.namespace
        - name: logs
          emptyDir: {}
        - name: state # Outlives a restart of the container, and goes with the logs that it describes.
          emptyDir: {}
        - name: temporary # SQLite needs a folder for temporary files when it joins many spans.
          emptyDir: {}
---
# Bind the operator's roles to this account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: my-operator
