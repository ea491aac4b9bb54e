# before.yaml with a fourth broker, bigger and faster disks, and a time zone.
# Kubernetes accepts all of it. The operator does not.
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: events
spec:
  kafka:
    listeners:
      - name: tls
        port: 9093
        type: internal
        tls: true
    config:
      default.replication.factor: 3
      min.insync.replicas: 2
    template:
      kafkaContainer:
        env:
          - name: AWS_ROLE_ARN
            value: tiered-storage
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: brokers
  labels:
    strimzi.io/cluster: events
spec:
  replicas: 4
  roles: [broker]
  storage:
    type: persistent-claim
    size: 200Gi
    class: fast
  template:
    kafkaContainer:
      env:
        - name: TZ
          value: UTC
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: controllers
  labels:
    strimzi.io/cluster: events
spec:
  replicas: 3
  roles: [controller]
  storage:
    type: persistent-claim
    size: 10Gi
    class: standard
