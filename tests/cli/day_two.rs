//! `resize`, `restart`, `pause`, `resume` and `wait`.

use crate::prelude::*;
use crate::support::playing::ROLL;
use crate::support::server::ROOT;

/// The rules of the Roles in docs/rbac.md that have these names.
pub fn documented_rights(cluster: &Sandbox, names: &[&str]) -> String {
    let page = std::fs::read_to_string(format!("{ROOT}/docs/rbac.md")).unwrap();
    let roles: Vec<Value> =
        serde_saphyr::from_multiple(page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap())
            .unwrap();
    let rules_of = |name: &&str| {
        let role = roles.iter().find(|role| role["metadata"]["name"] == format!("kafka-{name}"));
        role.unwrap()["rules"].as_array().unwrap().clone()
    };
    cluster.user_with_rules(&names.join("-"), &names.iter().flat_map(rules_of).collect())
}

#[test]
fn each_command_works_with_exactly_its_documented_rights() {
    let cluster = cruising_cluster();
    let [reader, editor, restarter, rebalancer, drainer] = [
        &["read"][..],
        &["edit", "read"],
        &["restart", "read"],
        &["rebalance", "read"],
        &["edit", "rebalance", "read"],
    ]
    .map(|roles| documented_rights(&cluster, roles));
    for (user, command) in [
        (&reader, "wait my-cluster"),
        (&editor, "resize brokers --size 200Gi --wait"),
        (&restarter, "restart brokers --wait"),
        (&rebalancer, "rebalance my-cluster --add 3 --yes"),
        (&drainer, "scale brokers --replicas 3 --rebalance --yes"),
        (&editor, "pause my-cluster --wait"),
        (&editor, "resume my-cluster --wait"),
    ] {
        if *user != reader {
            assert_ne!(
                cluster.run(&format!("{command} {reader}")).status,
                0,
                "{command} needs more than reading"
            );
        }
        cluster
            .beside_an_operator(|| cluster.run(&format!("{command} --timeout 60s {user}")))
            .exits(0)
            .says("Outcome: done");
    }
}

#[test]
fn resize_asks_which_volume_and_never_shrinks() {
    let cluster = kraft_cluster(V1_2);
    cluster.edit(BROKERS, json!({"spec": {"storage": {"volumes": [volume(4), volume(0)]}}}));
    cluster.reconcile();
    assert_snapshot!(cluster.run("resize brokers --size 200Gi"), @"
    --- stderr
    error: KafkaNodePool/brokers has several volumes.
    hint: Choose one with --volume: 4 (100Gi), 0 (100Gi).
    --- exit 2
    ");
    cluster.run("resize brokers --size 200GB --volume 0").exits(2).says("200Gi");
    assert_eq!(cluster.problems(1, "resize brokers --size 50Gi --volume 0"), ["error storage-rejected"]);
    cluster.run("resize brokers --size 200Gi --volume 0").exits(0);
    let volumes = &cluster.get(BROKERS)["spec"]["storage"]["volumes"];
    assert_eq!([&volumes[0]["size"], &volumes[1]["size"]], ["100Gi", "200Gi"]);
}

#[test]
fn a_resize_is_not_done_while_a_pvc_is_short() {
    let cluster = cruising_cluster();
    let mut waiting = cluster.spawn("resize brokers --size 200Gi --wait --timeout 8s");
    waiting.sees("waiting for the operator");
    cluster.reconcile();
    waiting.finish().exits(1).says("Outcome: timed out").says("PVCs resized 0 of 4");
}

#[test]
fn restart_marks_the_pod_sets_or_the_pods_and_deletes_nothing() {
    let cluster = kraft_cluster(V1_2);
    let is_marked = |target: &str| cluster.get(target)["metadata"]["annotations"][ROLL] == "true";
    assert_snapshot!(cluster.run("restart knp/controllers"), @r#"
    ~ StrimziPodSet/my-cluster-controllers
        ~ metadata.annotations["strimzi.io/manual-rolling-update"]: unset -> true

    Restarts: my-cluster-controllers-3 to -5, one at a time (you asked for it).

    Checked as Strimzi 1.2.0 in context local, namespace demo.
    Verdict: applied. 1 resource changed.
    --- exit 0
    "#);
    assert!(
        is_marked("strimzipodsets/my-cluster-controllers") && !is_marked("strimzipodsets/my-cluster-brokers")
    );

    cluster.create([broker_pod(1)]);
    cluster.run("restart brokers --node 9").exits(2).says("It has 0-2");
    cluster.run("restart brokers --node 1 --allow node-down").exits(0);
    assert!(is_marked("pods/my-cluster-brokers-1"));

    cluster
        .create([json!({"kind": "KafkaConnector", "metadata": {"name": "sink"}, "spec": {"class": "Sink"}})]);
    cluster.run("restart kafkaconnector/sink").exits(0);
    assert_eq!(cluster.get("kafkaconnectors/sink")["metadata"]["annotations"]["strimzi.io/restart"], "true");
}

#[test]
fn restart_is_refused_while_another_node_is_down() {
    let cluster = kraft_cluster(V1_2);
    cluster.write_pod_set("controllers", &[3, 4, 5], &controllers()["spec"]["storage"], 2);
    assert_eq!(cluster.problems(1, "restart brokers"), ["error node-down"]);
    assert!(cluster.get("strimzipodsets/my-cluster-brokers")["metadata"]["annotations"][ROLL].is_null());
}

#[test]
fn a_command_says_what_it_leaves_to_do() {
    let cluster = kraft_cluster(V0_45);
    let authority =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "my-cluster-cluster-ca-cert"}});
    let sink = json!({"kind": "KafkaConnector", "metadata": {"name": "sink"}, "spec": {"class": "Sink"}});
    cluster.create([authority, sink]);
    let tasks = [0, 1].map(|id| json!({"id": id, "state": "FAILED"}));
    cluster.set_status("kafkaconnectors/sink", json!({"connectorStatus": {"tasks": tasks}}));
    for (command, code, rule) in [
        ("pause kafkaconnector/sink", "change-not-in-force", "connector-keeps-running"),
        ("restart kafkaconnector/sink", "change-not-in-force", "tasks-left-failed"),
        ("renew my-cluster --ca cluster", "clients-affected", "clients-need-new-ca"),
    ] {
        let report = cluster.json(0, &format!("{command} --dry-run --strimzi-version 0.45"));
        assert_eq!(finding(&report, code)["rule"], rule);
    }
}

#[test]
fn resume_checks_what_piled_up() {
    let cluster = kraft_cluster(V1_2);
    cluster.run("pause my-cluster").exits(0);
    cluster.edit(
        BROKERS,
        json!({"spec": {"storage": {"volumes": [with(volume(0), json!({"class": "fast"}))]}}}),
    );
    assert_eq!(cluster.problems(1, "resume my-cluster"), ["error storage-rejected"]);
    cluster.edit(BROKERS, json!({"spec": {"storage": {"volumes": [volume(0)]}}}));
    cluster.run("resume my-cluster").exits(0);
    assert!(cluster.get(KAFKA)["metadata"]["annotations"]["strimzi.io/pause-reconciliation"].is_null());
}

#[test]
fn wait_follows_another_writers_edit_and_writes_nothing() {
    let cluster = kraft_cluster(V1_2);
    let proxy = Proxy::start(&cluster, |_| Fault::None);
    let start = || {
        let mut waiting = cluster.spawn(&format!("wait my-cluster --timeout 60s {}", proxy.flag));
        waiting.sees("waiting for the operator");
        waiting
    };
    cluster.edit(BROKERS, json!({"spec": {"replicas": 4}}));
    cluster.run("wait my-cluster --timeout 1s").exits(1).says("Outcome: timed out");
    let waiting = start();
    cluster.reconcile();
    waiting.finish().exits(0).says("pods ready 7 of 7");

    cluster.edit(KAFKA, json!({"spec": {"kafka": {"config": {"num.io.threads": 9}}}}));
    let waiting = start();
    cluster.edit(KAFKA, json!({"spec": {"kafka": {"config": {"num.io.threads": null}}}}));
    waiting.finish().exits(1).says("Outcome: superseded");
    assert_eq!(proxy.count(Request::is_write), 0);
}
