//! What is checked before brokers leave or join.

use crate::prelude::*;

#[test]
fn a_finished_drain_is_not_one_to_see_through() {
    let cluster = cruising_cluster();
    cluster.create([member("KafkaRebalance", "drain", json!({"mode": "remove-brokers", "brokers": [3]}))]);
    for (state, advice) in [("Rebalancing", "see it through first"), ("Ready", "Add --kafka to check")] {
        cluster.write_rebalance("kafkarebalances/drain", condition(state, "", ""));
        cluster.run("scale knp/brokers --replicas 3 --dry-run").exits(0).says(advice);
    }
}

#[test]
fn too_few_brokers_for_the_config_and_the_topics() {
    let cluster = kraft_cluster(V1_2);
    cluster.edit(KAFKA, json!({"spec": {"kafka": {"config": {"min.insync.replicas": "2"}}}}));
    let elsewhere =
        with(topic("elsewhere", 9), json!({"metadata": {"labels": {"strimzi.io/cluster": "other"}}}));
    cluster.create([topic("orders", 3), topic("logs", 1), elsewhere]);
    assert_snapshot!(cluster.run("scale brokers --replicas 1"), @"
    RESOURCE               COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    KafkaNodePool/brokers  pool       3         1    -        1,2

    ~ KafkaNodePool/brokers
        = 2 PVCs kept (100Gi, class standard): data-0-my-cluster-brokers-1,
          data-0-my-cluster-brokers-2

    Restarts: none.

    error[too-few-brokers] KafkaNodePool/brokers
      at spec.replicas
      The cluster would have 1 broker, but KafkaTopic/orders needs 3.
      Next: Keep more brokers, or lower the replicas and minimum ISR of these topics
            first.
      To go ahead anyway: --allow too-few-brokers:KafkaNodePool/brokers

    error[too-few-brokers] KafkaNodePool/brokers
      at spec.replicas
      The cluster would have 1 broker, but min.insync.replicas needs 2. Writes that
      wait for all replicas can fail.
      Next: Keep more brokers, or lower these settings in spec.kafka.config first.
      To go ahead anyway: --allow too-few-brokers:KafkaNodePool/brokers

    note[drain-first] KafkaNodePool/brokers
      at spec.replicas
      Kafka was not asked whether partitions remain on brokers 1,2. If any do, the
      operator holds the change back until they are moved.
      Next: Move them with kafka-reassign-partitions.sh.

    Checked as Strimzi 1.2.0 in context local, namespace demo.
    Verdict: refused, with 2 errors. Nothing was written.
    --- exit 1
    ");

    cluster.run("scale brokers --replicas 1 --allow too-few-brokers").exits(0);
    assert_eq!(
        finding(&cluster.json(0, "scale brokers --replicas 2"), "too-few-brokers")["preexisting"],
        true,
        "a partial repair passes"
    );
    let user = cluster.user_with(&["get", "list", "patch"], &["kafkas", "kafkanodepools"]);
    cluster.run(&format!("scale brokers --replicas 2 {user}")).says("too-few-brokers against topics");
}

#[test]
fn each_claims_own_annotation_decides_its_fate() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([
        claim("data-0-my-cluster-brokers-1", "100Gi", "standard", false),
        claim("data-0-my-cluster-brokers-2", "100Gi", "standard", true),
    ]);
    cluster
        .run("scale brokers --replicas 1 --dry-run")
        .exits(0)
        .says("1 PVC kept (100Gi, class standard): data-0-my-cluster-brokers-1")
        .says("deletes 1 PVC with all data: data-0-my-cluster-brokers-2");
}

#[test]
fn warns_when_nothing_checks_for_partitions() {
    zookeeper_cluster(V0_32)
        .run("scale my-cluster --replicas 4")
        .exits(0)
        .says("This release has no partition check");
    let cluster = kraft_cluster(V1_2);
    assert_eq!(cluster.problems(0, "scale brokers --replicas 2 --dry-run"), NONE);
    cluster.edit(
        KAFKA,
        json!({"metadata": {"annotations": {"strimzi.io/skip-broker-scaledown-check": "TRUE"}}}),
    );
    assert_eq!(cluster.problems(0, "scale brokers --replicas 2 --dry-run"), ["warning partition-check-off"]);
}

#[test]
fn the_suggested_rebalance_drains_exactly_the_departing_brokers() {
    let cluster = kraft_cluster(V1_2);
    cluster.edit(KAFKA, json!({"spec": {"cruiseControl": {}}}));
    cluster.edit(BROKERS, json!({"spec": {"replicas": 4}}));
    cluster.reconcile();
    let advice = || {
        finding(&cluster.json(0, "scale brokers --replicas 2 --node-ids 0,2 --dry-run"), "drain-first")
            .clone()
    };
    cluster
        .run_suggestion(
            &json!({"command": format!("{} --timeout 1s", advice()["command"].as_str().unwrap())}),
        )
        .exits(1)
        .says("timed out");
    assert_eq!(
        cluster.get("kafkarebalances")["items"][0]["spec"],
        json!({"mode": "remove-brokers", "brokers": [0, 2]})
    );

    cluster.edit(KAFKA, json!({"spec": {"cruiseControl": {"autoRebalance": [{"mode": "remove-brokers"}]}}}));
    assert!(
        advice()["command"].is_null()
            && advice()["message"].as_str().unwrap().contains("auto-rebalance moves them")
    );
}

#[test]
fn zero_is_no_way_to_stop_a_cluster() {
    let cluster = kraft_cluster(V1_2);
    cluster.run("scale brokers --replicas 0").exits(1).says("no way to stop a cluster");
    cluster.create([pool("more", &["broker"], 1)]);
    cluster.reconcile();
    assert_eq!(cluster.problems(0, "scale brokers --replicas 0"), ["warning scale-to-zero"]);
}

#[test]
fn a_leftover_claim_is_reused_with_its_old_class() {
    for (release, status, result) in
        [(V0_45, 0, "the old class stays"), (V1_2, 1, "fails every reconciliation")]
    {
        let cluster = kraft_cluster(release);
        cluster.create([claim("data-0-my-cluster-brokers-6", "100Gi", "rigid", false)]);
        cluster
            .run("scale brokers --replicas 5 --dry-run")
            .exits(status)
            .says("[claim-reused]")
            .says("has class rigid, not standard")
            .says(result);
    }
}

#[test]
fn the_history_stands_in_for_claims_that_cannot_be_listed() {
    let cluster = zookeeper_cluster(V0_45);
    cluster.run("scale my-cluster --replicas 4 --prune-overrides").exits(0);
    cluster.reconcile();
    let scale =
        format!("scale my-cluster --replicas 5 --override 4=fast --dry-run {}", cluster.strimzi_admin());
    for data_folder in ["history", "a-teammates"] {
        let run = cluster.sh(&format!("KUBECTL_STRIMZI_HOME={data_folder} kubectl strimzi {scale}"));
        run.exits(0)
            .says("Going by the history")
            .says("data-0-my-cluster-kafka-4 has class zone-b, not fast");
    }

    cluster.create([claim("data-0-my-cluster-kafka-0", "100Gi", "zone-a", false)]);
    let after_deleting_it = cluster.problems(0, "scale my-cluster --replicas 5 --override 4=fast");
    assert_eq!(after_deleting_it, NONE, "real claims overrule the history");
}

#[test]
fn a_new_node_without_what_its_peers_have() {
    let cluster = zookeeper_cluster(V0_45);
    let entries: Vec<_> =
        (0..5).map(|id| json!({"broker": id, "advertisedHost": format!("host{id}")})).collect();
    cluster
        .run(&format!(
            "patch my-cluster {}",
            set("/spec/kafka/listeners/0/configuration", json!({"brokers": entries}))
        ))
        .exits(0);
    cluster
        .run("scale my-cluster --replicas 6 --dry-run")
        .exits(0)
        .says("none for new broker 5")
        .says("so class standard is used");
    assert_eq!(
        cluster.problems(0, "scale my-cluster --replicas 6 --override 5=fast"),
        ["warning node-entry-missing"]
    );
}

#[test]
fn a_class_that_is_missing_or_cannot_expand() {
    let cluster = kraft_cluster(V0_45);
    cluster
        .run("scale brokers --replicas 4 --override 6=typo --dry-run")
        .exits(0)
        .says("Storage class typo does not exist");
    cluster.create([claim("data-0-my-cluster-brokers-0", "100Gi", "rigid", false)]);
    let grow = format!("patch brokers {}", set("/spec/storage/volumes/0/size", json!("200Gi")));
    cluster
        .run(&grow)
        .exits(0)
        .says("Storage class rigid cannot expand, so PVC data-0-my-cluster-brokers-0 will not grow");
}
