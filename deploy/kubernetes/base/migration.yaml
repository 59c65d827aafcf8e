apiVersion: batch/v1
kind: Job
metadata:
  name: lmstream-migration
spec:
  # A Job cannot be changed, so a finished one makes way for the next apply.
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels:
        app.kubernetes.io/component: migration
    spec:
      restartPolicy: Never
      containers:
        - name: lmstream
          image: lmstream
          args: [db, upgrade]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
