# Keeps a watch running inside the cluster. Apply kubernetes-role.yaml first, and set `image` to one of your own
# that has waitlens and kubectl on PATH.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: waitlens, namespace: waitlens}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 20Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: waitlens, namespace: waitlens}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: waitlens}}
  template:
    metadata: {labels: {app: waitlens}}
    spec:
      serviceAccountName: waitlens
      terminationGracePeriodSeconds: 300  # it loads what it has recorded as it ends
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: watch
          image: registry.example.com/waitlens
          command: [waitlens, collect, kubernetes, --watch, --out, /data/raw]
          env:
            - {name: WAITLENS_DB, value: /data/waitlens.duckdb}
            - {name: HOME, value: /tmp}  # for kubectl's cache
          resources:
            requests: {cpu: 200m, memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: waitlens}}
        - {name: tmp, emptyDir: {}}
