//! Which findings an edit is to blame for.

use super::{assert_edits, judged};

#[test]
fn the_same_mistake_in_a_second_place_is_new() {
    let listeners = |items: &str| format!("Kafka/c: {{kafka: {{listeners: [{items}]}}}}");
    let first = "{name: a, port: 9092, type: internal, tls: false, authorisation: {}}";
    let second = "{name: b, port: 9093, type: internal, tls: false, authorisation: {}}";
    let clean = "{name: b, port: 9093, type: internal, tls: false}";
    assert_edits(
        "1.2",
        &[
            (
                &listeners(&format!("{first}, {clean}")),
                &listeners(&format!("{first}, {second}")),
                "error unknown-field",
            ),
            (&listeners(&format!("{first}, {clean}")), &listeners(&format!("{clean}, {first}")), ""),
        ],
    );
}

#[test]
fn a_pool_that_keeps_one_of_two_tolerations_hides_the_other() {
    let kafka = "Kafka/c: {kafka: {template: {pod: {tolerations: [{key: k, effect: NoSchedule}, {key: k, \
        effect: NoExecute}]}}}}";
    let pool =
        |effects| format!("KafkaNodePool/brokers: {{template: {{pod: {{tolerations: [{effects}]}}}}}}");
    assert_edits(
        "1.2",
        &[
            (kafka, &pool("{key: k, effect: NoExecute}"), "warning template-hidden-by-pool"),
            (kafka, &pool("{key: k, effect: NoExecute}, {key: k, effect: NoSchedule}"), ""),
        ],
    );
}

#[test]
fn more_replicas_than_brokers_are_refused_from_either_side() {
    assert_edits(
        "1.2",
        &[
            (
                "",
                "Kafka/c: {kafka: {config: {default.replication.factor: 4}}}",
                "error config-replication-above-brokers",
            ),
            (
                "",
                "KafkaNodePool/brokers: {replicas: 2}",
                "error config-replication-above-brokers, warning no-broker-to-spare",
            ),
            ("", "KafkaTopic/t: {replicas: 4}", "error too-few-brokers"),
            (
                "Kafka/c: {kafka: {config: {default.replication.factor: 5}}}",
                "KafkaNodePool/brokers: {replicas: 4}",
                "",
            ),
        ],
    );
}

#[test]
fn one_error_makes_no_other() {
    let added = "KafkaNodePool/brokers: {replicas: 4, storage: {overrides: [{broker: 6, class: a}]}}";
    let with_quorum = format!("{added}\nKafkaNodePool/quorum: {{replicas: 5}}");
    let quorum_change = &crate::checks::codes::QUORUM_CHANGE;
    assert_eq!(judged("", "", added, &[]), "warning override-ignored");
    assert_eq!(judged("", "", &with_quorum, &[]), "error quorum-change, warning override-ignored");
    assert_eq!(judged("", "", &with_quorum, &[quorum_change]), "warning override-ignored");
}

#[test]
fn a_pinned_kafka_version_says_more_than_a_forgotten_annotation() {
    let old = "Kafka/c: {kafka: {version: 3.8.0}, annotations: {strimzi.io/kraft: null}}";
    let new = "Kafka/c: {kafka: {version: 3.9.0}, annotations: {strimzi.io/kraft: enabled}}";
    assert!(!judged("", old, new, &[]).contains("error"));
}
