# Compact, structural CRDs in the shape of Strimzi 0.45, with only the fields that the tests, the
# demo and the benchmark use. crds.rs derives the shapes of other releases from them.
apiVersion: v1
kind: List
items:
  - &crd
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: kafkanodepools.kafka.strimzi.io}
    spec:
      group: kafka.strimzi.io
      scope: Namespaced
      names: {kind: KafkaNodePool, plural: kafkanodepools, shortNames: [knp], categories: [strimzi]}
      versions:
        - &version
          name: v1beta2
          served: true
          storage: true
          subresources:
            status: {}
            scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  required: [replicas, storage, roles]
                  properties:
                    replicas: &count {type: integer, minimum: 0}
                    roles: &roles {type: array, items: {type: string, enum: [controller, broker]}}
                    resources: &free {type: object, x-kubernetes-preserve-unknown-fields: true}
                    jvmOptions: *free
                    storage: &storage
                      type: object
                      required: [type]
                      properties:
                        <<: &volume-fields
                          id: *count
                          size: &text {type: string}
                          sizeLimit: *text
                          class: *text
                          selector: {type: object, additionalProperties: *text}
                          deleteClaim: &switch {type: boolean}
                          kraftMetadata: {type: string, enum: [shared]}
                          overrides:
                            type: array
                            items: {type: object, properties: {broker: &number {type: integer}, class: *text}}
                        type: {type: string, enum: [ephemeral, persistent-claim, jbod]}
                        volumes:
                          type: array
                          items: &volume
                            type: object
                            required: [type]
                            properties:
                              <<: *volume-fields
                              type: {type: string, enum: [ephemeral, persistent-claim]}
                    template:
                      type: object
                      properties: &sections
                        podSet: *free
                        pod: *free
                        perPodService: *free
                        perPodRoute: *free
                        perPodIngress: *free
                        persistentVolumeClaim: *free
                        kafkaContainer: *free
                        initContainer: *free
                status:
                  type: object
                  properties:
                    <<: &status-fields
                      observedGeneration: *number
                      replicas: *number
                      conditions:
                        type: array
                        items:
                          type: object
                          properties: {type: *text, status: *text, reason: *text, message: *text, lastTransitionTime: *text}
                    nodeIds: &numbers {type: array, items: *number}
                    roles: *roles

  - <<: *crd
    metadata: {name: kafkas.kafka.strimzi.io}
    spec:
      group: kafka.strimzi.io
      scope: Namespaced
      names: {kind: Kafka, plural: kafkas, shortNames: [k], categories: [strimzi]}
      versions:
        - &unscalable
          <<: *version
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  required: [kafka]
                  properties:
                    entityOperator: *free
                    cruiseControl: *free
                    clusterCa: *free
                    zookeeper:
                      type: object
                      required: [replicas, storage]
                      properties: {replicas: &positive {type: integer, minimum: 1}, storage: *volume}
                    kafka:
                      type: object
                      required: [listeners]
                      properties:
                        version: *text
                        metadataVersion: *text
                        replicas: *positive
                        storage: *storage
                        config: *free
                        resources: *free
                        jvmOptions: *free
                        logging: *free
                        rack: *free
                        template:
                          type: object
                          properties: {<<: *sections, bootstrapService: *free, statefulset: *free}
                        authorization:
                          type: object
                          required: [type]
                          properties:
                            type: {type: string, enum: [simple, opa, keycloak, custom]}
                            superUsers: &texts {type: array, items: *text}
                            authorizerClass: *text
                        listeners:
                          type: array
                          minItems: 1
                          items:
                            type: object
                            required: [name, port, type, tls]
                            properties:
                              name: {type: string, pattern: "^[a-z0-9]{1,11}$"}
                              port: {type: integer, minimum: 9092}
                              type: {type: string, enum: [internal, route, loadbalancer, nodeport, ingress]}
                              tls: *switch
                              configuration: *free
                              authentication: &authentication
                                type: object
                                required: [type]
                                properties: {type: {type: string, enum: [tls, scram-sha-512]}}
                        metricsConfig:
                          type: object
                          properties: {type: *text, valueFrom: *free}
                          x-kubernetes-validations:
                            - {rule: "has(self.valueFrom)", message: valueFrom must be set}
                status:
                  type: object
                  properties:
                    <<: *status-fields
                    clusterId: *text
                    operatorLastSuccessfulVersion: *text
                    kafkaMetadataVersion: *text
                    kafkaMetadataState: *text
                    registeredNodeIds: *numbers
                    autoRebalance: *free
                    kafkaVersion: *text
                    listeners: {type: array, items: *free}

  - <<: *crd
    metadata: {name: kafkatopics.kafka.strimzi.io}
    spec:
      group: kafka.strimzi.io
      scope: Namespaced
      names: {kind: KafkaTopic, plural: kafkatopics, shortNames: [kt], categories: [strimzi]}
      versions:
        - <<: *unscalable
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties: {topicName: *text, partitions: *positive, replicas: *positive, config: *free}
                status: &status {<<: *free, properties: *status-fields}

  - <<: *crd
    metadata: {name: kafkausers.kafka.strimzi.io}
    spec:
      group: kafka.strimzi.io
      scope: Namespaced
      names: {kind: KafkaUser, plural: kafkausers, shortNames: [ku], categories: [strimzi]}
      versions:
        - <<: *unscalable
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec: {type: object, properties: {authentication: *authentication, authorization: *free}}
                status: *status

  - <<: *crd
    metadata: {name: kafkaconnects.kafka.strimzi.io}
    spec:
      group: kafka.strimzi.io
      scope: Namespaced
      names: {kind: KafkaConnect, plural: kafkaconnects, shortNames: [kc], categories: [strimzi]}
      versions: &scalable-and-free
        - <<: *version
          schema: &any-spec
            openAPIV3Schema:
              type: object
              properties: {spec: {<<: *free, properties: {replicas: *count}}, status: *status}

  - <<: *crd
    metadata: {name: kafkamirrormaker2s.kafka.strimzi.io}
    spec:
      group: kafka.strimzi.io
      scope: Namespaced
      names: {kind: KafkaMirrorMaker2, plural: kafkamirrormaker2s, shortNames: [kmm2], categories: [strimzi]}
      versions: *scalable-and-free

  - <<: *crd
    metadata: {name: kafkabridges.kafka.strimzi.io}
    spec:
      group: kafka.strimzi.io
      scope: Namespaced
      names: {kind: KafkaBridge, plural: kafkabridges, shortNames: [kb], categories: [strimzi]}
      versions: *scalable-and-free

  - <<: *crd
    metadata: {name: kafkaconnectors.kafka.strimzi.io}
    spec:
      group: kafka.strimzi.io
      scope: Namespaced
      names: {kind: KafkaConnector, plural: kafkaconnectors, shortNames: [kctr], categories: [strimzi]}
      versions: &free-spec [{<<: *unscalable, schema: *any-spec}]

  - <<: *crd
    metadata: {name: kafkarebalances.kafka.strimzi.io}
    spec:
      group: kafka.strimzi.io
      scope: Namespaced
      names: {kind: KafkaRebalance, plural: kafkarebalances, shortNames: [kr], categories: [strimzi]}
      versions: *free-spec

  - <<: *crd
    metadata: {name: strimzipodsets.core.strimzi.io}
    spec:
      group: core.strimzi.io
      scope: Namespaced
      names: {kind: StrimziPodSet, plural: strimzipodsets, shortNames: [sps], categories: [strimzi]}
      versions:
        - <<: *unscalable
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec: *free
                status:
                  type: object
                  properties: {<<: *status-fields, pods: *number, readyPods: *number, currentPods: *number}
