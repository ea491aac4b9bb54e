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
    1 error Kafka spec.kafka.replicas
    2 error Kafka spec.zookeeper
    7 error Kafka spec.kafka.storage.volumes[0].overrides
    7 error Kafka spec.zookeeper.storage.overrides
    7 error StrimziPodSet metadata.annotations[\strimzi.io/storage\]
    9 error Kafka spec.kafka.storage
    10 error CustomResourceDefinition status.storedVersions
    ");
    assert_snapshot!(blockers(&cluster.json(1, "warnings --upgrade-to 0.46")).join("\n"), @"
    1 error Kafka spec.kafka.replicas
    2 error Kafka spec.zookeeper
    3 warning Kafka spec.kafka.storage.volumes[0].overrides
    3 warning Kafka spec.zookeeper.storage.overrides
    ");
    assert_eq!(blockers(&cluster.json(0, "warnings --upgrade-to 0.45")), NONE);
    cluster.run(&format!("warnings --upgrade-to 1.0 {}", cluster.strimzi_admin())).says("storedVersions (");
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
    On Strimzi 0.51.0
      1. Convert the manifests to API version v1, and apply them.
         - This manifest uses API version v1beta2, which Strimzi 1.0 does not serve.
           KafkaConnect/etl (in.json:2)
         - API version v1 requires, under spec: groupId, configStorageTopic,
           statusStorageTopic, offsetStorageTopic.
           KafkaConnect/etl (in.json:7)
         - Strimzi 1.0 does not have spec.tracing of type jaeger.
           KafkaConnect/etl (in.json:10)
         Next: --fix converts it, once nothing else here stands in the way.
      2. Move the CRDs' storage to the new version, with the crd-upgrade command of
         Strimzi's conversion tool. Once it is finished, this cannot be undone.
      3. Upgrade the CRDs and the operator to Strimzi 1.0.1. It needs Kubernetes
         1.30 or later. The pods roll.

    Skipped storedVersions (no cluster was read).
    3 errors in 1 resource.
    --- exit 1
    ");
}
