//! Accepting one finding: by flag, by annotation and in the settings file.

use crate::prelude::*;

fn as_v1(resource: Value) -> Value {
    with(resource, json!({"apiVersion": "kafka.strimzi.io/v1"}))
}

const SETTINGS: &str = ".kubectl-strimzi.yaml";

/// A repository with a cluster and two topics, of which the work tree has lost one.
fn with_a_removed_topic() -> Shell {
    let shell = Shell::offline();
    let cluster = [kraft_kafka(), brokers(3), controllers(), topic("kept", 3)];
    shell.write_all("k/all.yaml", &cluster.map(as_v1));
    shell.write_all("k/old.yaml", &[as_v1(topic("old", 3))]);
    shell
        .sh("git init -q . && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start")
        .exits(0);
    std::fs::remove_file(shell.path("k/old.yaml")).unwrap();
    shell
}

#[test]
fn the_flag_accepts_one_resource_and_no_other() {
    let shell = with_a_removed_topic();
    shell.run("plan -f k --from-ref HEAD --fail-on warning --allow resource-removed:kt/kept").exits(1);
    let accepted = "plan -f k --from-ref HEAD --fail-on warning --allow resource-removed:kt/old";
    insta::assert_snapshot!(shell.run(accepted), @"
    - KafkaTopic/old (removed)

    Allowed: resource-removed on KafkaTopic/old
    Checked as Strimzi 0.49 to 1.2 (a guess).
    1 changed file: 1 judged.
    Verdict: accepted. 1 resource to change.
    --- exit 0
    ");
    let sarif: serde_json::Value =
        serde_json::from_str(&shell.run(&format!("{accepted} -o sarif")).stdout).unwrap();
    assert_eq!(sarif["runs"][0]["results"][0]["suppressions"][0]["status"], "accepted");
    shell
        .run("plan -f k --from-ref HEAD --allow resource-remved")
        .exits(2)
        .says("did you mean resource-removed?");
}

#[test]
fn a_plan_tells_of_a_new_entry_and_a_check_of_an_unused_one() {
    let shell = with_a_removed_topic();
    shell
        .write(SETTINGS, "allow:\n  - {rule: resource-removed, resource: KafkaTopic/old, reason: Drained}\n");
    insta::assert_snapshot!(shell.run("plan -f k --from-ref HEAD"), @"
    note[allow-added] KafkaTopic/old
      at .kubectl-strimzi.yaml:2:5
      This change itself accepts resource-removed on KafkaTopic/old.
      Next: Make sure that you agree with it.

    - KafkaTopic/old (removed)

    Allowed: resource-removed on KafkaTopic/old (Drained)
    Checked as Strimzi 0.49 to 1.2 (a guess).
    1 changed file: 1 judged.
    Verdict: accepted. 1 resource to change.
    --- exit 0
    ");
    let report = shell.sh("cd k && kubectl strimzi check --local -f . -o json").exits(0);
    report.says("allow-unused").says("../.kubectl-strimzi.yaml");
}

#[test]
fn a_mistake_in_the_settings_is_refused_with_its_place() {
    let shell = with_a_removed_topic();
    for (text, expected) in [
        ("failon: warning", ":1:1: failon: no such setting; did you mean failOn?"),
        ("['1.2', never]", "expected a map"),
        ("allow: [[unwatched, Kafka/a, why]]", "allow[0]: expected a map"),
        ("context: prod", "no such setting"),
        ("strimziVersion: 0.50", "in quotes"),
        (
            "allow:\n- rule: unwached",
            ":2:3: allow[0].rule: no such finding code or rule; did you mean unwatched?",
        ),
        ("allow: unwatched", "expected a list"),
        (
            "allow:\n- rule: unwatched\n  reasn: x",
            ":3:3: allow[0].reasn: no such setting; did you mean reason?",
        ),
        (
            "allow:\n- {rule: unwatched, resource: old}",
            ":2:21: allow[0].resource: \"old\" is not one resource",
        ),
        ("exclude:\nfailOn: sometimes", ":2:1: failOn: "),
        ("environments:\n- name: 2024", ":2:3: environments[0]: helm needs a value"),
        ("just text", ":1:1: expected a map of settings"),
    ] {
        shell.write(SETTINGS, text);
        shell.run_unwrapped("check --local -f k").exits(2).says(expected);
    }
}

#[test]
fn the_annotation_accepts_in_a_check_and_never_in_a_write() {
    let cluster = kraft_cluster(Strimzi::V1_2);
    let annotations =
        json!({"metadata": {"annotations": {"kubectl-strimzi/allow": "unwatched, storage-rejected"}}});
    let smaller = json!({"spec": {"storage": {"volumes": [with(volume(0), json!({"size": "1Gi"}))]}}});
    cluster.save("pool.yaml", [with(with(brokers(3), annotations), smaller)]);
    cluster.run("plan -f pool.yaml").exits(0).says("allow-added").says("Allowed: ");
    cluster.run("apply -f pool.yaml").exits(1);
}
