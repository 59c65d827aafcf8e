# What the Deployment's pods and the migration's share. The patch's target overrides kind and name.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lmstream
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: lmstream
          env:
            - name: LMSTREAM_CONFIG
              value: /etc/lmstream/lmstream.toml
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: settings, mountPath: /etc/lmstream, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/lmstream, readOnly: true}
            - {name: compiled, mountPath: /var/cache/lmstream}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: lmstream}
        - name: secrets
          secret: {secretName: lmstream, defaultMode: 288} # 0440
        - name: compiled
          emptyDir: {sizeLimit: 256Mi}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
