{{- $temporal := .Values.temporal }}
{{- $tls := $temporal.tls }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "noderoll.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "noderoll.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "noderoll.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        # A worker reads its settings once, so a change has to replace the pods.
        checksum/settings: {{ toYaml .Values.settings | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "noderoll.serviceAccount" . }}
      automountServiceAccountToken: true
      # Kubernetes would set NODEROLL_* and TEMPORAL_* variables for Services with such names.
      enableServiceLinks: false
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          whenUnsatisfiable: {{ $otherwise }}
          maxSkew: 1
          # A cordoned node does not count as room, or a worker evicted from one could be left Pending.
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "noderoll.selector" $ | nindent 14 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [worker]
          env:
            - { name: NODEROLL_CLUSTER, value: {{ .Values.cluster | quote }} }
            - { name: NODEROLL_CONFIG, value: /etc/noderoll/settings.yaml }
            - { name: NODEROLL_METRICS_PORT, value: {{ .Values.metrics.port | quote }} }
            - { name: TEMPORAL_ADDRESS, value: {{ $temporal.address | quote }} }
            - { name: TEMPORAL_NAMESPACE, value: {{ $temporal.namespace | quote }} }
            {{- with $temporal.apiKeySecret }}
            - name: TEMPORAL_API_KEY
              valueFrom:
                secretKeyRef: { name: {{ quote . }}, key: api-key }
            {{- end }}
            {{- if $tls.enabled }}
            - { name: TEMPORAL_TLS, value: 'true' }
            {{- end }}
            {{- with $tls.serverName }}
            - { name: TEMPORAL_TLS_SERVER_NAME, value: {{ quote . }} }
            {{- end }}
            {{- if $tls.caSecret }}
            - { name: TEMPORAL_TLS_SERVER_CA_CERT_PATH, value: /etc/noderoll/ca.crt }
            {{- end }}
            {{- if $tls.clientSecret }}
            - { name: TEMPORAL_TLS_CLIENT_CERT_PATH, value: /etc/noderoll/tls.crt }
            - { name: TEMPORAL_TLS_CLIENT_KEY_PATH, value: /etc/noderoll/tls.key }
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          envFrom: {{ toJson .Values.envFrom }}
          ports:
            - { name: metrics, containerPort: {{ .Values.metrics.port }} }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/noderoll, readOnly: true }
      volumes:
        - name: settings
          projected:
            sources:
              - configMap: { name: {{ include "noderoll.name" . }} }
              {{- with $tls.caSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{ key: ca.crt, path: ca.crt }]
              {{- end }}
              {{- with $tls.clientSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{ key: tls.crt, path: tls.crt }, { key: tls.key, path: tls.key }]
              {{- end }}
