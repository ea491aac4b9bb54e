# Five brokers and five ZooKeeper nodes, each pinned to a zone by its storage class.
apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata:
  name: my-cluster
spec:
  kafka:
    replicas: 5
    listeners:
      - {name: tls, port: 9093, type: internal, tls: true}
    config:
      default.replication.factor: 2
      min.insync.replicas: 1
    storage:
      type: jbod
      volumes:
        - id: 0
          type: persistent-claim
          size: 100Gi
          class: standard
          overrides: &zones
            - {broker: 0, class: zone-a}
            - {broker: 1, class: zone-b}
            - {broker: 2, class: zone-c}
            - {broker: 3, class: zone-a}
            - {broker: 4, class: zone-b}
  zookeeper:
    replicas: 5
    storage:
      type: persistent-claim
      size: 10Gi
      class: standard
      overrides: *zones
