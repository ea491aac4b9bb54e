//! Resources that are valid under every release's CRDs.

use serde_json::{Value, json};

use super::crds::read_with_kubectl;
use super::server::ROOT;
use super::{Sandbox, Strimzi};

pub const KAFKA: &str = "kafkas/my-cluster";
pub const BROKERS: &str = "kafkanodepools/brokers";

pub fn with(mut resource: Value, patch: Value) -> Value {
    json_patch::merge(&mut resource, &patch);
    resource
}

pub fn example(name: &str) -> String {
    format!("{ROOT}/examples/{name}")
}

/// Five brokers on JBOD and five ZooKeeper nodes, with overrides for IDs 0 to 4.
pub fn zookeeper_kafka() -> Value {
    read_with_kubectl(example("zookeeper-cluster.yaml").as_ref()).remove(0)
}

pub fn kraft_kafka() -> Value {
    json!({
        "kind": "Kafka",
        "metadata": {"name": "my-cluster", "annotations": {"strimzi.io/node-pools": "enabled", "strimzi.io/kraft": "enabled"}},
        "spec": {
            "kafka": {
                "listeners": [{"name": "tls", "port": 9093, "type": "internal", "tls": true}],
                "config": {"default.replication.factor": 1, "min.insync.replicas": 1},
            },
            "entityOperator": {"topicOperator": {}, "userOperator": {}},
        },
    })
}

pub fn volume(id: u32) -> Value {
    json!({"id": id, "type": "persistent-claim", "size": "100Gi", "class": "standard"})
}

pub fn member(kind: &str, name: &str, spec: Value) -> Value {
    json!({"kind": kind, "metadata": {"name": name, "labels": {"strimzi.io/cluster": "my-cluster"}}, "spec": spec})
}

pub fn pool(name: &str, roles: &[&str], replicas: u32) -> Value {
    member(
        "KafkaNodePool",
        name,
        json!({"replicas": replicas, "roles": roles, "storage": {"type": "jbod", "volumes": [volume(0)]}}),
    )
}

pub fn brokers(replicas: u32) -> Value {
    pool("brokers", &["broker"], replicas)
}

pub fn controllers() -> Value {
    pool("controllers", &["controller"], 3)
}

pub fn topic(name: &str, replicas: u32) -> Value {
    member("KafkaTopic", name, json!({"partitions": 1, "replicas": replicas}))
}

pub fn claim(name: &str, size: &str, class: &str, is_deleted_with_node: bool) -> Value {
    json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim",
        "metadata": {"name": name, "annotations": {"strimzi.io/delete-claim": is_deleted_with_node.to_string()}},
        "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": {"requests": {"storage": size}}},
    })
}

pub fn secret(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})
}

pub fn condition(kind: &str, reason: &str, message: &str) -> Value {
    json!({"type": kind, "status": "True", "reason": reason, "message": message})
}

pub fn storage_warning(pool: &str) -> Value {
    let message = format!(
        "The storage in the KafkaNodePool resource ns/{pool} contains changes which are not allowed."
    );
    condition("Warning", "KafkaStorage", &message)
}

pub fn held_back_warning() -> Value {
    condition(
        "Warning",
        "ScaleDownPreventionCheck",
        "Reverting scale-down of KafkaNodePool brokers by changing number of replicas to 3",
    )
}

/// The argument of `patch` that sets one JSON pointer.
pub fn set(pointer: &str, value: Value) -> String {
    format!("--type json -p '{}'", json!([{"op": "add", "path": pointer, "value": value}]))
}

/// A running KRaft cluster: brokers 0 to 2, controllers 3 to 5.
pub fn kraft_cluster(release: Strimzi) -> Sandbox {
    let sandbox = Sandbox::on(release);
    sandbox.create([kraft_kafka(), brokers(3), controllers()]);
    sandbox.reconcile();
    sandbox
}

/// A running cluster made from `zookeeper_kafka`.
pub fn zookeeper_cluster(release: Strimzi) -> Sandbox {
    let sandbox = Sandbox::on(release);
    sandbox.create([zookeeper_kafka()]);
    sandbox.reconcile();
    sandbox
}

/// A pod of the pool `brokers`. Its status is written apart.
pub fn broker_pod(node: u32) -> Value {
    let labels = json!({"strimzi.io/cluster": "my-cluster", "strimzi.io/kind": "Kafka", "strimzi.io/name": "my-cluster-kafka"});
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("my-cluster-brokers-{node}"), "labels": labels},
        "spec": {"containers": [{"name": "kafka", "image": "kafka", "resources": {"limits": {"memory": "8Gi"}}}]},
    })
}

/// Four brokers (0 to 3) with their PVCs, three controllers, and Cruise Control.
pub fn cruising_cluster() -> Sandbox {
    let sandbox = Sandbox::on(Strimzi::V1_2);
    sandbox.create([with(kraft_kafka(), json!({"spec": {"cruiseControl": {}}})), brokers(4), controllers()]);
    for node in 0..4 {
        let name = format!("data-0-my-cluster-brokers-{node}");
        sandbox.create([claim(&name, "100Gi", "standard", false)]);
        sandbox
            .set_status(&format!("persistentvolumeclaims/{name}"), json!({"capacity": {"storage": "100Gi"}}));
    }
    sandbox.reconcile();
    sandbox
}
