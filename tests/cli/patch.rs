use crate::prelude::*;

const OVERRIDES: &str = "/spec/kafka/storage/volumes/0/overrides";
const ANNOTATION: &str = "kubectl-strimzi/scaling-history";

fn first_volume(field: &str, value: Value) -> String {
    format!("patch brokers {}", set(&format!("/spec/storage/volumes/0/{field}"), value))
}

#[test]
fn a_refusal_names_the_cause_the_loss_and_the_way_out() {
    let cluster = kraft_cluster(V1_2);
    let volumes = [with(volume(0), json!({"size": "50Gi", "deleteClaim": true})), volume(1)];
    let patch = json!({"spec": {"replicas": 4, "storage": {"volumes": volumes}}});
    assert_snapshot!(cluster.run(&format!("patch knp/brokers -p '{patch}'")), @"
    RESOURCE               COMPONENT  PREVIOUS  NEW  JOINING  LEAVING
    KafkaNodePool/brokers  pool       3         4    6        -

    ~ KafkaNodePool/brokers
        ~ spec.storage.volumes[0].size: 100Gi -> 50Gi
        ~ spec.storage.volumes[0].deleteClaim: unset -> true
        ~ spec.storage.volumes[1]: added (id 1)
        + 1 PVC created (100Gi, class standard): data-0-my-cluster-brokers-6

    Restarts: none.

    error[storage-rejected] KafkaNodePool/brokers
      at spec.storage.volumes[0].size
      Volume 0 cannot shrink from 100Gi to 50Gi. The operator will ignore every
      storage change in this edit. That includes: deleteClaim on volume 0 from unset
      to true; add volume 1. It still adds node 6, on the old storage (class
      standard).
      Next: Keep size: 100Gi. For different storage, add a JBOD volume or a node
            pool, move the data, then remove the old one.

    note[brokers-empty] KafkaNodePool/brokers
      at spec.replicas
      New broker 6 will be empty: Kafka moves no partitions there by itself.
      Next: Add Cruise Control, or move some with kafka-reassign-partitions.sh.

    Checked as Strimzi 1.2.0 in context local, namespace demo.
    Verdict: refused, with 1 error. Nothing was written.
    --- exit 1
    ");
    assert_eq!(cluster.get(BROKERS)["metadata"]["generation"], 1);
}

#[test]
fn storage_rules_hold_in_every_release_with_pools() {
    for release in [V0_45, V0_48, V0_51, V1_2] {
        let cluster = kraft_cluster(release);
        for (field, value, expected) in [
            ("size", json!("0.5Ti"), &NONE[..]),
            ("deleteClaim", json!(true), &NONE),
            ("size", json!("100G"), &["error storage-rejected"]),
            ("class", json!("fast"), &["error storage-rejected"]),
            ("size", json!("200GB"), &["error storage-invalid"]),
            ("id", json!(1), &["error volume-removed"]),
            ("sizeLimit", json!("1Gi"), &["error storage-rejected", "error unknown-field"]),
        ] {
            let arguments = first_volume(field, value) + " --dry-run";
            assert_eq!(
                cluster.problems(i32::from(!expected.is_empty()), &arguments),
                expected,
                "{release:?} {arguments}"
            );
        }
    }
}

#[test]
fn each_place_of_the_record_is_enough_without_a_pod_set() {
    let zones = zookeeper_kafka().pointer(OVERRIDES).unwrap().as_array().unwrap().clone();
    for place in ["the local history", "the status condition", "the annotation"] {
        let mut kafka = with(zookeeper_kafka(), json!({"spec": {"kafka": {"replicas": 3}}}));
        *kafka.pointer_mut(OVERRIDES).unwrap() = json!(zones[..3]);
        let cluster = Sandbox::on(V0_45);
        cluster.create([kafka]);
        cluster.write_ready();
        cluster.run("scale my-cluster --replicas 5").exits(0).says("assumed from the spec");
        if place != "the local history" {
            std::fs::remove_dir_all(cluster.path("history")).unwrap();
        }
        if place != "the status condition" {
            cluster.set_status(KAFKA, json!({"conditions": [condition("Ready", "", "")]}));
        }
        if place != "the annotation" {
            cluster.edit(KAFKA, json!({"metadata": {"annotations": {ANNOTATION: null}}}));
        }

        let reclass = |node: u32| {
            format!("patch my-cluster -o wide {}", set(&format!("{OVERRIDES}/{node}/class"), json!("fast")))
        };
        cluster.run(&format!("patch my-cluster {}", set(OVERRIDES, json!(zones)))).exits(0).says(&format!(
            "nodes 0-2 from the scaling record in {place}; the operator may already have started"
        ));
        cluster.run(&reclass(0)).exits(1).says("Node 0 keeps running, so its override cannot change");
        cluster.run(&(reclass(3) + " --dry-run")).exits(0);
        cluster.write_ready();
        cluster.run(&reclass(3)).exits(1).says("Node 3 keeps running");
    }
}

#[test]
fn a_rejected_edit_blocks_a_scale_up_but_never_its_repair() {
    let cluster = kraft_cluster(V1_2);
    cluster.edit(
        BROKERS,
        json!({"spec": {"storage": {"volumes": [with(volume(0), json!({"size": "1Gi", "class": "fast"}))]}}}),
    );
    cluster.run("scale brokers --replicas 4").exits(1).says("The spec already holds this edit");
    cluster.run("scale brokers --replicas 2 --dry-run").exits(0).says("(unchanged)");
    cluster.run(&first_volume("deleteClaim", json!(true))).exits(1).says("That includes: deleteClaim");
    cluster.run(&first_volume("class", json!("standard"))).exits(0).says("(unchanged)");
    assert_eq!(cluster.problems(0, &first_volume("size", json!("100Gi"))), NONE);
}

#[test]
fn a_repair_goes_through_when_the_accepted_storage_cannot_be_read() {
    let cluster = kraft_cluster(V1_2);
    cluster.delete("strimzipodsets/my-cluster-brokers");
    cluster.edit(
        BROKERS,
        json!({"spec": {"storage": {"volumes": [with(volume(0), json!({"class": "fast"}))]}}}),
    );
    cluster.write_pool_status("brokers", &[0, 1, 2], &[storage_warning("brokers")]);
    assert_eq!(cluster.problems(0, &first_volume("class", json!("standard"))), ["warning storage-rejected"]);
}

#[test]
fn a_cluster_that_never_ran_takes_any_valid_storage() {
    let cluster = Sandbox::on(V1_2);
    cluster.create([kraft_kafka(), brokers(3), controllers()]);
    cluster.run(&(first_volume("size", json!("1Gi")) + " -o wide")).exits(0).says("never reconciled");
    cluster.run("scale controllers --replicas 5").exits(0);
    let twice = format!("patch brokers --dry-run {}", set("/spec/storage/volumes/-", volume(0)));
    assert_eq!(cluster.problems(0, &twice), ["warning storage-rejected"]);
    assert_eq!(cluster.problems(1, &first_volume("size", json!("1k"))), ["error storage-invalid"]);
}

#[test]
fn reads_a_stateful_set_on_an_old_release() {
    let cluster = Sandbox::on(V0_32);
    cluster.create([zookeeper_kafka(), json!({
        "apiVersion": "apps/v1", "kind": "StatefulSet",
        "metadata": {"name": "my-cluster-kafka", "annotations": {"strimzi.io/storage": zookeeper_kafka()["spec"]["kafka"]["storage"].to_string()}},
        "spec": {"replicas": 3, "selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}}},
    })]);
    let reclass = |node: u32| {
        cluster.run(&format!(
            "patch my-cluster -o wide {}",
            set(&format!("{OVERRIDES}/{node}/class"), json!("fast"))
        ))
    };
    reclass(2).exits(1).says("StatefulSet/my-cluster-kafka");
    reclass(3).exits(0);
}

#[test]
fn overrides_left_in_the_accepted_storage_break_1_0() {
    let cluster = kraft_cluster(V1_2);
    let accepted = json!({"type": "jbod", "volumes": [with(volume(0), json!({"overrides": [{"broker": 0, "class": "fast"}]}))]});
    cluster.write_pod_set("brokers", &[0, 1, 2], &accepted, 3);
    cluster.run(&first_volume("size", json!("200Gi"))).exits(1).says("likely discards every storage change");
    cluster.run("scale brokers --replicas 4").exits(0);
}

#[test]
fn a_merge_patch_that_drops_a_volume() {
    let cluster = kraft_cluster(V1_2);
    cluster.edit(BROKERS, json!({"spec": {"storage": {"volumes": [volume(0), volume(1)]}}}));
    cluster.reconcile();
    cluster.write("grow.yaml", "spec:\n  storage:\n    volumes:\n    - {id: 1, type: persistent-claim, size: 200Gi, class: standard}\n");
    assert_snapshot!(cluster.run("patch brokers --patch-file grow.yaml"), @"
    ~ KafkaNodePool/brokers
        ~ spec.storage.volumes[0]: removed (id 0)
        ~ spec.storage.volumes[0].size: 100Gi -> 200Gi
        ~ 3 PVCs grown (100Gi -> 200Gi, class standard):
          data-1-my-cluster-brokers-0, data-1-my-cluster-brokers-1,
          data-1-my-cluster-brokers-2
        = 3 PVCs kept (100Gi, class standard): data-0-my-cluster-brokers-0,
          data-0-my-cluster-brokers-1, data-0-my-cluster-brokers-2

    Restarts: my-cluster-brokers-0 to -2, one at a time (a volume comes or goes).

    error[volume-removed] KafkaNodePool/brokers
      at spec.storage.volumes
      The operator takes volume 0 away from nodes 0-2, with no check for data on it.
      It holds the KRaft metadata log.
      Next: List every volume that is to stay. If you mean it, first move the
            partitions off with rebalance --remove-volume.
      To go ahead anyway: --allow volume-removed:KafkaNodePool/brokers

    Checked as Strimzi 1.2.0 in context local, namespace demo.
    Verdict: refused, with 1 error. Nothing was written.
    --- exit 1
    ");
    cluster
        .run("patch brokers --patch-file grow.yaml --allow volume-removed")
        .exits(0)
        .says("Allowed: volume-removed");
}

#[test]
fn refuses_a_field_that_the_server_would_prune() {
    let cluster = kraft_cluster(V1_2);
    let patch = format!(
        "patch my-cluster {}",
        set("/spec/kafka/listeners/0/authorization", json!({"type": "simple"}))
    );
    assert_snapshot!(cluster.run(&patch), @"
    error[unknown-field] Kafka/my-cluster
      at spec.kafka.listeners[0].authorization
      authorization is not a field here, so the API server drops it. Security is
      off: the cluster has no authorization, so no ACL is enforced.
      Next: It belongs at spec.kafka.authorization.
      To go ahead anyway: --allow unknown-field:Kafka/my-cluster

    Checked as Strimzi 1.2.0 in context local, namespace demo.
    Verdict: refused, with 1 error. Nothing was written.
    --- exit 1
    ");
    cluster.run("patch brokers -p 'spec: {replica: 4}'").exits(1).says("replica is not a field here");
    cluster
        .run("patch brokers -p 'spec: {storage: {sizee: 1Gi}}'")
        .exits(1)
        .says("Did you mean size?")
        .never_says("storage-rejected");
}

#[test]
fn the_quorum_changes_only_with_the_set_of_controllers() {
    let cluster = kraft_cluster(V1_2);
    let roles = |pool: &str, roles: &str| format!("patch {pool} --dry-run -p 'spec: {{roles: [{roles}]}}'");
    assert_eq!(cluster.problems(1, &roles("brokers", "broker, controller")), ["error quorum-change"]);
    assert_eq!(
        cluster.problems(1, &roles("controllers", "broker")),
        ["error cluster-invalid", "error quorum-change"]
    );
    cluster.edit("kafkanodepools/controllers", json!({"spec": {"roles": ["broker", "controller"]}}));
    cluster.reconcile();
    assert_eq!(cluster.problems(1, "scale controllers --replicas 2"), ["error quorum-change"]);
    cluster.run(&roles("controllers", "controller")).exits(0).says("partitions remain on brokers 3-5");
}

#[test]
fn refuses_an_edit_of_what_pools_have_replaced() {
    let cluster = kraft_cluster(V0_45);
    assert_eq!(
        cluster.problems(1, "patch my-cluster -p 'spec: {kafka: {replicas: 9}}'"),
        ["error ignored-field"]
    );
}

#[test]
fn refuses_to_drop_what_the_crd_leaves_optional_but_the_operator_needs() {
    let cluster = zookeeper_cluster(V0_45);
    for patch in ["{kafka: {replicas: null}}", "{kafka: {storage: null}}", "{zookeeper: null}"] {
        assert_eq!(
            cluster.problems(1, &format!("patch my-cluster -p 'spec: {patch}'")),
            ["error cluster-invalid"]
        );
    }
}

#[test]
fn a_patch_that_changes_counts_is_recorded() {
    let cluster = zookeeper_cluster(V0_45);
    cluster.run("patch my-cluster -p 'spec: {kafka: {replicas: 4}, zookeeper: {replicas: 3}}'").exits(0);
    let mut records = cluster.history("");
    records.sort();
    assert_eq!(records, ["5>3 applied", "5>4 applied"]);
}

#[test]
fn a_malformed_patch_changes_nothing() {
    let cluster = kraft_cluster(V1_2);
    let before = cluster.get(BROKERS);
    for (arguments, message) in [
        ("-p '{\"spec\":'", "the patch:"),
        ("-p '[1]'", "add --type json"),
        ("-p ''", "exactly one document"),
        ("--type json -p '{}'", "not a JSON patch"),
        ("--type json -p '[{op: remove, path: /spec/nothing}]'", "does not apply"),
        ("--type strategic -p '{}'", "possible values: merge, json"),
        ("-p 'spec: {replicas: three}'", "must be of type integer"),
        ("-p 'spec: {replicas: -1}'", "greater than or equal to 0"),
        ("-p 'spec: {replicas: 2000000000}'", "over the limit"),
        ("-p 'spec: {replicas: 4, replicas: 5}'", "twice"),
        ("-p 'status: {nodeIds: [9]}'", "cannot change it"),
        ("-p 'metadata: 7'", "cannot change it"),
        ("--patch-file nowhere", "cannot read nowhere"),
    ] {
        cluster.run(&format!("patch brokers {arguments}")).exits(2).says(message);
    }
    assert_eq!(cluster.get(BROKERS), before);
}

#[test]
fn no_restart_is_certain_while_the_spec_that_is_left_fails() {
    let cluster = kraft_cluster(V1_2);
    let is_certain = || {
        let edit = "patch my-cluster --dry-run -p 'spec: {kafka: {rack: {topologyKey: zone}}}'";
        cluster.json(0, edit)["restarts"][0]["certain"].clone()
    };
    assert_eq!(is_certain(), true);
    cluster.write_kafka_status(&[condition("NotReady", "InvalidResourceException", "A Secret is missing")]);
    assert_eq!(is_certain(), false);
}
