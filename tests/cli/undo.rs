use crate::prelude::*;

#[test]
fn brings_back_the_count_and_the_pruned_overrides() {
    let cluster = zookeeper_cluster(V0_45);
    for component in ["", "--zookeeper"] {
        cluster.run(&format!("scale my-cluster {component} --replicas 3 --prune-overrides")).exits(0);
    }
    cluster.reconcile();
    assert_snapshot!(cluster.run("undo my-cluster"), @"
    RESOURCE          COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    Kafka/my-cluster  kafka      3         5    3,4      -

    ~ Kafka/my-cluster
        ~ spec.kafka.storage.volumes[0].overrides[3]: added (broker 3)
        ~ spec.kafka.storage.volumes[0].overrides[4]: added (broker 4)
        = 2 PVCs reused (100Gi): data-0-my-cluster-kafka-3,
          data-0-my-cluster-kafka-4

    Restarts: none.

    warning[claim-reused] Kafka/my-cluster
      at spec.kafka.replicas
      Going by the history, the operator likely attaches 2 PVCs from earlier, with
      the old data: data-0-my-cluster-kafka-3, data-0-my-cluster-kafka-4.
      Next: Go ahead to get that data back, or delete them first to start clean.

    note[brokers-empty] Kafka/my-cluster
      at spec.kafka.replicas
      New brokers 3,4 will be empty: Kafka moves no partitions there by itself.
      Next: Add Cruise Control, or move some with kafka-reassign-partitions.sh.

    note[data-not-restored] Kafka/my-cluster
      at spec.kafka.replicas
      This takes back the scale from 5 to 3. Data that was deleted does not come
      back.

    Unchanged from before: 3 warnings (-o wide shows them).
    Checked as Strimzi 0.45.2 in context local, namespace demo.
    Verdict: applied, with 1 warning. 1 resource changed.
    --- exit 0
    ");
    cluster.run("undo my-cluster --zookeeper").exits(0);
    assert_eq!(cluster.get(KAFKA)["spec"], zookeeper_kafka()["spec"]);
    let records = cluster.json(0, "history")["items"].clone();
    assert_eq!((&records[1]["command"], &records[1]["undoes"]), (&json!("undo"), &records[3]["id"]));
}

#[test]
fn brings_back_the_same_node_ids_or_refuses() {
    let cluster = kraft_cluster(V1_2);
    cluster.write_pool_status("brokers", &[0, 10, 11], &[]);
    cluster.run("scale brokers --replicas 2 --node-ids 10").exits(0);
    cluster.write_pool_status("brokers", &[0, 11], &[]);
    assert_eq!(cluster.json(0, "undo brokers --dry-run")["changes"][0]["addedNodeIds"], json!([10]));
    cluster.write_pool_status("controllers", &[3, 4, 10], &[]);
    cluster.run("undo brokers").exits(1).says("cannot get node 10");
}

#[test]
fn refuses_when_someone_else_has_changed_the_count() {
    let cluster = kraft_cluster(V1_2);
    cluster.run("scale brokers --replicas 5").exits(0);
    cluster.edit(BROKERS, json!({"spec": {"replicas": 7}}));
    assert_snapshot!(cluster.run("undo brokers"), @"
    error[count-changed] KafkaNodePool/brokers
      at spec.replicas
      Someone else has changed the count since: the last recorded scale went from 3
      to 5, but it is now 7.
      Next: Read the history, then set the count that you want with scale.

    Checked in context local, namespace demo.
    Verdict: refused, with 1 error. Nothing was written.
    --- exit 1
    ");
    cluster.sh("KUBECTL_STRIMZI_HOME=teammate kubectl strimzi scale brokers --replicas 8").exits(0);
    cluster.run("undo brokers").exits(1).says("admin scaled from 7 to 8");
    assert_eq!(cluster.get(BROKERS)["spec"]["replicas"], 8);
}

#[test]
fn goes_through_the_judge() {
    let cluster = kraft_cluster(V1_2);
    cluster.run("scale brokers --replicas 5").exits(0);
    cluster.reconcile();
    cluster.create([topic("wide", 5)]);
    assert_eq!(cluster.problems(1, "undo brokers"), ["error too-few-brokers"]);
}
