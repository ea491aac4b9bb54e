use crate::prelude::*;

#[test]
fn one_screen_for_a_cluster() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([
        claim("data-0-my-cluster-brokers-0", "100Gi", "standard", false),
        claim("data-0-my-cluster-brokers-1", "50Gi", "standard", false),
    ]);
    for (node, size) in ["100Gi", "50Gi"].into_iter().enumerate() {
        let bound = json!({"phase": "Bound", "capacity": {"storage": size}});
        cluster.set_status(&format!("persistentvolumeclaims/data-0-my-cluster-brokers-{node}"), bound);
    }
    cluster.run("scale brokers --replicas 2").exits(0);
    cluster.edit(
        BROKERS,
        json!({"spec": {"storage": {"volumes": [with(volume(0), json!({"class": "fast"}))]}}}),
    );
    cluster.write_pool_status("brokers", &[0, 1, 2], &[]);
    cluster.write_kafka_status(&[held_back_warning(), condition("Ready", "", "")]);
    assert_snapshot!(cluster.run("status my-cluster"), @r#"
    Kafka/my-cluster (local, demo): Ready. Strimzi 1.2.0, KRaft
    Scale in flight: brokers 3 -> 2 (held back); leaving: 2
    error: KafkaNodePool/brokers: Volume 0 cannot change its class from standard to
      fast. The operator ignores every storage change until that is put back. It was
      written by ureq. The spec already holds this edit. Put the accepted values
      back:
        kubectl strimzi patch kafkanodepool/brokers -n demo --type json -p '[{"op":"replace","path":"/spec/storage/volumes/0/class","value":"standard"}]'
    warning: KafkaNodePool/brokers: Reverting scale-down of KafkaNodePool brokers by
      changing number of replicas to 3. Brokers still hold partitions; the change
      stays pending until they do not. Move the partitions off, or put the old value
      back to cancel it.
    1 error, 1 warning. For every finding in full:
        kubectl strimzi warnings kafka/my-cluster -n demo

    POOL         ROLES       REPLICAS  NODE IDS  READY
    brokers      broker      2         0-2       3/3
    controllers  controller  3         3-5       3/3

    POOL         VOLUME  IN THE SPEC     OPERATOR USES   PVCS HAVE
    brokers      0       100Gi fast      100Gi standard  100Gi standard, 50Gi standard
    controllers  0       100Gi standard  100Gi standard  -

    LISTENER  BOOTSTRAP
    tls       my-cluster-kafka-bootstrap.demo.svc:9093

    Not checked: the Cluster Operator (its pod was not found).
    --- exit 0
    "#);
    assert_snapshot!(cluster.run("status knp/brokers -o yaml"), @r#"
    items:
    - resource:
        kind: Kafka
        namespace: demo
        name: my-cluster
      release:
        version: "1.2.0"
        oldest: "1.2"
        newest: "1.2"
        foundFrom: status
      state: Ready
      reason: null
      metadata: KRaft
      pools:
      - name: brokers
        component: pool
        roles:
        - broker
        replicas: 2
        nodeIds:
        - 0
        - 1
        - 2
        readyPods: 3
        acceptedStorageKnown: true
        volumes:
        - id: 0
          wanted:
            size: 100Gi
            class: fast
          accepted:
            size: 100Gi
            class: standard
          actual:
          - size: 100Gi
            class: standard
          - size: 50Gi
            class: standard
        scale:
          previousReplicas: 3
          replicas: 2
          addedNodeIds: []
          removedNodeIds:
          - 2
          stage: held back
      - name: controllers
        component: pool
        roles:
        - controller
        replicas: 3
        nodeIds:
        - 3
        - 4
        - 5
        readyPods: 3
        acceptedStorageKnown: true
        volumes:
        - id: 0
          wanted:
            size: 100Gi
            class: standard
          accepted:
            size: 100Gi
            class: standard
          actual: []
        scale: null
      kafkaVersion: null
      listeners:
      - name: tls
        bootstrapServers: my-cluster-kafka-bootstrap.demo.svc:9093
      nodes:
      - id: 0
        pod: my-cluster-brokers-0
        ready: null
        kubernetesNode: null
        lastRestart: null
        reason: null
      - id: 1
        pod: my-cluster-brokers-1
        ready: null
        kubernetesNode: null
        lastRestart: null
        reason: null
      - id: 2
        pod: my-cluster-brokers-2
        ready: null
        kubernetesNode: null
        lastRestart: null
        reason: null
      - id: 3
        pod: my-cluster-controllers-3
        ready: null
        kubernetesNode: null
        lastRestart: null
        reason: null
      - id: 4
        pod: my-cluster-controllers-4
        ready: null
        kubernetesNode: null
        lastRestart: null
        reason: null
      - id: 5
        pod: my-cluster-controllers-5
        ready: null
        kubernetesNode: null
        lastRestart: null
        reason: null
      authorities: []
      health: Ready
      context: local
      errors: 1
      warnings: 1
      findings:
      - code: storage-rejected
        rule: storage-rejected
        severity: error
        resource:
          kind: KafkaNodePool
          namespace: demo
          name: brokers
        path: spec.storage.volumes[0].class
        message: Volume 0 cannot change its class from standard to fast. The operator ignores every storage change until that is put back. It was written by ureq.
        hint: "The spec already holds this edit. Put the accepted values back: kubectl strimzi patch kafkanodepool/brokers -n demo --type json -p '[{\"op\":\"replace\",\"path\":\"/spec/storage/volumes/0/class\",\"value\":\"standard\"}]'"
        command: kubectl strimzi patch kafkanodepool/brokers -n demo --type json -p '[{"op":"replace","path":"/spec/storage/volumes/0/class","value":"standard"}]'
        preexisting: false
        allowed: false
      - code: scale-down-held
        rule: scale-down-held
        severity: warning
        resource:
          kind: KafkaNodePool
          namespace: demo
          name: brokers
        path: spec.replicas
        message: Reverting scale-down of KafkaNodePool brokers by changing number of replicas to 3. Brokers still hold partitions; the change stays pending until they do not.
        hint: Move the partitions off, or put the old value back to cancel it.
        reason: ScaleDownPreventionCheck
        preexisting: false
        allowed: false
      - code: drain-first
        rule: drain-first
        severity: note
        resource:
          kind: KafkaNodePool
          namespace: demo
          name: brokers
        path: spec.replicas
        message: Kafka was not asked whether partitions remain on broker 2. If any do, the operator holds the change back until they are moved.
        hint: Move them with kafka-reassign-partitions.sh.
        preexisting: false
        allowed: false
    findings:
    - code: storage-rejected
      rule: storage-rejected
      severity: error
      resource:
        kind: KafkaNodePool
        namespace: demo
        name: brokers
      path: spec.storage.volumes[0].class
      message: Volume 0 cannot change its class from standard to fast. The operator ignores every storage change until that is put back. It was written by ureq.
      hint: "The spec already holds this edit. Put the accepted values back: kubectl strimzi patch kafkanodepool/brokers -n demo --type json -p '[{\"op\":\"replace\",\"path\":\"/spec/storage/volumes/0/class\",\"value\":\"standard\"}]'"
      command: kubectl strimzi patch kafkanodepool/brokers -n demo --type json -p '[{"op":"replace","path":"/spec/storage/volumes/0/class","value":"standard"}]'
      preexisting: false
      allowed: false
    - code: scale-down-held
      rule: scale-down-held
      severity: warning
      resource:
        kind: KafkaNodePool
        namespace: demo
        name: brokers
      path: spec.replicas
      message: Reverting scale-down of KafkaNodePool brokers by changing number of replicas to 3. Brokers still hold partitions; the change stays pending until they do not.
      hint: Move the partitions off, or put the old value back to cancel it.
      reason: ScaleDownPreventionCheck
      preexisting: false
      allowed: false
    - code: drain-first
      rule: drain-first
      severity: note
      resource:
        kind: KafkaNodePool
        namespace: demo
        name: brokers
      path: spec.replicas
      message: Kafka was not asked whether partitions remain on broker 2. If any do, the operator holds the change back until they are moved.
      hint: Move them with kafka-reassign-partitions.sh.
      preexisting: false
      allowed: false
    skipped:
    - check: the Cluster Operator
      reason: its pod was not found
    context: local
    namespace: demo
    --- exit 0
    "#);
    cluster
        .run_unwrapped("status -A")
        .exits(0)
        .says("demo my-cluster 1.2.0 - Ready 6/6 1 1 brokers 3 -> 2 (held back)");
}

#[test]
fn a_ready_from_before_an_edit_is_not_shown_as_ready() {
    let cluster = zookeeper_cluster(V0_45);
    cluster.run("scale my-cluster --zookeeper --replicas 3").exits(0);
    assert_snapshot!(cluster.run(&format!("status {}", cluster.strimzi_admin())), @"
    Kafka/my-cluster (local, demo): Reconciling. Strimzi 0.45.2, ZooKeeper
    Scale in flight: zookeeper 5 -> 3 (requested); leaving: 3,4
    warning: Strimzi 0.45 is the last release that runs ZooKeeper. `kubectl strimzi
      warnings --upgrade-to 1.0` prints the route.
    warning: The status describes generation 1, but the spec is at 2. If this lasts,
      check that the operator runs and watches this resource.
    0 errors, 4 warnings. For every finding in full:
        kubectl strimzi warnings kafka/my-cluster -n demo --as 7-11

    POOL       ROLES   REPLICAS  NODE IDS  READY
    kafka      broker  5         0-4       5/5
    zookeeper  -       3         0-4       5/5

    POOL       VOLUME  IN THE SPEC        OPERATOR USES      PVCS HAVE
    kafka      0       100Gi by override  100Gi by override  ?
    zookeeper  -       10Gi by override   10Gi by override   ?
    Overrides of kafka, volume 0, by node: 0=zone-a, 1=zone-b, 2=zone-c, 3=zone-a,
      4=zone-b
    Overrides of zookeeper, by node: 0=zone-a, 1=zone-b, 2=zone-c, 3=zone-a,
      4=zone-b

    LISTENER  BOOTSTRAP
    tls       my-cluster-kafka-bootstrap.demo.svc:9093

    Not checked: the Cluster Operator (you may not list pods in every namespace);
      PVCs (you may not read PersistentVolumeClaim resources); pods (you may not
      read Pod resources); certificates (you may not read Secrets).
    --- exit 0
    ");
}

#[test]
fn an_empty_namespace_is_said_to_be_so() {
    assert_snapshot!(Sandbox::on(V1_2).run("status"), @"
    No Kafka in context local, namespace demo.
    --- exit 0
    ");
}
