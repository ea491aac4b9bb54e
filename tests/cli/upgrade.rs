use crate::prelude::*;

fn blockers(report: &Value) -> Vec<String> {
    let blockers = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .take_while(|finding| finding["code"] == "upgrade-blocker");
    let mut lines: Vec<_> = blockers
        .map(|row| {
            let kind = &row["resource"]["kind"];
            format!("{} {} {} {kind} {}", row["step"], row["severity"], row["rule"], row["path"])
                .replace('"', "")
        })
        .collect();
    lines.dedup();
    lines
}

#[test]
fn lists_a_clusters_blockers_in_order() {
    let cluster = zookeeper_cluster(V0_45);
    assert_snapshot!(blockers(&cluster.json(1, "warnings --upgrade-to 1.0")).join("\n"), @r"
    1 error pools-missing Kafka spec.kafka
    1 warning deprecated-kafka-fields Kafka spec.kafka.replicas
    1 warning deprecated-kafka-fields Kafka spec.kafka.storage
    1 warning deprecated-field Kafka spec.kafka.storage.volumes[0].overrides
    2 error pools-role-missing Kafka spec.kafka
    2 error zookeeper-unsupported Kafka spec.zookeeper
    2 warning deprecated-field Kafka spec.zookeeper.storage.overrides
    3 error override-ignored Kafka spec.kafka.storage.volumes[0].overrides
    3 error overrides-still-accepted StrimziPodSet metadata.annotations[\strimzi.io/storage\]
    9 error unserved-api Kafka apiVersion
    10 error stored-version-old CustomResourceDefinition status.storedVersions
    ");
    assert_snapshot!(blockers(&cluster.json(1, "warnings --upgrade-to 0.46")).join("\n"), @"
    1 error pools-missing Kafka spec.kafka
    1 warning deprecated-kafka-fields Kafka spec.kafka.replicas
    1 warning deprecated-kafka-fields Kafka spec.kafka.storage
    1 warning deprecated-field Kafka spec.kafka.storage.volumes[0].overrides
    2 error pools-role-missing Kafka spec.kafka
    2 error zookeeper-unsupported Kafka spec.zookeeper
    2 warning deprecated-field Kafka spec.zookeeper.storage.overrides
    3 warning override-ignored Kafka spec.kafka.storage.volumes[0].overrides
    ");
    assert_eq!(blockers(&cluster.json(0, "warnings --upgrade-to 0.45")), NONE);
    cluster
        .run(&format!("warnings --upgrade-to 1.0 {}", cluster.strimzi_admin()))
        .says("the CRDs' stored versions (");
}

#[test]
fn accepting_one_blocker_leaves_the_others() {
    let shell = Shell::offline();
    let spec = json!({"bootstrapServers": "kafka:9092", "authentication": {"type": "oauth"}});
    let bridge = json!({"apiVersion": "kafka.strimzi.io/v1beta2", "kind": "KafkaBridge", "metadata": {"name": "b"}, "spec": spec});
    shell.write_all("in.json", &[bridge]);
    for (name, expected) in
        [("v1-oauth", ["v1-oauth"].as_slice()), ("upgrade-blocker", &["v1-oauth", "unserved-api"])]
    {
        let run = shell.run(&format!("warnings -f in.json --upgrade-to 1.0 --allow {name} -o json"));
        let report: Value = serde_json::from_str(&run.stdout).unwrap();
        for rule in ["v1-oauth", "unserved-api"] {
            let findings = report["findings"].as_array().unwrap();
            let finding = findings.iter().find(|finding| finding["rule"] == rule).unwrap();
            assert_eq!(finding["allowed"] == true, expected.contains(&rule), "{rule} with --allow {name}");
        }
    }
}

#[test]
fn a_current_cluster_has_none() {
    assert_eq!(blockers(&kraft_cluster(V1_2).json(0, "warnings --upgrade-to 1.2")), NONE);
}

#[test]
fn lists_the_blockers_in_files() {
    let shell = Shell::offline();
    let spec = json!({"bootstrapServers": "kafka:9092", "replicas": 1, "tracing": {"type": "jaeger"}});
    shell.write_all("in.json", &[json!({"apiVersion": "kafka.strimzi.io/v1beta2", "kind": "KafkaConnect", "metadata": {"name": "etl"}, "spec": spec})]);
    assert_snapshot!(shell.run("warnings -f in.json --upgrade-to 1.0"), @r"
    On Strimzi 0.51.0
      1. Convert the manifests to API version v1, and apply them.
         - On Strimzi 1.0: KafkaConnect is not served in API version v1beta2.
           error[unserved-api] KafkaConnect/etl (in.json:2)
         - On Strimzi 1.0: tracing of type jaeger is deprecated from Strimzi 0.31,
           and API version v1 does not have it.
           warning[deprecated-tracing-jaeger] KafkaConnect/etl (in.json:10)
         Next: `kubectl strimzi warnings -f FILE --upgrade-to 1.0 --fix` converts a
           manifest, once nothing else in this step stands in its way.
         - From Strimzi 0.37, tracing of type jaeger does nothing.
           warning[jaeger-tracing-stops] KafkaConnect/etl (in.json:11)
         Next: Use type opentelemetry.
      2. Move the CRDs' storage to the new version, with the crd-upgrade command of
         Strimzi's conversion tool. Once it is finished, this cannot be undone.
      3. Upgrade the CRDs and the operator to Strimzi 1.0.1. It needs Kubernetes
         1.30 or later. The pods roll.

    Not checked without a cluster: the CRDs' stored versions.
    1 error, 2 warnings in 1 resource.
    --- exit 1
    ");
}

/// A shell with `one.json`, which holds one resource.
fn with_one(version: &str, kind: &str, spec: Value) -> Shell {
    let shell = Shell::offline();
    let version = format!("kafka.strimzi.io/{version}");
    let resource = json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
    shell.write("one.json", resource.to_string());
    shell
}

#[test]
fn a_removed_kind_is_not_accepted_along_with_the_conversion() {
    let sides = json!({"bootstrapServers": "a:1", "groupId": "g"});
    let spec =
        json!({"replicas": 1, "include": "a", "consumer": sides, "producer": {"bootstrapServers": "b:1"}});
    let shell = with_one("v1beta2", "KafkaMirrorMaker", spec);
    let route = "check --local -f one.json --strimzi-version 0.45 --upgrade-to 1.2 --allow unserved-api";
    assert_eq!(shell.json(1, route)["findings"][0]["rule"], "unserved-kind");
}

#[test]
fn a_guessed_route_begins_while_overrides_still_work() {
    let overrides = json!([{"broker": 0, "class": "z"}]);
    let storage = json!({"type": "persistent-claim", "size": "1Gi", "overrides": overrides});
    let spec = json!({"replicas": 1, "roles": ["broker", "controller"], "storage": storage});
    let shell = with_one("v1beta2", "KafkaNodePool", spec);
    shell.run("check --local -f one.json --upgrade-to 1.2").says("On Strimzi 0.45");
}

#[test]
fn what_is_wrong_today_is_not_put_off_to_a_later_step() {
    let config =
        json!({"replication.policy.class": "io.strimzi.kafka.connect.mirror.IdentityReplicationPolicy"});
    let shell = with_one(
        "v1beta2",
        "KafkaMirrorMaker2",
        json!({
            "replicas": 1, "connectCluster": "b",
            "clusters": [{"alias": "a", "bootstrapServers": "a:1"}, {"alias": "b", "bootstrapServers": "b:1"}],
            "mirrors": [{"sourceCluster": "a", "targetCluster": "b", "sourceConnector": {"config": config}}],
        }),
    );
    let route = "check --local -f one.json --strimzi-version 0.48 --upgrade-to 1.2";
    assert!(finding(&shell.json(1, route), "config-invalid")["step"].is_null());
}

#[test]
fn an_unlisted_release_does_not_run_what_an_earlier_one_dropped() {
    for (version, is_flagged) in [("banana", true), ("2.8.0", true), ("4.3.9", false)] {
        let shell = with_one(
            "v1",
            "KafkaConnect",
            json!({
                "version": version, "replicas": 1, "bootstrapServers": "a:1", "groupId": "g",
                "configStorageTopic": "a", "offsetStorageTopic": "b", "statusStorageTopic": "c",
            }),
        );
        for release in ["1.2.1", "1.3.0"] {
            let said = shell.run_unwrapped(&format!("check --local -f one.json --strimzi-version {release}"));
            assert_eq!(said.exits(0).stdout.contains("likely does not run"), is_flagged, "{version}");
        }
    }
}
