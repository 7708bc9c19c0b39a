# No --advertise: its default, the address from which ClickHouse is reached, is the pod's, in IPv6 too.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: phpapm, namespace: phpapm}
spec:
  template:
    spec:
      containers:
        # Named only to keep the containers' order, on which JSON patches rely.
        - name: pods
        - name: collector
          envFrom: [{configMapRef: {name: phpapm-fleet}}]
          env:
            # It would win over the ConfigMap's.
            - {name: PHPAPM_LISTEN, $patch: delete}
            - name: PHPAPM_NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          volumeMounts:
            - {name: clickhouse, mountPath: /run/secrets/clickhouse, readOnly: true}
      volumes:
        - name: clickhouse
          secret: {secretName: phpapm-clickhouse, defaultMode: 0400}
