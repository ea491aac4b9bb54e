use crate::prelude::*;

const BROKER_OVERRIDES: &str = "/spec/kafka/storage/volumes/0/overrides";

fn nodes(report: &Value) -> String {
    let change = &report["changes"][0];
    format!(
        "{}>{} +{} -{}",
        change["previousReplicas"], change["replicas"], change["addedNodeIds"], change["removedNodeIds"]
    )
}

#[test]
fn the_story_in_one_step_each_way() {
    let cluster = zookeeper_cluster(V0_45);
    let original = cluster.get(KAFKA)["spec"].clone();
    assert_snapshot!(cluster.run("scale kafka/my-cluster --replicas 3 --prune-overrides"), @"
    RESOURCE          COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    Kafka/my-cluster  kafka      5         3    -        3,4

    ~ Kafka/my-cluster
        ~ spec.kafka.storage.volumes[0].overrides[3]: removed (broker 3)
        ~ spec.kafka.storage.volumes[0].overrides[4]: removed (broker 4)
        = 1 PVC kept (100Gi, class zone-a): data-0-my-cluster-kafka-3
        = 1 PVC kept (100Gi, class zone-b): data-0-my-cluster-kafka-4

    Restarts: none.

    note[drain-first] Kafka/my-cluster
      at spec.kafka.replicas
      Kafka was not asked whether partitions remain on brokers 3,4. If any do, the
      operator holds the change back until they are moved. Until then those nodes
      keep running, so the edit to their overrides is discarded too.
      Next: Move them with kafka-reassign-partitions.sh.

    Unchanged from before: 3 warnings (-o wide shows them).
    Checked as Strimzi 0.45.2 in context local, namespace demo.
    Verdict: applied. 1 resource changed.
    --- exit 0
    ");
    cluster.run("scale kafka/my-cluster --zookeeper --replicas 3 --prune-overrides").exits(0);
    assert_eq!(cluster.get(KAFKA)["metadata"]["generation"], 3, "each scale is one write");
    cluster.reconcile();

    assert_snapshot!(cluster.run("scale kafka/my-cluster --replicas 5 --override 0=fast"), @"
    RESOURCE          COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    Kafka/my-cluster  kafka      3         5    3,4      -

    ~ Kafka/my-cluster
        ~ spec.kafka.storage.volumes[0].overrides[0].class: zone-a -> fast
        = 2 PVCs reused (100Gi): data-0-my-cluster-kafka-3,
          data-0-my-cluster-kafka-4

    Restarts: none.

    error[storage-rejected] Kafka/my-cluster
      at spec.kafka.storage.volumes[0].overrides[0].class
      Node 0 keeps running, so its override cannot change. The operator will ignore
      every storage change in this edit. It still adds nodes 3,4, on the old storage
      (class standard).
      Next: Put the overrides back. An override can change only in the edit that
            adds or removes its node.

    warning[claim-reused] Kafka/my-cluster
      at spec.kafka.replicas
      Going by the history, the operator likely attaches 2 PVCs from earlier, with
      the old data: data-0-my-cluster-kafka-3, data-0-my-cluster-kafka-4.
      data-0-my-cluster-kafka-3 has class zone-a, not standard,
      data-0-my-cluster-kafka-4 has class zone-b, not standard; the old class stays.
      Next: Go ahead to get that data back, or delete them first to start clean.

    warning[node-entry-missing] Kafka/my-cluster
      at spec.kafka.storage.volumes[0].overrides
      Every running node has a storage override. There is none for the new nodes
      3,4, so class standard is used. That cannot be changed later.
      Next: Add the overrides in the same edit; scale takes --override ID=CLASS.

    note[brokers-empty] Kafka/my-cluster
      at spec.kafka.replicas
      New brokers 3,4 will be empty: Kafka moves no partitions there by itself.
      Next: Add Cruise Control, or move some with kafka-reassign-partitions.sh.

    Unchanged from before: 3 warnings (-o wide shows them).
    Checked as Strimzi 0.45.2 in context local, namespace demo.
    Verdict: refused, with 1 error, 2 warnings. Nothing was written.
    --- exit 1
    ");
    for component in ["", "--zookeeper"] {
        let scale = format!(
            "scale kafka/my-cluster {component} --replicas 5 --override 3=zone-a --override 4=zone-b"
        );
        assert_eq!(nodes(&cluster.json(0, &scale)), "3>5 +[3,4] -[]");
    }
    assert_eq!(cluster.get(KAFKA)["spec"], original);
    assert_eq!(cluster.history(""), ["3>5 applied", "3>5 applied", "5>3 applied", "5>3 applied"]);
}

#[test]
fn the_story_in_separate_steps() {
    for release in [V0_32, V0_45] {
        let cluster = zookeeper_cluster(release);
        let all = zookeeper_kafka().pointer(BROKER_OVERRIDES).unwrap().clone();
        for (component, pointer) in
            [("", BROKER_OVERRIDES), ("--zookeeper", "/spec/zookeeper/storage/overrides")]
        {
            let remove = format!("patch my-cluster {}", set(pointer, json!(all.as_array().unwrap()[..3])));
            assert_eq!(cluster.problems(1, &remove), ["error storage-rejected"], "nodes 3 and 4 still run");
            let restore = format!("patch my-cluster {}", set(pointer, all.clone()));
            let scale = |count| format!("scale my-cluster {component} --replicas {count}");
            for step in [scale(3), remove, restore, scale(5)] {
                cluster.run(&step).exits(0);
                cluster.reconcile();
            }
        }
        assert_eq!(cluster.get(KAFKA)["spec"], zookeeper_kafka()["spec"]);
    }
}

#[test]
fn a_kafka_with_pools_stands_for_its_only_broker_pool() {
    let cluster = kraft_cluster(V1_2);
    let pool_status = cluster.get(BROKERS)["status"].clone();
    assert_snapshot!(cluster.run("scale Kafkas my-cluster --replicas 5"), @"
    RESOURCE               COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    KafkaNodePool/brokers  pool       3         5    6,7      -

    ~ KafkaNodePool/brokers
        + 2 PVCs created (100Gi, class standard): data-0-my-cluster-brokers-6,
          data-0-my-cluster-brokers-7

    Restarts: none.

    note[brokers-empty] KafkaNodePool/brokers
      at spec.replicas
      New brokers 6,7 will be empty: Kafka moves no partitions there by itself.
      Next: Add Cruise Control, or move some with kafka-reassign-partitions.sh.

    Checked as Strimzi 1.2.0 in context local, namespace demo.
    Verdict: applied. 1 resource changed.
    --- exit 0
    ");
    assert_eq!(cluster.get(BROKERS)["spec"]["replicas"], 5);
    assert_eq!(cluster.get(BROKERS)["status"], pool_status);
    let conditions = cluster.get(KAFKA)["status"]["conditions"].clone();
    assert_eq!(
        (&conditions[0]["type"], &conditions[1]["type"]),
        (&json!("Ready"), &json!("ScalingRequested"))
    );
    assert!(conditions[1]["message"].as_str().unwrap().starts_with("previousReplicas=3 replicas=5 "));

    cluster.create([pool("more", &["broker"], 1)]);
    assert_snapshot!(cluster.run("scale my-cluster --replicas 6"), @"
    --- stderr
    error: Kafka/my-cluster uses node pools, and has no single broker-only pool.
    hint: Name one of: KafkaNodePool/brokers (broker), KafkaNodePool/controllers
      (controller), KafkaNodePool/more (broker).
    --- exit 2
    ");
}

#[test]
fn node_ids_follow_annotations_gaps_and_other_pools() {
    let cluster = kraft_cluster(V1_2);
    cluster.write_pool_status("brokers", &[0, 2, 7], &[]);
    let dry_run = |flags: &str| nodes(&cluster.json(0, &format!("scale knp/brokers --dry-run {flags}")));
    assert_eq!(dry_run("--replicas 6"), "3>6 +[1,6,8] -[]");
    assert_eq!(dry_run("--replicas 2"), "3>2 +[] -[7]");
    assert_eq!(dry_run("--replicas 2 --node-ids 0"), "3>2 +[] -[0]");
    cluster.edit(BROKERS, json!({"metadata": {"annotations": {"strimzi.io/next-node-ids": "[21-20]", "strimzi.io/remove-node-ids": "[9,2]"}}}));
    assert_eq!(dry_run("--replicas 4"), "3>4 +[21] -[]");
    assert_eq!(dry_run("--replicas 2"), "3>2 +[] -[2]");

    cluster.run("scale knp/brokers --replicas 4 --node-ids 3").exits(2).says("another pool has it");
    cluster.run("scale knp/brokers --replicas 4 --node-ids 8,9").exits(2).says("takes 1 ID, not 2");
    cluster.run("scale knp/brokers --replicas 2 --node-ids 1").exits(2).says("does not have node 1");
    cluster.run("scale knp/brokers --replicas 5 --node-ids 10-11").exits(0);
    assert_eq!(cluster.get(BROKERS)["metadata"]["annotations"]["strimzi.io/next-node-ids"], "[10,11]");
}

#[test]
fn scales_connect_mirror_maker_and_bridge() {
    let sandbox = Sandbox::on(V0_45);
    for (kind, short, default) in
        [("KafkaConnect", "kc", 3), ("KafkaMirrorMaker2", "kmm2", 3), ("KafkaBridge", "kb", 1)]
    {
        sandbox.create([json!({"kind": kind, "metadata": {"name": "same"}, "spec": {"bootstrapServers": "kafka:9092", "connectCluster": "a"}})]);
        assert_eq!(
            nodes(&sandbox.json(0, &format!("scale {short}/same --replicas 0"))),
            format!("{default}>0 +[] -[]")
        );
        assert_eq!(sandbox.history(&format!("{short}/same")), [format!("{default}>0 applied")]);
    }
    sandbox
        .run("scale same --replicas 1")
        .exits(2)
        .says("KafkaConnect/same, KafkaMirrorMaker2/same, KafkaBridge/same");
}

#[test]
fn a_pool_that_no_kafka_uses_is_scaled_with_a_warning() {
    let cluster = zookeeper_cluster(V0_45);
    cluster.create([brokers(3)]);
    cluster.run("scale brokers --replicas 4").exits(0).says("so the operator ignores the pool");
    assert_eq!(cluster.history(""), ["3>4 applied"]);
}

#[test]
fn the_current_count_a_dry_run_and_a_refusal_write_nothing() {
    let cluster = kraft_cluster(V1_2);
    let proxy = Proxy::start(&cluster, |_| Fault::None);
    let run = |arguments: &str| cluster.run(&format!("{arguments} {}", proxy.flag));
    assert_snapshot!(run("scale brokers --replicas 3"), @"
    Checked as Strimzi 1.2.0 in context PROXY, namespace demo.
    Verdict: no change.
    --- exit 0
    ");
    run("scale brokers --replicas 4 --dry-run").exits(0).says("nothing was written");
    run("scale brokers --replicas 4 --current-replicas 2 --allow count-changed")
        .exits(1)
        .says("The count is 3, not the expected 2.");
    assert_snapshot!(run("scale controllers --replicas 5"), @"
    RESOURCE                   COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    KafkaNodePool/controllers  pool       3         5    6,7      -

    ~ KafkaNodePool/controllers
        + 2 PVCs created (100Gi, class standard): data-0-my-cluster-controllers-6,
          data-0-my-cluster-controllers-7

    Restarts: my-cluster-brokers-0 to -2, my-cluster-controllers-3 to -5, one at a
      time (the controllers change).

    error[quorum-change] KafkaNodePool/controllers
      at spec.replicas
      The KRaft controllers change from 3-5 to 3-7. The quorum is static: the
      operator goes ahead, and the cluster can lose its metadata.
      Next: Keep the controllers as they are, and scale a pool that has only the
            broker role.
      To go ahead anyway: --allow quorum-change:KafkaNodePool/controllers

    Checked as Strimzi 1.2.0 in context PROXY, namespace demo.
    Verdict: refused, with 1 error. Nothing was written.
    --- exit 1
    ");
    assert_eq!(proxy.count(Request::is_write), 0);
    assert!(!cluster.path("history").exists());
}

#[test]
fn overrides_are_refused_where_the_release_ignores_them() {
    for (release, expected) in
        [(V0_48, &["error override-ignored"][..]), (V1_2, &["error override-ignored", "error unknown-field"])]
    {
        assert_eq!(
            kraft_cluster(release).problems(1, "scale brokers --replicas 4 --override 6=fast"),
            expected
        );
    }
    let cluster = kraft_cluster(V0_51);
    cluster.run("scale brokers --replicas 4 --override 0=fast --allow override-ignored").exits(0);
    assert_eq!(cluster.problems(0, "scale brokers --replicas 5"), ["warning override-ignored"]);
    let overrides = &cluster.get(BROKERS)["spec"]["storage"]["volumes"][0]["overrides"];
    assert_eq!(
        *overrides,
        json!([{"broker": 0, "class": "fast"}]),
        "a write through v1 would have dropped them"
    );
}

#[test]
fn strimzi_admin_rights_are_enough() {
    let cluster = kraft_cluster(V1_2);
    let user = cluster.strimzi_admin();
    assert_snapshot!(cluster.run(&format!("scale brokers --replicas 4 {user}")), @"
    RESOURCE               COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    KafkaNodePool/brokers  pool       3         4    6        -

    ~ KafkaNodePool/brokers
        + 1 PVC created (100Gi, class standard): data-0-my-cluster-brokers-6

    Restarts: none.

    note[brokers-empty] KafkaNodePool/brokers
      at spec.replicas
      New broker 6 will be empty: Kafka moves no partitions there by itself.
      Next: Add Cruise Control, or move some with kafka-reassign-partitions.sh.

    Checked as Strimzi 1.2.0 in context local, namespace demo. Not checked: PVCs
      (you may not read PersistentVolumeClaim resources); storage classes (you may
      not read StorageClass resources).
    Verdict: applied. 1 resource changed.
    --- stderr
    notice: no ScalingRequested condition on Kafka/my-cluster: you may not write its
      status. The history and the annotation have the record
    --- exit 0
    ");
    let size = |size| format!("patch brokers {user} {}", set("/spec/storage/volumes/0/size", json!(size)));
    cluster.run(&size("200Gi")).exits(0);
    assert_eq!(cluster.problems(1, &size("1Gi")), ["error storage-rejected"]);
    let reader = cluster.user_with(&["get", "list"], &["kafkas", "kafkanodepools"]);
    cluster.run(&format!("scale brokers --replicas 5 {reader}")).exits(2).says("forbidden");
    assert_eq!(cluster.history(""), ["3>4 applied"]);
}

#[test]
fn bad_input_changes_nothing() {
    let cluster = zookeeper_cluster(V0_45);
    let before = cluster.get(KAFKA);
    for (arguments, message) in [
        ("my-cluster --replicas -1", "from 0 to 1000"),
        ("my-cluster --replicas 99999999999", "from 0 to 1000"),
        ("my-cluster --replicas 0", "no way to stop a cluster"),
        ("deployment/x --replicas 1", "not a Strimzi kind"),
        ("kt/x --replicas 1", "does not take a KafkaTopic"),
        ("my-cluster --replicas 6 --override five=a", "such as 3=fast"),
        ("my-cluster --replicas 6 --override 5=a --override 5=b", "two classes"),
        ("my-cluster --replicas 6 --node-ids 9", "only a node pool"),
        ("my-cluster --replicas 6 --allow storage-rejectd", "did you mean storage-rejected"),
        ("my-cluster --replicas 6 --strimzi-version latest", "such as 0.45.2"),
    ] {
        cluster.run(&format!("scale {arguments}")).exits(2).says(message);
    }
    assert_snapshot!(cluster.run("scale kafka/my-clsuter --replicas 6"), @r#"
    --- stderr
    error: found no Kafka named "my-clsuter" in namespace demo.
    hint: There is: Kafka/my-cluster.
    --- exit 2
    "#);
    assert_eq!(cluster.get(KAFKA), before);
}

#[test]
fn names_the_release_and_how_it_was_found() {
    let cluster = kraft_cluster(V0_45);
    let judged = |flags: &str| cluster.run(&format!("scale brokers --replicas 4 --dry-run {flags}")).exits(0);
    judged("--strimzi-version 0.45.0.redhat-00001 -o wide")
        .says("Strimzi 0.45.0.redhat-00001 (from --strimzi-version)");
    judged("--strimzi-version 2.3").says("newer than this plugin knows");
    for (release, oldest) in [(V0_45, "0.44"), (V0_51, "0.5"), (V1_2, "1.0")] {
        let cluster = kraft_cluster(release);
        cluster.set_status(KAFKA, json!({"operatorLastSuccessfulVersion": null}));
        let found = &cluster.json(0, "scale brokers --replicas 4 --dry-run")["releases"][0];
        let bound = |end: &str| found[end].as_str().unwrap();
        assert_eq!(found["foundFrom"], "crds");
        assert!(bound("oldest").starts_with(oldest) || bound("oldest") == "0.49", "{found}");
        assert!(bound("newest") >= &release.number()[..release.number().len() - 2], "{found}");
    }
}

#[test]
fn names_whoever_else_manages_the_resource() {
    let cluster = kraft_cluster(V1_2);
    let metadata = json!({
        "annotations": {"argocd.argoproj.io/tracking-id": "kafka:x/y:z", "meta.helm.sh/release-name": "chart"},
        "labels": {"kustomize.toolkit.fluxcd.io/name": "apps"},
    });
    cluster.edit(BROKERS, json!({"metadata": metadata}));
    cluster.create([json!({
        "apiVersion": "autoscaling/v1", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "auto"},
        "spec": {"maxReplicas": 9, "scaleTargetRef": {"apiVersion": "kafka.strimzi.io/v1", "kind": "KafkaNodePool", "name": "brokers"}},
    })]);
    cluster
        .run("scale brokers --replicas 4")
        .exits(0)
        .says("managed by Argo CD (kafka), Flux (apps), Helm (chart), HPA (auto)")
        .says("The change to make in Git: spec: replicas: 4");
}
