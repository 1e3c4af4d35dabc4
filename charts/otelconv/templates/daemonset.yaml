{{- if eq .Values.mode "daemonset" -}}
{{- $values := .Values.daemonset -}}
{{- $files := prepend ($values.hostLogs | default list) $values.auditLog | compact | uniq -}}
{{- $folders := list -}}
{{- range $files }}{{ $folders = append $folders (dir .) | uniq }}{{ end -}}
{{- $folders = without $folders "/var/log/pods" -}}
{{- if not (or $files $values.namespaces) }}{{ fail "daemonset.namespaces, auditLog and hostLogs are all empty, so there is nothing to follow" }}{{ end -}}
# Host paths need a namespace at the Pod Security level "privileged".
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "otelconv.name" . }}
spec:
  selector:
    matchLabels:
      {{- include "otelconv.selector" . | nindent 6 }}
  template:
    metadata:
      {{- include "otelconv.podMetadata" . | nindent 6 }}
    spec:
      {{- include "otelconv.pod" . | nindent 6 }}
      {{- if eq $values.nodes "control-plane" }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  # Distributions give this label different values, so a nodeSelector would miss some.
                  - key: node-role.kubernetes.io/control-plane
                    operator: Exists
      {{- end }}
      securityContext:
        runAsUser: 0 # The logs belong to root. As their owner, otelconv needs no capability.
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: otelconv
          image: {{ include "otelconv.image" . }}
          args:
            - send
            {{- range $values.namespaces }}
            - /var/log/pods/{{ . }}_*
            {{- end }}
            {{- range $files }}
            - {{ toYaml . }}
            {{- end }}
            - --follow
            - --state=/var/lib/otelconv
            - --resource=k8s.node.name=$(NODE_NAME)
            {{- include "otelconv.args" . | trim | nindent 12 }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- with include "otelconv.env" . | trim }}{{ nindent 12 . }}{{ end }}
          ports:
            - name: health
              containerPort: 13133
          {{- include "otelconv.container" . | nindent 10 }}
          volumeMounts:
            - name: logs
              mountPath: /var/log/pods
              readOnly: true
            {{- range $number, $folder := $folders }}
            - name: host-logs-{{ $number }}
              mountPath: {{ toYaml $folder }}
              readOnly: true
            {{- end }}
            - name: state
              mountPath: /var/lib/otelconv
            - name: temporary
              mountPath: /tmp
            {{- with include "otelconv.volumeMounts" . | trim }}{{ nindent 12 . }}{{ end }}
      volumes:
        - name: logs
          hostPath:
            path: /var/log/pods
            type: Directory
        {{- range $number, $folder := $folders }}
        - name: host-logs-{{ $number }}
          hostPath:
            path: {{ toYaml $folder }}
            type: DirectoryOrCreate # The pod has to start on a node without this log, too.
        {{- end }}
        - name: state # The checkpoints stay on the node, so that the next pod resumes from them.
          hostPath:
            path: {{ $values.stateFolder | default (print "/var/lib/" (include "otelconv.name" .)) | toYaml }}
            type: DirectoryOrCreate
        - name: temporary # SQLite needs a folder for temporary files when it joins many spans.
          emptyDir: {}
        {{- with include "otelconv.volumes" . | trim }}{{ nindent 8 . }}{{ end }}
{{- end }}
