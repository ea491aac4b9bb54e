//! Clusters that each have one thing wrong, under a Kafka resource that says Ready.

use super::broker::ScriptedKafka;
use super::replies::Partition;
use crate::diagnosis::stage_a_failed_task;
use crate::prelude::*;

pub struct Cluster {
    pub name: &'static str,
    pub sandbox: Sandbox,
    /// What answers behind the pods' ports.
    pub kafka: Option<ScriptedKafka>,
}

/// Brokers 0 to 2 and controllers 3 to 5, with ready pods and PVCs of the right size.
fn healthy(name: &'static str) -> Cluster {
    let sandbox = kraft_cluster(V1_2);
    let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    for node in 0..6 {
        let pool = if node < 3 { "brokers" } else { "controllers" };
        let pod = format!("my-cluster-{pool}-{node}");
        sandbox.create([with(broker_pod(node), json!({"metadata": {"name": pod}}))]);
        sandbox.set_status(&format!("pods/{pod}"), ready.clone());
        create_claim(&sandbox, &pod);
    }
    Cluster { name, sandbox, kafka: None }
}

fn create_claim(sandbox: &Sandbox, pod: &str) {
    let name = format!("data-0-{pod}");
    sandbox.create([claim(&name, "100Gi", "standard", false)]);
    let status = json!({"phase": "Bound", "capacity": {"storage": "100Gi"}});
    sandbox.set_status(&format!("persistentvolumeclaims/{name}"), status);
}

fn with_kafka(name: &'static str, partitions: &'static [Partition]) -> Cluster {
    let mut cluster = healthy(name);
    cluster.kafka = Some(ScriptedKafka::install(&cluster.sandbox, partitions));
    cluster
}

pub fn crashing_broker() -> Cluster {
    let cluster = healthy("a crashing broker");
    let container = json!({
        "name": "kafka", "image": "kafka", "imageID": "", "ready": false, "restartCount": 14,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}},
    });
    let status =
        json!({"conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [container]});
    cluster.sandbox.set_status("pods/my-cluster-brokers-2", status);
    cluster.sandbox.set_status("strimzipodsets/my-cluster-brokers", json!({"readyPods": 2}));
    cluster
}

/// Between two restarts, when every pod is ready.
pub fn roll_under_way() -> Cluster {
    let cluster = healthy("a roll under way");
    cluster.sandbox.set_status("strimzipodsets/my-cluster-brokers", json!({"currentPods": 1}));
    cluster
}

pub fn claim_not_grown() -> Cluster {
    let cluster = healthy("a PVC that has not grown");
    let status = json!({"capacity": {"storage": "50Gi"}});
    cluster.sandbox.set_status("persistentvolumeclaims/data-0-my-cluster-brokers-2", status);
    cluster
}

pub fn failed_task() -> Cluster {
    let cluster = healthy("a failed connector task");
    stage_a_failed_task(&cluster.sandbox);
    cluster
}

pub fn topic_on_every_broker() -> Cluster {
    let cluster = healthy("a KafkaTopic that needs every broker");
    cluster.sandbox.create([topic("orders", 3)]);
    cluster
}

pub fn offline_partition() -> Cluster {
    with_kafka(
        "an offline partition",
        &[
            Partition { replicas: &[0, 1, 2], in_sync: &[0, 1, 2] },
            Partition { replicas: &[2], in_sync: &[] },
        ],
    )
}

/// The topic has no KafkaTopic, so only Kafka knows of it.
pub fn partition_on_every_broker() -> Cluster {
    with_kafka("a partition on every broker", &[Partition { replicas: &[0, 1, 2], in_sync: &[0, 1, 2] }])
}

/// Nothing is wrong with this one.
pub fn last_broker_empty() -> Cluster {
    with_kafka("an empty last broker", &[Partition { replicas: &[0, 1], in_sync: &[0, 1] }])
}
