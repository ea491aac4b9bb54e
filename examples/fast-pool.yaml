# A second pool of brokers, on another storage class.
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: fast
  labels:
    strimzi.io/cluster: my-cluster
spec:
  replicas: 3
  roles: [broker]
  storage:
    type: jbod
    volumes:
      - {id: 0, type: persistent-claim, size: 100Gi, class: fast}
