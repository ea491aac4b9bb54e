//! `scale --rebalance` and `rebalance`.

use crate::prelude::*;
use crate::support::playing::ACTION;

const DRAIN: &str = "scale brokers --replicas 3 --rebalance --yes";

fn state(name: &str) -> Value {
    condition(name, "", "")
}

fn replicas(cluster: &Sandbox) -> Value {
    cluster.get(BROKERS)["spec"]["replicas"].clone()
}

#[test]
fn a_drain_that_is_killed_after_every_step_carries_on() {
    let cluster = cruising_cluster();
    let kill_once = |has_acted: &dyn Fn()| {
        let running = cluster.spawn(DRAIN);
        has_acted();
        running.signal("KILL");
    };
    let kill_on_seeing = |text: &str| cluster.spawn(DRAIN).sees(text);

    kill_once(&|| drop(cluster.the_rebalance()));
    let rebalance = cluster.the_rebalance();
    assert_eq!(cluster.get(&rebalance)["spec"], json!({"mode": "remove-brokers", "brokers": [3]}));
    cluster.write_rebalance(&rebalance, state("PendingProposal"));
    kill_on_seeing("proposal");
    cluster.write_rebalance(&rebalance, state("ProposalReady"));
    kill_once(&|| cluster.await_annotation(&rebalance, ACTION));
    cluster.write_rebalance(&rebalance, state("Rebalancing"));
    kill_on_seeing("moving partitions");
    assert_eq!(replicas(&cluster), 4, "no broker goes before it is drained");
    cluster.write_rebalance(&rebalance, state("Ready"));
    kill_once(&|| eventually("the new count", || replicas(&cluster) == 3));

    cluster.beside_an_operator(|| cluster.run(DRAIN)).exits(0).says("Outcome: done");
    assert_eq!(cluster.the_rebalance(), rebalance);
    assert_eq!(cluster.history(""), ["4>3 applied"]);
}

#[test]
fn with_nobody_to_ask_the_proposal_is_left_and_no_count_changes() {
    let cluster = cruising_cluster();
    for (count, rebalances) in [(5, 0), (3, 1)] {
        let run = cluster
            .beside_an_operator(|| cluster.run(&format!("scale brokers --replicas {count} --rebalance")));
        run.exits(1).says("nothing has moved").says("--yes");
        assert_eq!((replicas(&cluster), cluster.items("kafkarebalances").len()), (json!(4), rebalances));
    }
}

#[test]
fn a_failure_after_apply_is_a_failed_rebalance_too() {
    let cluster = cruising_cluster();
    cluster.save("full.yaml", [member("KafkaRebalance", "full", json!({}))]);
    let mut applying = cluster.spawn("apply -f full.yaml --wait --timeout 60s");
    applying.sees("waiting for the operator");
    let failure = condition("NotReady", "CruiseControlRestException", "Too few racks");
    cluster.set_status("kafkarebalances/full", json!({"observedGeneration": 1, "conditions": [failure]}));
    applying.finish().exits(1).says("Outcome: rebalance failed");
}

#[test]
fn a_failed_drain_scales_nothing() {
    let cluster = cruising_cluster();
    let running = cluster.spawn(DRAIN);
    cluster.write_rebalance(
        &cluster.the_rebalance(),
        condition("NotReady", "CruiseControlRestException", "Too few racks."),
    );
    running.finish().exits(1).says("Outcome: rebalance failed").says("Too few racks");
    assert_eq!(replicas(&cluster), 4);
    assert_eq!(cluster.history(""), NONE);
}

#[test]
fn ctrl_c_says_what_still_runs_and_how_to_stop_it() {
    let cluster = cruising_cluster();
    let mut running = cluster.spawn(DRAIN);
    let rebalance = cluster.the_rebalance();
    cluster.write_rebalance(&rebalance, state("Rebalancing"));
    running.sees("moving partitions");
    running.signal("INT");
    running.finish().exits(1).says("The rebalance is still running").says("--stop");

    let stopping = cluster.spawn(&format!("rebalance {rebalance} --stop --wait"));
    cluster.await_annotation(&rebalance, ACTION);
    cluster.write_rebalance(&rebalance, state("Stopped"));
    stopping.finish().exits(0).says("Outcome: done");
}

#[test]
fn new_brokers_are_filled_once_they_run() {
    let cluster = cruising_cluster();
    cluster
        .beside_an_operator(|| cluster.run("scale brokers --replicas 5 --rebalance --yes"))
        .exits(0)
        .says("Outcome: done");
    let rebalance = cluster.get(&cluster.the_rebalance());
    assert_eq!(rebalance["spec"], json!({"mode": "add-brokers", "brokers": [7]}));
    assert_eq!(rebalance["status"]["conditions"][0]["type"], "Ready");
}

#[test]
fn an_auto_rebalance_is_left_to_the_operator() {
    let cluster = cruising_cluster();
    cluster.edit(KAFKA, json!({"spec": {"cruiseControl": {"autoRebalance": [{"mode": "remove-brokers"}]}}}));
    cluster.reconcile();
    cluster.beside_an_operator(|| cluster.run(DRAIN)).exits(0).says("Outcome: done");
    assert_eq!((replicas(&cluster), cluster.items("kafkarebalances").len()), (json!(3), 0));
}

#[test]
fn a_dry_run_prints_a_rebalance_that_can_be_applied() {
    let cluster = cruising_cluster();
    let printed = cluster.run("rebalance my-cluster --remove-volume 1:0 --dry-run -o yaml");
    assert_snapshot!(printed, @"
    apiVersion: kafka.strimzi.io/v1
    kind: KafkaRebalance
    metadata:
      labels:
        strimzi.io/cluster: my-cluster
      name: my-cluster-drain-1-volume-0
      namespace: demo
    spec:
      mode: remove-disks
      moveReplicasOffVolumes:
      - brokerId: 1
        volumeIds:
        - 0
    --- exit 0
    ");
    assert!(cluster.items("kafkarebalances").is_empty());
    cluster
        .sh("kubectl strimzi rebalance my-cluster --remove 2 --dry-run -o yaml | kubectl create -f -")
        .exits(0);
}

#[test]
fn a_rebalance_needs_cruise_control_and_real_brokers() {
    let run = kraft_cluster(V1_2).run("rebalance my-cluster --yes");
    run.exits(1)
        .says("error[cruise-control-invalid]")
        .says("no Cruise Control")
        .says("refused, with 1 error.")
        .never_says("--allow");
    let cluster = cruising_cluster();
    cluster
        .run("rebalance my-cluster --remove 9 --yes")
        .exits(1)
        .says("[rebalance-unknown-broker]")
        .says("anyway: --allow rebalance-unknown-broker:");
    assert!(cluster.items("kafkarebalances").is_empty());
}
