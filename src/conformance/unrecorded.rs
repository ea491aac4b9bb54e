//! The rules that no recorded case reaches: our own advice, and those that need a cluster.

use std::collections::BTreeMap;

use serde_json::json;

use crate::catalog::references::references_of;
use crate::checks::judge::{judge_edit, judge_state};
use crate::checks::tests::{CLUSTER, patched, resources};
use crate::model::Resource;
use crate::model::claim::Claim;
use crate::model::snapshot::{Facts, Platform, Snapshot, Source};

const RUNNING: &str = "
    KafkaNodePool/brokers: {status: {observedGeneration: 1, nodeIds: [0, 1, 2], roles: [broker]}}
    KafkaNodePool/quorum: {status: {observedGeneration: 1, nodeIds: [3, 4, 5], roles: [controller]}}";
const SCRAM: &str = "Kafka/c: {kafka: {listeners: [{name: plain, port: 9092, type: internal, tls: false, authentication: {type: scram-sha-512}}]}}";
const OPEN: &str = "Kafka/c: {kafka: {listeners: [{name: plain, port: 9092, type: internal, tls: false}]}}";
const CONNECT: &str = "KafkaConnect/a: {bootstrapServers: 'c:9092', groupId: g, configStorageTopic: a1, offsetStorageTopic: a2, statusStorageTopic: a3}";

/// The rule, the release, the earlier change to `CLUSTER`, an edit that trips it, and one that does not.
#[rustfmt::skip]
const ROWS: &[[&str; 5]] = &[
    ["anonymous-listener", "1.2",
     "Kafka/c: {kafka: {listeners: [{name: a, port: 9092, tls: false}, {name: b, port: 9093, tls: true, authentication: {type: tls}}]}}",
     "Kafka/c: {kafka: {authorization: {type: simple}}}", "Kafka/c: {kafka: {authorization: {type: simple, superUsers: [ANONYMOUS]}}}"],
    ["argo-prunes-claims", "1.2", "",
     "Kafka/c: {labels: {argocd.argoproj.io/instance: app}}", "Kafka/c: {labels: {team: data}}"],
    ["authorization-removed", "1.2", "Kafka/c: {kafka: {authorization: {type: simple}}}",
     "Kafka/c: {kafka: {authorization: null}}", "Kafka/c: {kafka: {authorization: {superUsers: [admin]}}}"],
    ["build-imagestream-on-kubernetes", "1.2", CONNECT,
     "KafkaConnect/a: {build: {output: {type: imagestream, image: i}}}", "KafkaConnect/a: {build: {output: {type: docker, image: i}}}"],
    ["compaction-removed", "1.2", "KafkaTopic/t: {config: {cleanup.policy: compact}}",
     "KafkaTopic/t: {config: {cleanup.policy: delete}}", "KafkaTopic/t: {config: {cleanup.policy: 'delete,compact'}}"],
    ["config-unknown-key", "1.2", "",
     "Kafka/c: {kafka: {config: {log.retension.hours: 1}}}", "Kafka/c: {kafka: {config: {my.plugin.option: 1}}}"],
    ["connect-shared-group", "1.2", CONNECT,
     "KafkaConnect/b: {bootstrapServers: 'c:9092', groupId: g, configStorageTopic: b1, offsetStorageTopic: b2, statusStorageTopic: b3}",
     "KafkaConnect/b: {bootstrapServers: 'c:9092', groupId: h, configStorageTopic: b1, offsetStorageTopic: b2, statusStorageTopic: b3}"],
    ["jvm-heap-above-memory", "1.2", "KafkaNodePool/brokers: {resources: {limits: {memory: 2Gi}}}",
     "KafkaNodePool/brokers: {jvmOptions: {-Xmx: 3g}}", "KafkaNodePool/brokers: {jvmOptions: {-Xmx: 1g}}"],
    ["listener-authentication-removed", "1.2", SCRAM, OPEN, SCRAM],
    ["listener-removed", "1.2", "",
     "Kafka/c: {kafka: {listeners: [{name: plain, port: 9095, type: internal, tls: false}]}}", SCRAM],
    ["no-broker-to-spare", "1.2", "",
     "Kafka/c: {kafka: {config: {min.insync.replicas: 3}}}", "Kafka/c: {kafka: {config: {min.insync.replicas: 1}}}"],
    ["pod-reference-missing", "1.2", "",
     "Kafka/c: {kafka: {template: {pod: {volumes: [{name: extra, configMap: {name: m}}]}}}}",
     "Kafka/c: {kafka: {template: {pod: {volumes: [{name: extra, configMap: {name: m, optional: true}}]}}}}"],
    ["rack-incomplete", "1.2", "",
     "Kafka/c: {kafka: {rack: {type: topology-label}}}", "Kafka/c: {kafka: {rack: {topologyKey: zone}}}"],
    ["rebalance-unknown-broker", "1.2", "Kafka/c: {cruiseControl: {}}",
     "KafkaRebalance/r: {mode: remove-brokers, brokers: [9]}", "KafkaRebalance/r: {mode: remove-brokers, brokers: [2]}"],
    ["resize-without-class", "1.2", "",
     "KafkaNodePool/brokers: {storage: {size: 2Gi}}", "KafkaNodePool/brokers: {storage: {deleteClaim: true}}"],
    ["scale-down-held", "1.2", "",
     "Kafka/c: {status: {conditions: [{type: Warning, status: 'True', reason: ScaleDownPreventionCheck, \
      message: 'Reverting scale-down of KafkaNodePool brokers by changing number of replicas to 3'}]}}",
     "Kafka/c: {status: {conditions: [{type: Ready, status: 'True'}]}}"],
    ["security-misplaced", "0.21", "",
     "Kafka/c: {authorization: {type: simple}}", "Kafka/c: {kafka: {authorization: {type: simple}}}"],
    ["zookeeper-to-kraft", "0.45",
     "Kafka/c: {zookeeper: {replicas: 3}, annotations: {strimzi.io/kraft: disabled}, status: {kafkaMetadataState: ZooKeeper}}",
     "Kafka/c: {zookeeper: null, annotations: {strimzi.io/kraft: enabled}}", "Kafka/c: {annotations: {strimzi.io/kraft: migration}}"],
];

pub fn covers(rule: &str) -> bool {
    ROWS.iter().any(|row| row[0] == rule)
}

/// In a cluster that has no Secret or ConfigMap, is not OpenShift, and has one PVC with no class.
fn trips(rule: &str, release: &str, old: &str, new: &str) -> bool {
    let before = patched(&patched(&resources(CLUSTER, release), RUNNING, release), old, release);
    let after = patched(&before, new, release);
    let claim = Claim::of(&Resource::new(json!({"spec": {"resources": {"requests": {"storage": "1Gi"}}}})));
    let facts = Facts {
        source: Source::Cluster,
        release_flag: release.parse().ok(),
        contents: after
            .iter()
            .flat_map(references_of)
            .map(|reference| (reference.object, Ok(None)))
            .collect(),
        platform: Some(Platform { kubernetes: None, is_openshift: false }),
        claims: [("n".to_owned(), Ok([("data-c-brokers-0".to_owned(), claim)].into()))].into(),
        classes: Some(Ok(BTreeMap::new())),
        ..Facts::default()
    };
    let mut found = judge_state(&after, &facts, &[]);
    let edited = after.iter().map(|resource| resource.id.clone()).collect();
    found.append(judge_edit(&Snapshot { resources: before, facts }, &after, &edited, &[]));
    found.list.iter().any(|finding| finding.rule == rule)
}

#[test]
fn each_trips_on_its_case_and_spares_the_near_miss() {
    let is_wrong = |[rule, release, old, bad, good]: &&[&str; 5]| {
        !trips(rule, release, old, bad) || trips(rule, release, old, good)
    };
    assert_eq!(ROWS.iter().filter(is_wrong).map(|row| row[0]).collect::<Vec<_>>(), [""; 0]);
}
