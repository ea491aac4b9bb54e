//! `warnings` on a live cluster.

use crate::prelude::*;

fn ready() -> Value {
    json!({"observedGeneration": 1, "conditions": [condition("Ready", "", "")]})
}

fn add(cluster: &Sandbox, resource: Value, status: Value) {
    let target = format!(
        "{}s/{}",
        resource["kind"].as_str().unwrap().to_lowercase(),
        resource["metadata"]["name"].as_str().unwrap()
    );
    cluster.create([resource]);
    cluster.set_status(&target, status);
}

fn failing(message: &str) -> Value {
    json!({"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "False", "reason": "KafkaError", "message": message}]})
}

/// Topics and users are read from the server's cache, which trails a write by a moment.
fn settled(cluster: &Sandbox) {
    for plural in ["kafkatopics", "kafkausers"] {
        eventually("the cache", || {
            cluster.get(&format!("{plural}?resourceVersion=0"))["items"] == cluster.get(plural)["items"]
        });
    }
}

#[test]
fn a_healthy_cluster_has_no_findings() {
    for release in [V0_45, V0_51, V1_2] {
        assert_eq!(kraft_cluster(release).json(0, "warnings")["findings"], json!([]));
    }
    assert_snapshot!(kraft_cluster(V1_2).run("warnings"), @"
    Checked as Strimzi 1.2.0 in context local, namespace demo. Not checked: the
      Cluster Operator (its pod was not found).
    The checks that ran found nothing in 3 resources.
    --- exit 0
    ");
}

#[test]
fn one_table_worst_first() {
    let cluster = kraft_cluster(V1_2);
    cluster.write_kafka_status(&[with(
        condition("Warning", "BrandNewReason", "Something unfamiliar."),
        json!({"lastTransitionTime": "2020-01-02T03:04:05+0000"}),
    )]);
    cluster.edit(BROKERS, json!({"metadata": {"annotations": {"strimzi.io/next-node-ids": "10-12"}}, "spec": {"jvmOptions": {"-Xmx": "1g"}}}));
    for number in 0..5 {
        add(
            &cluster,
            topic(&format!("topic-{number}"), 1),
            failing(&format!("Cannot create topic-{number}.")),
        );
    }
    add(
        &cluster,
        member(
            "KafkaUser",
            "app",
            json!({"authorization": {"type": "simple", "acls": [{"resource": {"type": "cluster"}, "operations": ["All"]}]}}),
        ),
        ready(),
    );
    add(
        &cluster,
        member("KafkaRebalance", "full", json!({})),
        json!({"conditions": [condition("NotReady", "CruiseControlRestException", "No proposal.")]}),
    );
    add(
        &cluster,
        with(
            member("KafkaConnector", "sink", json!({})),
            json!({"metadata": {"annotations": {"strimzi.io/pause-reconciliation": "true"}}}),
        ),
        ready(),
    );
    cluster.create([with(
        pool("lost", &["broker"], 1),
        json!({"metadata": {"labels": {"strimzi.io/cluster": "my-clsuter"}}}),
    )]);
    settled(&cluster);

    assert_snapshot!(cluster.run("warnings"), @r#"
    error[rebalance-no-cluster] KafkaRebalance/full
      at metadata.labels["strimzi.io/cluster"]
      Kafka/my-cluster has no Cruise Control, so the rebalance cannot run.
      Next: Add spec.cruiseControl: {} to the Kafka.

    error[not-ready] KafkaRebalance/full
      CruiseControlRestException: No proposal.
      The operator reports this.
      Next: Look closer:
        kubectl describe kafkarebalance/full -n demo

    error[not-ready] KafkaTopic x5
      KafkaError: Cannot create topic-0.
      Affects topic-0, topic-1, topic-2 and 2 more; -o wide lists each.
      The operator reports this.

    error[user-acls-unsupported] KafkaUser/app
      at spec.authorization.acls
      Kafka/my-cluster has no authorizer, so these ACLs are not enforced: any client
      may do anything. The User Operator fails the whole user, and makes no Secret
      for it.
      Next: Set spec.kafka.authorization.type: simple on the Kafka, or remove the
            user's authorization.

    warning[operator-warning] Kafka/my-cluster
      BrandNewReason: Something unfamiliar.
      The operator reports this.

    warning[node-id-annotation-invalid] KafkaNodePool/brokers
      at metadata.annotations["strimzi.io/next-node-ids"]
      The operator does not understand strimzi.io/next-node-ids: "10-12".
      Next: Write IDs and ranges in square brackets, such as "[3, 10-12]".

    warning[status-stale] KafkaNodePool/brokers
      at status.observedGeneration
      The status describes generation 1, but the spec is at 2.
      Next: If this lasts, check that the operator runs and watches this resource.

    warning[orphan-pool] KafkaNodePool/lost
      at metadata.labels["strimzi.io/cluster"]
      No Kafka in this namespace is named my-clsuter, so the operator ignores the
      pool.
      Next: Label it for one of: my-cluster.

    warning[paused] KafkaConnector/sink
      at metadata.annotations["strimzi.io/pause-reconciliation"]
      Reconciliation is paused, so the operator applies no change.
      To go on:
        kubectl strimzi resume kafkaconnector/sink -n demo

    warning[connector-unmanaged] KafkaConnector/sink
      at metadata.labels["strimzi.io/cluster"]
      No KafkaConnect in this namespace is named my-cluster. The operator ignores
      it.
      Next: Create the KafkaConnect, or correct the label.

    Checked as Strimzi 1.2.0 in context local, namespace demo. Not checked: the
      Cluster Operator (its pod was not found).
    8 errors, 6 warnings in 12 resources.
    --- exit 1
    "#);
    assert_snapshot!(cluster.run_unwrapped("warnings kafka/my-cluster --fail-on never --no-headers"), @r#"
    error    rebalance-no-cluster        KafkaRebalance/full    metadata.labels["strimzi.io/cluster"]: Kafka/my-cluster has no Cruise Control, so the rebalance cannot run. Add spec.cruiseControl: {} to the Kafka.
    error    not-ready                   KafkaRebalance/full    CruiseControlRestException: No proposal. The operator reports this. Look closer: see [1] below.
    error    not-ready                   KafkaTopic x5          KafkaError: Cannot create topic-0. Affects topic-0, topic-1, topic-2 and 2 more; -o wide lists each. The operator reports this.
    error    user-acls-unsupported       KafkaUser/app          spec.authorization.acls: Kafka/my-cluster has no authorizer, so these ACLs are not enforced: any client may do anything. The User Operator fails the whole user, and makes no Secret for it. Set spec.kafka.authorization.type: simple on the Kafka, or remove the user's authorization.
    warning  operator-warning            Kafka/my-cluster       BrandNewReason: Something unfamiliar. The operator reports this.
    warning  node-id-annotation-invalid  KafkaNodePool/brokers  metadata.annotations["strimzi.io/next-node-ids"]: The operator does not understand strimzi.io/next-node-ids: "10-12". Write IDs and ranges in square brackets, such as "[3, 10-12]".
    warning  status-stale                KafkaNodePool/brokers  status.observedGeneration: The status describes generation 1, but the spec is at 2. If this lasts, check that the operator runs and watches this resource.

    [1] kubectl describe kafkarebalance/full -n demo
    --- stderr
    notice: Not checked: the Cluster Operator (its pod was not found).
    --- exit 0
    "#);
    assert_eq!(cluster.run_unwrapped("warnings -o wide").stdout.matches("KafkaTopic/topic-").count(), 5);
    assert_eq!(
        finding(&cluster.json(1, "warnings"), "operator-warning")["reportedAt"],
        "2020-01-02T03:04:05Z"
    );
    assert_eq!(cluster.problems(0, "warnings -l strimzi.io/cluster=my-clsuter"), ["warning orphan-pool"]);
    assert_eq!(cluster.problems(1, "warnings kt/topic-1"), ["error not-ready"]);
    cluster.run("warnings knp/brokers --fail-on warning").exits(1);
    cluster
        .run("warnings --allow not-ready --allow acls-not-enforced --allow cruise-control-invalid")
        .exits(0);
    cluster.run_unwrapped("warnings -A").says("demo KafkaUser/app");
}

#[test]
fn a_rejection_is_one_row_with_the_patch_that_repairs_it() {
    let cluster = kraft_cluster(V1_2);
    cluster.edit(BROKERS, json!({"spec": {"storage": {"volumes": [with(volume(0), json!({"size": "200Gi", "class": "fast"}))]}}}));
    cluster.write_pool_status("brokers", &[0, 1, 2], &[storage_warning("brokers")]);
    cluster.write_kafka_status(&[storage_warning("brokers")]);
    assert_snapshot!(cluster.run("warnings"), @r#"
    error[storage-rejected] KafkaNodePool/brokers
      at spec.storage.volumes[0].class
      Volume 0 cannot change its class from standard to fast. The operator ignores
      every storage change until that is put back. That includes: size on volume 0
      from 100Gi to 200Gi. It was written by ureq.
      The operator reports this (KafkaStorage).
      Next: The spec already holds this edit. Put the accepted values back:
        kubectl strimzi patch kafkanodepool/brokers -n demo --type json -p '[{"op":"replace","path":"/spec/storage/volumes/0/class","value":"standard"}]'

    Checked as Strimzi 1.2.0 in context local, namespace demo. Not checked: the
      Cluster Operator (its pod was not found).
    1 error in 3 resources.
    --- exit 1
    "#);

    cluster.run_suggestion(finding(&cluster.json(1, "warnings"), "storage-rejected")).exits(0);
    assert_eq!(
        cluster.get(BROKERS)["spec"]["storage"]["volumes"][0],
        with(volume(0), json!({"size": "200Gi"}))
    );
}

#[test]
fn a_pools_warning_that_is_copied_to_its_kafka_is_one_row() {
    let cluster = kraft_cluster(V1_2);
    let warning =
        [condition("Warning", "KafkaStorage", "A single broker on ephemeral storage loses its data.")];
    cluster.write_pool_status("brokers", &[0, 1, 2], &warning);
    cluster.write_kafka_status(&[warning[0].clone(), held_back_warning()]);
    let report = cluster.json(0, "warnings");
    assert_eq!(finding(&report, "operator-warning")["resource"]["name"], "brokers");
    assert_eq!(finding(&report, "scale-down-held")["resource"]["name"], "brokers");
}

#[test]
fn the_operators_field_warnings_fold_into_ours() {
    let cluster = zookeeper_cluster(V0_45);
    let deprecated = |subject: &str, path: &str, rest: &str| {
        condition(
            "Warning",
            "DeprecatedFields",
            &format!("In resource {subject} the property at path {path} has been deprecated{rest}."),
        )
    };
    cluster.write_kafka_status(&[
        deprecated("Kafka(ns/my-cluster)", "spec.kafka.storage.volumes.overrides", ""),
        deprecated("KafkaNodePool(ns/kafka)", "spec.storage.volumes.overrides", ""),
        deprecated("Kafka(ns/my-cluster)", "spec.novel", ", and should now be configured using .spec.better"),
    ]);
    let report = cluster.json(0, "warnings");
    let rows: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| format!("{} {} {}", row["path"], row["reason"], row["replacement"]))
        .collect();
    assert_snapshot!(rows.join("\n"), @r#"
    "spec.kafka.storage.volumes[0].overrides" "DeprecatedFields" null
    "spec.novel" "DeprecatedFields" "spec.better"
    "spec.zookeeper.storage.overrides" null null
    "spec.zookeeper" null null
    "#);
}

#[test]
fn a_claim_grown_by_hand_explains_the_failure() {
    let cluster = kraft_cluster(V1_2);
    cluster.create([
        claim("data-0-my-cluster-brokers-1", "150Gi", "standard", false),
        claim("data-0-my-cluster-brokers-2", "1Ti", "standard", false),
    ]);
    cluster.write_kafka_status(&[condition(
        "NotReady",
        "KubernetesClientException",
        "data-0-my-cluster-brokers-1 can not be less than previous value",
    )]);
    assert_eq!(cluster.problems(1, "warnings"), ["error claim-larger-than-spec"]);
    cluster.run_suggestion(finding(&cluster.json(1, "warnings"), "claim-larger-than-spec")).exits(0);
    assert_eq!(cluster.get(BROKERS)["spec"]["storage"]["volumes"][0]["size"], "1Ti");
}

#[test]
fn finds_what_the_operator_never_reports() {
    let cluster = Sandbox::on(V1_2);
    let listener = json!({"name": "tls", "port": 9093, "type": "internal", "tls": true, "authorization": {"type": "simple"}, "configuration": {"brokers": [{"broker": 9}]}});
    let foreign =
        with(brokers(3), json!({"spec": {"storage": {"size": "1Gi"}, "jvmOptions": {"-Xmx": "1g"}}}));
    cluster.save(
        "cluster.json",
        [with(kraft_kafka(), json!({"spec": {"kafka": {"listeners": [listener]}}})), foreign, controllers()],
    );
    cluster.sh("kubectl apply --validate=false -f cluster.json").exits(0);
    cluster.edit(BROKERS, json!({"spec": {"jvmOptions": null}}));
    cluster.reconcile();
    assert_snapshot!(cluster.run("warnings"), @"
    error[unknown-field] Kafka/my-cluster
      at spec.kafka.listeners[0].authorization
      authorization was applied but is not a field here, so the API server dropped
      it. Security is off: the cluster has no authorization, so no ACL is enforced.
      Next: It belongs at spec.kafka.authorization.

    warning[listener-unknown-broker] Kafka/my-cluster
      at spec.kafka.listeners[0].configuration.brokers[0].broker
      Listener tls configures broker 9, but the brokers are 0-2. The operator
      ignores that.
      Next: Correct the ID, or remove the entry.

    warning[union-foreign-field] KafkaNodePool/brokers
      at spec.storage.size
      size belongs to type persistent-claim, so the operator ignores it on type
      jbod.
      Next: Set it on each volume under volumes.

    Checked as Strimzi 1.2.0 in context local, namespace demo. Not checked: the
      Cluster Operator (its pod was not found).
    1 error, 2 warnings in 3 resources.
    --- exit 1
    ");
}

#[test]
fn a_kind_that_may_not_be_listed_is_skipped() {
    let cluster = kraft_cluster(V1_2);
    cluster.write_kafka_status(&[condition("NotReady", "Boom", "")]);
    let user = cluster.user_with(&["list"], &["kafkas", "kafkanodepools"]);
    cluster.run(&format!("warnings {user}")).exits(1).says("Boom").says("KafkaTopic");
    cluster.run_unwrapped(&format!("warnings -o wide {user}")).says("(you may not read them)");
    cluster.run(&format!("warnings -A {user}")).exits(2).says("you may not list any Strimzi kind");
}

#[test]
fn control_characters_reach_neither_the_terminal_nor_ci() {
    let cluster = kraft_cluster(V1_2);
    let message = "\u{1b}[2Jred\u{9b}\u{7}\u{202e}\r\n::error::forged 100%0A ##[error]x";
    cluster.write_kafka_status(&[condition("NotReady", "\u{1b}]0;title\u{7}", message)]);
    for arguments in [
        "warnings",
        "warnings -o wide",
        "warnings -o json",
        "warnings -o yaml",
        "warnings -o sarif",
        "warnings -o github",
        "status",
        "scale brokers --replicas 4 --dry-run",
    ] {
        let run = cluster.run(arguments).says("forged");
        assert!(
            !run.to_string().contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{arguments}: {run:?}"
        );
    }
    assert!(
        finding(&cluster.json(1, "warnings"), "not-ready")["message"]
            .as_str()
            .unwrap()
            .contains("\u{1b}[2Jred\u{9b}\u{7}\u{202e}")
    );
    assert_snapshot!(cluster.run("warnings -o github"), @r"
    ::error title=not-ready::Kafka/my-cluster: \u{1b}]0;title\u{7}: \u{1b}[2Jred\u{9b}\u{7}\u{202e} : :error::forged 100%250A ## [error]x. Look closer: kubectl describe kafka/my-cluster -n demo
    ::notice title=skipped::Not checked: the Cluster Operator (its pod was not found)
    --- exit 1
    ");
}

#[test]
fn watch_follows_changes_across_a_dropped_connection() {
    let cluster = kraft_cluster(V1_2);
    let proxy = Proxy::start(&cluster, |_| Fault::None);
    let mut watch = cluster.spawn(&format!("warnings --watch {}", proxy.flag));
    watch.sees("found nothing");
    add(&cluster, topic("orders", 1), failing("Broken."));
    watch.sees("KafkaError: Broken.");
    proxy.cut_watches();
    cluster.set_status("kafkatopics/orders", ready());
    watch.sees("resolved: not-ready on KafkaTopic/orders");
}
