//! `--wait`, with the operator's writes replayed in its real order.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::prelude::*;
use crate::support::shell::Background;

fn start(cluster: &Sandbox, arguments: &str) -> Background {
    let mut waiting = cluster.spawn(&format!("{arguments} --wait --timeout 80s"));
    waiting.sees("waiting for the operator");
    waiting
}

fn storage() -> Value {
    brokers(3)["spec"]["storage"].clone()
}

fn ready() -> Value {
    condition("Ready", "", "")
}

fn stored_outcome(cluster: &Sandbox, flags: &str) -> Value {
    cluster.json(0, &format!("history {flags}"))["items"][0]["outcome"].clone()
}

#[test]
fn done_only_after_the_whole_pass() {
    let cluster = kraft_cluster(V1_2);
    let mut waiting = start(&cluster, "scale brokers --replicas 4");
    cluster.write_pool_status("brokers", &[0, 1, 2, 6], &[]);
    waiting.sees("pods ready 3 of 4");
    cluster.write_pod_set("brokers", &[0, 1, 2, 6], &storage(), 4);
    waiting.sees("pods ready 4 of 4; waiting for the reconciliation to end");
    cluster.write_ready();
    assert_snapshot!(waiting.finish(), @"
    RESOURCE               COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    KafkaNodePool/brokers  pool       3         4    6        -

    ~ KafkaNodePool/brokers
        + 1 PVC created (100Gi, class standard): data-0-my-cluster-brokers-6

    Restarts: none.

    note[brokers-empty] KafkaNodePool/brokers
      at spec.replicas
      New broker 6 will be empty: Kafka moves no partitions there by itself.
      Next: Add Cruise Control, or move some with kafka-reassign-partitions.sh.

    Checked as Strimzi 1.2.0 in context local, namespace demo.
    Verdict: applied. 1 resource changed.
    Outcome: done. KafkaNodePool/brokers: pods ready 4 of 4, and Kafka/my-cluster is Ready.
    --- stderr
    KafkaNodePool/brokers: the API server accepted the write
    KafkaNodePool/brokers: waiting for the operator
    KafkaNodePool/brokers: pods ready 3 of 4
    KafkaNodePool/brokers: pods ready 4 of 4; waiting for the reconciliation to end
    --- exit 0
    ");
    assert_eq!(stored_outcome(&cluster, ""), "done");
}

#[test]
fn done_without_rights_to_mark_the_status() {
    let cluster = kraft_cluster(V1_2);
    let mut waiting =
        start(&cluster, &format!("scale brokers --replicas 4 -o json {}", cluster.strimzi_admin()));
    cluster.write_pool_status("brokers", &[0, 1, 2, 6], &[]);
    waiting.sees("pods ready 3 of 4");
    cluster.write_pod_set("brokers", &[0, 1, 2, 6], &storage(), 4);
    let report: Value = serde_json::from_str(&waiting.finish().exits(0).stdout).unwrap();
    assert_eq!(report["outcomes"][0]["outcome"], "done");
}

#[test]
fn a_leftover_ready_or_not_ready_is_no_outcome() {
    let cluster = kraft_cluster(V1_2);
    cluster
        .run("scale brokers --replicas 4 --wait --timeout 2s")
        .exits(1)
        .says("Outcome: timed out")
        .says("after 2s");
    assert_eq!(stored_outcome(&cluster, ""), "timed-out");

    cluster.reconcile();
    let waiting = cluster.spawn("patch brokers -p 'spec: {jvmOptions: {-Xmx: 1g}}' --wait --timeout 5s");
    eventually("the write", || cluster.get(BROKERS)["spec"]["jvmOptions"].is_object());
    cluster.write_pool_status("brokers", &[0, 1, 2, 6], &[]);
    waiting.finish().exits(1).says("Restarts: my-cluster-brokers-0").says("Outcome: timed out");

    cluster.write_kafka_status(&[condition("NotReady", "Old", "from before")]);
    let mut waiting = cluster.spawn("scale brokers --replicas 5 --wait --timeout 80s");
    waiting.sees("from before");
    cluster.reconcile();
    waiting.finish().exits(0).says("Outcome: done");
}

#[test]
fn plain_brokers_and_zookeeper() {
    let cluster = zookeeper_cluster(V0_45);
    for component in ["", "--zookeeper"] {
        let waiting = start(&cluster, &format!("scale my-cluster {component} --replicas 3"));
        cluster.reconcile();
        waiting.finish().exits(0).says("Outcome: done");
    }
}

#[test]
fn storage_rejected() {
    let cluster = kraft_cluster(V0_45);
    let waiting = start(&cluster, "scale brokers --replicas 4 --override 0=fast --allow storage-rejected");
    cluster.write_pool_status("brokers", &[0, 1, 2, 6], &[storage_warning("brokers")]);
    waiting
        .finish()
        .exits(1)
        .says("Outcome: storage rejected")
        .says("ignored the storage edit. Node 0 keeps running");
    assert_eq!(stored_outcome(&cluster, ""), "storage-rejected");
}

#[test]
fn held_back_until_cancelled() {
    let cluster = kraft_cluster(V1_2);
    let waiting = start(&cluster, "scale brokers --replicas 2");
    cluster.write_pool_status("brokers", &[0, 1, 2], &[]);
    cluster.write_kafka_status(&[held_back_warning(), ready()]);
    waiting
        .finish()
        .exits(1)
        .says("Outcome: held back")
        .says("stays pending")
        .says("To cancel it: kubectl strimzi undo kafkanodepool/brokers -n demo");
    assert_eq!(stored_outcome(&cluster, ""), "held-back");

    let waiting = start(&cluster, "undo brokers");
    cluster.reconcile();
    waiting.finish().exits(0).says("pool 2 3 - -");
}

#[test]
fn held_back_by_a_release_that_fails_the_pass() {
    let cluster = zookeeper_cluster(V0_45);
    let waiting = start(&cluster, "scale my-cluster --replicas 4 --strimzi-version 0.39");
    let refusal = "Cannot scale down brokers [4] because brokers [4] are not empty";
    cluster.write_kafka_status(&[condition("NotReady", "InvalidResourceException", refusal)]);
    waiting.finish().exits(1).says("Outcome: held back");
}

#[test]
fn an_auto_rebalance_is_progress() {
    let cluster = kraft_cluster(V1_2);
    cluster.edit(KAFKA, json!({"spec": {"cruiseControl": {"autoRebalance": [{"mode": "remove-brokers"}]}}}));
    cluster.reconcile();
    let mut waiting = start(&cluster, "scale brokers --replicas 2");
    cluster.write_pool_status("brokers", &[0, 1, 2], &[]);
    cluster.set_status(KAFKA, json!({"conditions": [held_back_warning(), ready()], "autoRebalance": {"state": "RebalanceOnScaleDown"}}));
    waiting.sees("rebalancing partitions off broker 2");
    cluster.set_status(KAFKA, json!({"autoRebalance": {"state": "Idle"}}));
    waiting.sees("the auto-rebalance has ended");
    cluster.reconcile();
    waiting.finish().exits(0).says("Outcome: done");
}

#[test]
fn not_ready_paused_and_superseded() {
    let cluster = kraft_cluster(V1_2);
    let waiting = start(&cluster, "scale brokers --replicas 4");
    cluster.write_kafka_status(&[condition("NotReady", "TimeoutException", "a pod is not ready")]);
    waiting
        .finish()
        .exits(1)
        .says("Outcome: not ready. KafkaNodePool/brokers: TimeoutException: a pod is not ready.");
    assert_eq!(stored_outcome(&cluster, ""), "not-ready");

    cluster.reconcile();
    let waiting = start(&cluster, "scale brokers --replicas 5");
    cluster.edit(BROKERS, json!({"spec": {"replicas": 6}}));
    waiting.finish().exits(1).says("Outcome: superseded");

    cluster.edit(KAFKA, json!({"metadata": {"annotations": {"strimzi.io/pause-reconciliation": "true"}}}));
    cluster.run("scale brokers --replicas 7 --wait").exits(1).says("warning[paused]").says("Outcome: paused");
    assert_eq!(stored_outcome(&cluster, ""), "paused");
}

#[test]
fn follows_claims_as_they_grow() {
    let cluster = kraft_cluster(V1_2);
    let capacity = |node: u32, size: &str| {
        cluster.set_status(
            &format!("persistentvolumeclaims/data-0-my-cluster-brokers-{node}"),
            json!({"capacity": {"storage": size}}),
        );
    };
    for node in 0..2 {
        cluster.create([claim(&format!("data-0-my-cluster-brokers-{node}"), "100Gi", "standard", false)]);
        capacity(node, "100Gi");
    }
    let grow = |size| format!("patch brokers {}", set("/spec/storage/volumes/0/size", json!(size)));
    let mut waiting = start(&cluster, &grow("200Gi"));
    cluster.reconcile();
    capacity(0, "200Gi");
    waiting.sees("PVCs resized 1 of 2");
    capacity(1, "200Gi");
    waiting.finish().exits(0);

    let waiting = start(&cluster, &grow("300Gi"));
    cluster.reconcile();
    cluster
        .write_kafka_status(&[condition("Warning", "PvcResizingWarning", "It cannot be resized."), ready()]);
    waiting.finish().exits(1).says("Outcome: resize skipped");
}

#[test]
fn a_bridge_is_done_when_its_new_generation_is_ready() {
    let sandbox = Sandbox::on(V0_45);
    sandbox.create([json!({"kind": "KafkaBridge", "metadata": {"name": "http"}, "spec": {"replicas": 1, "bootstrapServers": "kafka:9092"}})]);
    sandbox.set_status("kafkabridges/http", json!({"observedGeneration": 1, "conditions": [ready()]}));
    let waiting = start(&sandbox, "scale http --replicas 2");
    sandbox.set_status("kafkabridges/http", json!({"observedGeneration": 2, "conditions": [ready()]}));
    waiting.finish().exits(0).says("KafkaBridge/http is Ready");
}

#[test]
fn survives_a_dropped_watch_and_a_410() {
    static WATCHES: AtomicUsize = AtomicUsize::new(0);
    let cluster = kraft_cluster(V1_2);
    let proxy = Proxy::start(&cluster, |request| {
        match request.is_watch().then(|| WATCHES.fetch_add(1, Ordering::Relaxed)) {
            Some(3) => Fault::Answer(410, r#"{"kind": "Status", "code": 410}"#),
            Some(4) => Fault::Answer(200, r#"{"type": "ERROR", "object": {"kind": "Status", "code": 410}}"#),
            _ => Fault::None,
        }
    });
    let waiting = start(&cluster, &format!("scale brokers --replicas 4 {}", proxy.flag));
    eventually("watches to be cut, refused and started again", || {
        proxy.cut_watches();
        proxy.count(Request::is_watch) >= 8
    });
    cluster.reconcile();
    waiting.finish().exits(0).says("Outcome: done");
}

#[test]
fn ctrl_c_stops_only_the_waiting() {
    let cluster = kraft_cluster(V1_2);
    let waiting = start(&cluster, "scale brokers --replicas 4");
    waiting.signal("INT");
    waiting.finish().exits(1).says("The operator carries on with it");
    assert_eq!(cluster.history(""), ["3>4 applied"]);

    let waiting = start(&cluster, "scale brokers --replicas 4");
    cluster.reconcile();
    waiting.finish().exits(0).says("Verdict: no change");
    assert_eq!(stored_outcome(&cluster, ""), "done");
}

#[test]
fn a_connector_is_not_done_while_a_task_restarts() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([member("KafkaConnector", "sink", json!({"class": "a.B"}))]);
    let report = |state: &str| {
        let tasks = json!({"tasks": [{"id": 0, "state": state}]});
        let status = json!({"observedGeneration": 1, "conditions": [ready()], "connectorStatus": tasks});
        cluster.set_status("kafkaconnectors/sink", status);
    };
    report("RESTARTING");
    let mut waiting = cluster.spawn("wait kctr/sink --timeout 60s");
    waiting.sees("its tasks to run");
    report("RUNNING");
    waiting.finish().exits(0).says("Outcome: done");
}
