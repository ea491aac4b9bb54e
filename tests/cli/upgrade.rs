use crate::prelude::*;

fn blockers(report: &Value) -> Vec<String> {
    let blockers = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .take_while(|finding| finding["code"] == "upgrade-blocker");
    let mut lines: Vec<_> = blockers
        .map(|row| {
            format!("{} {} {} {}", row["step"], row["severity"], row["resource"]["kind"], row["path"])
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
    1 error Kafka spec.zookeeper
    2 error Kafka spec.kafka.replicas
    3 error Kafka spec.kafka.storage
    4 error CustomResourceDefinition status.storedVersions
    5 error Kafka spec.kafka.storage.volumes[0].overrides
    5 error Kafka spec.zookeeper.storage.overrides
    5 error StrimziPodSet metadata.annotations[\strimzi.io/storage\]
    ");
    assert_snapshot!(blockers(&cluster.json(1, "warnings --upgrade-to 0.46")).join("\n"), @"
    1 error Kafka spec.zookeeper
    2 error Kafka spec.kafka.replicas
    5 warning Kafka spec.kafka.storage.volumes[0].overrides
    5 warning Kafka spec.zookeeper.storage.overrides
    ");
    assert_eq!(blockers(&cluster.json(0, "warnings --upgrade-to 0.45")), NONE);
    cluster
        .run(&format!("warnings --upgrade-to 1.0 {}", cluster.strimzi_admin()))
        .says("Skipped storedVersions");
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
    assert_snapshot!(shell.run("warnings -f in.json --upgrade-to 1.0"), @"
    FINDING           MESSAGE
    error             in.json:2:3
    upgrade-blocker   Step 3. apiVersion: This manifest uses API version v1beta2,
    KafkaConnect/etl  which Strimzi 1.0 does not serve.
                      Convert the manifest to v1, on Strimzi 0.49 to 0.51.

    error             in.json:7:3
    upgrade-blocker   Step 3. spec.groupId: API version v1 requires, under spec:
    KafkaConnect/etl  groupId, configStorageTopic, statusStorageTopic,
                      offsetStorageTopic.
                      Set them to the values in use, on Strimzi 0.49 to 0.51.

    error             in.json:10:5
    upgrade-blocker   Step 3. spec.tracing: Strimzi 1.0 does not have tracing of
    KafkaConnect/etl  type jaeger.
                      Use type: opentelemetry.

    Skipped schema: no CRDs to check against; pass --crds PATH.
    Skipped storedVersions: no cluster was read.
    3 errors in 1 resource.
    --- exit 1
    ");
}
