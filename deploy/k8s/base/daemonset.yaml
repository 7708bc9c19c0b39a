apiVersion: apps/v1
kind: DaemonSet
metadata: {name: phpapm}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: phpapm}
  template:
    metadata:
      labels: {app.kubernetes.io/name: phpapm}
      annotations: {kubectl.kubernetes.io/default-container: collector}
    spec:
      hostPID: true
      serviceAccountName: phpapm
      # A Service named phpapm would set variables that pass for flags.
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
        - name: pods
          image: phpapm:0.1.0
          command: [apm_pods, --node, $(NODE_NAME), --output, /run/phpapm/pods.json]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext:
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 5m, memory: 16Mi}
            limits: {cpu: 200m, memory: 128Mi}
          volumeMounts:
            - {name: pods, mountPath: /run/phpapm}
            - {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
        - name: collector
          image: phpapm:0.1.0
          env:
            - {name: PHPAPM_LISTEN, value: "0.0.0.0:9974"}
            - {name: PHPAPM_TOKEN_FILE, value: /run/secrets/phpapm/token}
            - {name: PHPAPM_POD_FILE, value: /run/phpapm/pods.json}
          ports: [{name: http, containerPort: 9974}]
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            # The runtimes' default profile lets only PHP under that same profile be read.
            appArmorProfile: {type: Unconfined}
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN # BPF, perf events, uprobes and breakpoints
                - SYS_PTRACE # reading other users' PHP
                - DAC_READ_SEARCH # opening its executable through /proc, and the names in /var/log/pods
                - SYS_NICE # the threads that arm a trace
                - SETUID # making the HTTP process nobody
                - SETGID # the same, for its groups
                - KILL # ending that process
          resources:
            requests: {cpu: 50m, memory: 96Mi}
            limits: {cpu: "1", memory: 512Mi}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
            failureThreshold: 12
          volumeMounts:
            - {name: data, mountPath: /var/lib/phpapm}
            - {name: pods, mountPath: /run/phpapm, readOnly: true}
            - {name: token, mountPath: /run/secrets/phpapm, readOnly: true}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
      volumes:
        - name: data
          hostPath: {path: /var/lib/phpapm, type: DirectoryOrCreate}
        - name: pod-logs
          hostPath: {path: /var/log/pods, type: Directory}
        - name: container-logs
          hostPath: {path: /var/log/containers, type: Directory}
        - name: pods
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        - name: token
          secret: {secretName: phpapm-token, defaultMode: 0400}
        # By hand, so that the privileged container does not get it.
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
