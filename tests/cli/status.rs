use crate::prelude::*;

#[test]
fn one_screen_for_a_cluster() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([
        claim("data-0-my-cluster-brokers-0", "100Gi", "standard", false),
        claim("data-0-my-cluster-brokers-1", "50Gi", "standard", false),
    ]);
    cluster.run("scale brokers --replicas 2").exits(0);
    cluster.edit(
        BROKERS,
        json!({"spec": {"storage": {"volumes": [with(volume(0), json!({"class": "fast"}))]}}}),
    );
    cluster.write_pool_status("brokers", &[0, 1, 2], &[]);
    cluster.write_kafka_status(&[held_back_warning(), condition("Ready", "", "")]);
    assert_snapshot!(cluster.run("status my-cluster"), @"
    Kafka/my-cluster in demo: Ready
    Strimzi 1.2.0 (from the Kafka's status), KRaft

    POOL         ROLES       REPLICAS  NODE IDS  READY
    brokers      broker      2         0-2       3/2
    controllers  controller  3         3-5       3/3

    POOL         VOLUME  WANTED          ACCEPTED        ACTUAL
    brokers      0       100Gi fast      100Gi standard  100Gi standard, 50Gi
                                                         standard
    controllers  0       100Gi standard  100Gi standard  -

    Scale in flight: brokers 3 -> 2 (held back); leaving: 2
    1 error, 1 warning; see: kubectl strimzi warnings kafka/my-cluster
    --- exit 0
    ");
    assert_snapshot!(cluster.run("status knp/brokers -o yaml"), @r#"
    items:
    - errors: 1
      metadata: KRaft
      pools:
      - acceptedStorageKnown: true
        component: pool
        name: brokers
        nodeIds:
        - 0
        - 1
        - 2
        readyPods: 3
        replicas: 2
        roles:
        - broker
        scale:
          addedNodeIds: []
          previousReplicas: 3
          removedNodeIds:
          - 2
          replicas: 2
          stage: held back
        volumes:
        - accepted:
            class: standard
            size: 100Gi
          actual:
          - class: standard
            size: 100Gi
          - class: standard
            size: 50Gi
          id: 0
          wanted:
            class: fast
            size: 100Gi
      - acceptedStorageKnown: true
        component: pool
        name: controllers
        nodeIds:
        - 3
        - 4
        - 5
        readyPods: 3
        replicas: 3
        roles:
        - controller
        scale: null
        volumes:
        - accepted:
            class: standard
            size: 100Gi
          actual: []
          id: 0
          wanted:
            class: standard
            size: 100Gi
      reason: null
      release:
        foundFrom: status
        newest: "1.2"
        oldest: "1.2"
        version: "1.2.0"
      resource:
        kind: Kafka
        name: my-cluster
        namespace: demo
      state: Ready
      warnings: 1
    skipped: []
    --- exit 0
    "#);
    cluster
        .run_unwrapped("status -A")
        .exits(0)
        .says("demo my-cluster 1.2.0 Ready 6/5 1 1 brokers 3 -> 2 (held back)");
}

#[test]
fn a_ready_from_before_an_edit_is_not_shown_as_ready() {
    let cluster = zookeeper_cluster(V0_45);
    cluster.run("scale my-cluster --zookeeper --replicas 3").exits(0);
    assert_snapshot!(cluster.run(&format!("status {}", cluster.strimzi_admin())), @"
    Kafka/my-cluster in demo: Reconciling
    Strimzi 0.45.2 (from the Kafka's status), ZooKeeper

    POOL       ROLES   REPLICAS  NODE IDS  READY
    kafka      broker  5         0-4       5/5
    zookeeper  -       3         0-4       5/3

    POOL       VOLUME  WANTED          ACCEPTED        ACTUAL
    kafka      0       100Gi standard  100Gi standard  ?
    zookeeper  -       10Gi standard   10Gi standard   ?

    Scale in flight: zookeeper 5 -> 3 (requested); leaving: 3,4
    0 errors, 3 warnings; see: kubectl strimzi warnings kafka/my-cluster
    --- stderr
    notice: skipped claims: you may not read PersistentVolumeClaim resources
    --- exit 0
    ");
}

#[test]
fn an_empty_namespace_is_said_to_be_so() {
    assert_snapshot!(Sandbox::on(V1_2).run("status"), @"
    --- stderr
    No Kafka in namespace demo.
    --- exit 0
    ");
}
