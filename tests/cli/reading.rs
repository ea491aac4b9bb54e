//! A plan as its reviewer reads it.

use super::repositories::repository;
use crate::prelude::*;

#[test]
fn what_holds_in_every_overlay_is_said_once() {
    let shell = Shell::offline();
    repository(&shell);
    shell.sh("echo '  config: {retention.ms: 259200}' >> base/topic.yaml").exits(0);
    shell.sh("sed -i '0,/replicas: 3/s//replicas: 4/' base/kafka.yaml").exits(0);
    assert_snapshot!(shell.run("plan -R -f . --from-ref main --strimzi-version 1.2"), @r#"
    RESOURCE                           COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    KafkaNodePool/brokers              pool       3         4    6        -
    (overlays/prod, overlays/staging)

    ~ KafkaNodePool/brokers (overlays/prod, overlays/staging)
        + 1 PVC created (100Gi, class standard): data-events-brokers-6
    ~ KafkaTopic/orders (overlays/prod, overlays/staging)
        ~ spec.config["retention.ms"]: unset -> 259200 (4 minutes)

    Restarts: in Kafka/events (overlays/prod, overlays/staging), none.

    warning[retention-cut] KafkaTopic/orders (overlays/prod, overlays/staging)
      at spec.config["retention.ms"] (base/topic.yaml:8:12)
      Retention falls from 7 days to 4 minutes, so Kafka deletes the older records
      for good.
      Next: Check the number and its unit, and that every consumer has read those
            records.

    note[brokers-empty] KafkaNodePool/brokers (overlays/prod, overlays/staging)
      at spec.replicas (base/kafka.yaml:30:3)
      New broker 6 will be empty: Kafka moves no partitions there by itself.
      Next: Add Cruise Control, or move some with kafka-reassign-partitions.sh.

    Checked as Strimzi 1.2. Not checked without a cluster: PVCs, storage classes.
    2 changed files: 2 judged.
    Verdict: accepted, with 1 warning. 4 resources to change.
    --- exit 0
    "#);
    let report = shell.json(0, "plan -R -f . --from-ref main --strimzi-version 1.2");
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.iter().filter(|finding| finding["rule"] == "retention-cut").count(), 2);
}

#[test]
fn a_deployers_own_marks_are_no_change() {
    let cluster = Sandbox::on(V1_2);
    let files = [kraft_kafka(), brokers(3), controllers()];
    let marks = json!({"metadata": {
        "annotations": {"argocd.argoproj.io/tracking-id": "kafka:demo"},
        "labels": {"app.kubernetes.io/instance": "kafka"},
    }});
    cluster.save("synced.json", files.clone().map(|file| with(file, marks.clone())));
    cluster.sh("kubectl apply -f synced.json").exits(0);
    cluster.reconcile();
    cluster.save("git.json", files);
    cluster.sh("kubectl get kafkas,kafkanodepools -o yaml > dump.yaml").exits(0);
    for plan in ["plan -f git.json", "plan --from dump.yaml -f git.json"] {
        cluster.run(plan).exits(0).says("Verdict: no change");
    }
}

#[test]
fn removing_a_user_says_what_is_lost() {
    let shell = Shell::offline();
    let [user, topic] = [member("KafkaUser", "billing", json!({})), topic("orders", 3)]
        .map(|resource| with(resource, json!({"apiVersion": "kafka.strimzi.io/v1"})));
    shell.write_all("old.json", &[user, topic.clone()]);
    shell.write_all("new.json", &[topic]);
    shell.run_unwrapped("plan --from old.json -f new.json").exits(0).says("the user's Secret and ACLs");
}

#[test]
fn a_pause_that_was_asked_for_is_no_warning() {
    assert_eq!(kraft_cluster(V1_2).problems(0, "pause my-cluster"), [""; 0]);
}
