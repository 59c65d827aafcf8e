apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: lmstream
spec:
  scaleTargetRef:
    name: lmstream
  # Never 0: a replica also serves HTTP and learns. KEDA stops at the number of partitions.
  minReplicaCount: 2
  maxReplicaCount: 12
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: kafka:9092
        consumerGroup: lmstream
        topic: lmstream.documents
        offsetResetPolicy: earliest
        lagThreshold: "50000"
