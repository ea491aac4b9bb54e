//! Waits, drains and restarts that must not claim more than was seen.

use crate::prelude::*;
use crate::support::playing::ROLL;

const POD_SET: &str = "strimzipodsets/my-cluster-brokers";

fn start_pods(cluster: &Sandbox) {
    let controller = |node: u32| {
        with(broker_pod(node), json!({"metadata": {"name": format!("my-cluster-controllers-{node}")}}))
    };
    cluster.create([0, 1, 2].map(broker_pod));
    cluster.create([3, 4, 5].map(controller));
}

#[test]
fn a_pool_that_the_operator_has_not_seen_keeps_the_wait_open() {
    let cluster = kraft_cluster(V1_2);
    cluster.run("wait my-cluster --timeout 5s").exits(0);
    cluster.create([pool("more", &["broker"], 2)]);
    cluster.run_unwrapped("wait my-cluster --timeout 3s").exits(1).says("has not seen KafkaNodePool/more");
}

#[test]
fn a_new_pool_is_not_done_until_cruise_control_has_been_replaced() {
    let cluster = cruising_cluster();
    let start_cruise_control = |suffix: &str| {
        let name = format!("my-cluster-cruise-control-{suffix}");
        cluster.create([with(broker_pod(0), json!({"metadata": {"name": name}}))]);
        let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
        cluster.set_status(&format!("pods/{name}"), ready);
    };
    start_cruise_control("old");
    cluster.save("fast.json", [pool("fast", &["broker"], 1)]);
    let mut apply = cluster.spawn("apply -f fast.json --wait --timeout 60s");
    apply.sees("waiting for the operator");
    cluster.reconcile();
    apply.sees("waiting for a new pod of Cruise Control");
    start_cruise_control("new");
    apply.finish().exits(0).says("Outcome: done");
}

#[test]
fn a_scale_down_is_not_done_while_the_pod_shuts_down() {
    let cluster = kraft_cluster(V1_2);
    let leaving = "pods/my-cluster-brokers-2";
    cluster.create([with(broker_pod(2), json!({"metadata": {"finalizers": ["example.com/slow"]}}))]);
    let mut scale = cluster.spawn("scale brokers --replicas 2 --wait --timeout 60s");
    scale.sees("waiting for the operator");
    cluster.delete(leaving);
    cluster.reconcile();
    scale.sees("my-cluster-brokers-2 is still shutting down");
    cluster.edit(leaving, json!({"metadata": {"finalizers": null}}));
    scale.finish().exits(0).says("Outcome: done");
}

#[test]
fn a_dropped_restart_names_the_pods_that_were_left_out() {
    let cluster = kraft_cluster(V1_2);
    start_pods(&cluster);
    let mut restart = cluster.spawn("restart brokers --wait --timeout 60s");
    restart.sees("pods restarted 0 of 3");
    cluster.remove_annotation(POD_SET, ROLL);
    restart.finish().exits(1).says("not ready").says("my-cluster-brokers-2");
}

#[test]
fn a_timeout_names_a_pod_that_someone_else_has_asked_to_restart() {
    let cluster = kraft_cluster(V1_2);
    start_pods(&cluster);
    cluster.edit("pods/my-cluster-brokers-1", json!({"metadata": {"annotations": {ROLL: "true"}}}));
    cluster
        .run("wait kafka/my-cluster --timeout 3s")
        .exits(1)
        .says("Outcome: timed out")
        .says("a restart of my-cluster-brokers-1 is pending");
}

#[test]
fn a_pod_can_be_named_for_a_restart() {
    let cluster = kraft_cluster(V1_2);
    start_pods(&cluster);
    cluster.create([topic("lonely", 1)]);
    assert_snapshot!(cluster.run("restart pod/my-cluster-brokers-1"), @r#"
    ~ Pod/my-cluster-brokers-1
        ~ metadata.annotations["strimzi.io/manual-rolling-update"]: unset -> true

    Restarts: my-cluster-brokers-1 (you asked for it).

    warning[roll-stops-topics] Kafka/my-cluster
      While a broker restarts, 1 topic will go offline, for want of a second
      replica: lonely.
      Next: The operator does not wait for such topics. Give them more replicas
            first, or choose a quiet time.

    Checked as Strimzi 1.2.0 in context local, namespace demo.
    Verdict: applied, with 1 warning. 1 resource changed.
    --- exit 0
    "#);
    assert_eq!(cluster.get("pods/my-cluster-brokers-1")["metadata"]["annotations"][ROLL], "true");
}

#[test]
fn a_connectors_failed_tasks_restart_by_the_annotation_that_the_release_reads() {
    for (release, name, value) in
        [(V1_2, "strimzi.io/restart", "includeTasks,onlyFailed"), (V0_45, "strimzi.io/restart-task", "1")]
    {
        let cluster = kraft_cluster(release);
        cluster.create([member("KafkaConnector", "sink", json!({"class": "a.B"}))]);
        let tasks = json!([{"id": 0, "state": "RUNNING"}, {"id": 1, "state": "FAILED"}]);
        cluster.set_status("kafkaconnectors/sink", json!({"connectorStatus": {"tasks": tasks}}));
        cluster.run("restart kctr/sink").exits(0);
        assert_eq!(cluster.get("kafkaconnectors/sink")["metadata"]["annotations"][name], value);
        cluster.run("pause kctr/sink").exits(0).says("keeps running");
    }
}

#[test]
fn what_kafka_makes_of_a_setting_is_told_before_the_write() {
    let cluster = kraft_cluster(V1_2);
    let with_config =
        |config: &str| format!("patch my-cluster --dry-run -p 'spec: {{kafka: {{config: {{{config}}}}}}}'");
    assert_snapshot!(cluster.run(&with_config("num.io.threads: 40")), @r#"
    ~ Kafka/my-cluster
        ~ spec.kafka.config["num.io.threads"]: unset -> 40

    Restarts: my-cluster-brokers-0 to -2, one at a time (num.io.threads more than
      doubles, from 8 to 40; edits to 16, 32, 40, one after another, would each be
      applied live).

    Checked as Strimzi 1.2.0 in context local, namespace demo.
    Verdict: accepted. Dry run: nothing was written.
    --- exit 0
    "#);
    assert_snapshot!(cluster.run(&with_config("replica.fetch.wait.max.ms: 60000")), @r#"
    ~ Kafka/my-cluster
        ~ spec.kafka.config["replica.fetch.wait.max.ms"]: unset -> 60000 (1 minute)

    Restarts: my-cluster-brokers-0 to -2, one at a time (replica.fetch.wait.max.ms
      is read-only).

    error[config-stops-broker] Kafka/my-cluster
      at spec.kafka.config["replica.fetch.wait.max.ms"]
      replica.fetch.wait.max.ms (60000) must be at most replica.socket.timeout.ms
      (30000).
      Next: Kafka exits on this when it starts, and the operator does not check it.
            Correct the value.
      To go ahead anyway: --allow config-stops-broker:Kafka/my-cluster

    Checked as Strimzi 1.2.0 in context local, namespace demo.
    Verdict: refused, with 1 error. Nothing was written.
    --- exit 1
    "#);
}
