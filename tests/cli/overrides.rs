//! What the plugin says of storage overrides, and whether its advice can be followed.

use crate::prelude::*;

const PLAN: &str = "plan --from old.json -f new.json --strimzi-version 0.45";

/// Five brokers and five ZooKeeper nodes, of which the first of each have an override.
fn kafka(brokers: u32, zookeepers: u32, config: &Value) -> Value {
    let storage = |count: u32| {
        let overrides: Vec<_> = (0..count).map(|node| json!({"broker": node, "class": "zone-a"})).collect();
        json!({"type": "persistent-claim", "size": "10Gi", "overrides": overrides})
    };
    let bare = with(zookeeper_kafka(), json!({"spec": {"kafka": {"storage": null, "config": null}}}));
    let kafka = json!({"storage": storage(brokers), "config": config});
    with(bare, json!({"spec": {"kafka": kafka, "zookeeper": {"storage": storage(zookeepers)}}}))
}

fn plan(old: &Value, new: &Value) -> Run {
    let shell = Shell::offline();
    shell.write("old.json", old.to_string());
    shell.write("new.json", new.to_string());
    shell.run(PLAN)
}

#[test]
fn fewer_replicas_are_advised_only_where_the_cluster_can_do_with_them() {
    let config = json!({"default.replication.factor": 3});
    let old = kafka(5, 5, &config);
    plan(&old, &kafka(3, 5, &config)).exits(1).says("Lower replicas to 3 in the same edit");
    plan(&old, &with(kafka(3, 5, &config), json!({"spec": {"kafka": {"replicas": 3}}}))).exits(0);

    plan(&old, &kafka(2, 5, &config)).exits(1).says("Put the overrides back.").never_says("Lower");
    plan(&old, &kafka(5, 3, &config))
        .exits(1)
        .says("ZooKeeper nodes 3 and 4 keep running")
        .never_says("Lower");
}

#[test]
fn each_refused_change_gets_its_own_step() {
    let config = json!({});
    let storage = json!({"spec": {"kafka": {"storage": {"size": "1Gi", "class": "fast"}}}});
    plan(&kafka(3, 5, &config), &with(kafka(4, 5, &config), storage))
        .exits(1)
        .says("Keep size: 10Gi.")
        .says("Leave out class.")
        .says("Remove the new overrides.");
}

#[test]
fn status_names_a_pvc_whose_class_is_not_its_overrides() {
    let cluster = zookeeper_cluster(V0_45);
    let labels = json!({"strimzi.io/cluster": "my-cluster", "strimzi.io/kind": "Kafka"});
    for (node, class) in [(0, "zone-a"), (1, "fast")] {
        let resources = json!({"requests": {"storage": "100Gi"}});
        cluster.create([json!({
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": format!("data-0-my-cluster-kafka-{node}"), "labels": labels},
            "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": resources},
        })]);
    }
    cluster.run("status my-cluster").says("by node: 0=zone-a, 1=zone-b (but its PVC has fast), 2=zone-c");
}
