# A KRaft cluster as it runs today. after.yaml is a pull request against it.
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
  replicas: 3
  roles: [broker]
  storage:
    type: persistent-claim
    size: 100Gi
    class: standard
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
