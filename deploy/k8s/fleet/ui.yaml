apiVersion: apps/v1
kind: Deployment
metadata: {name: phpapm-ui}
spec:
  # A browser's sign-in holds only with the process that gave it.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: phpapm-ui}
  template:
    metadata:
      labels: {app.kubernetes.io/name: phpapm-ui}
    spec:
      automountServiceAccountToken: false
      # The Service would set variables that pass for flags.
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: ui
          image: phpapm:0.1.0
          args: [serve]
          envFrom: [{configMapRef: {name: phpapm-fleet}}]
          env:
            - {name: PHPAPM_TOKEN_FILE, value: /run/secrets/phpapm/token}
            - {name: PHPAPM_NODE_TOKEN_FILE, value: /run/secrets/phpapm/token}
          ports: [{name: http, containerPort: 9974}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {cpu: "1", memory: 512Mi}
          # Neither asks ClickHouse: while that is away, the pages are there to say so.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 12
          volumeMounts:
            - {name: token, mountPath: /run/secrets/phpapm, readOnly: true}
            - {name: clickhouse, mountPath: /run/secrets/clickhouse, readOnly: true}
      volumes:
        - name: token
          secret: {secretName: phpapm-token, defaultMode: 0440}
        - name: clickhouse
          secret: {secretName: phpapm-clickhouse, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata: {name: phpapm-ui}
spec:
  selector: {app.kubernetes.io/name: phpapm-ui}
  ports: [{name: http, port: 9974, targetPort: http}]
