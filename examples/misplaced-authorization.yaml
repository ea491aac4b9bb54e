# The API server drops this authorization, and the cluster runs with no ACLs.
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: payments
spec:
  kafka:
    listeners:
      - name: tls
        port: 9093
        type: internal
        tls: true
        authentication:
          type: tls
        authorization:
          type: simple
