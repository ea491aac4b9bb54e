//! Rules at the releases where they begin and end, and where the answer cannot be seen.

use super::{judged, resources};
use crate::checks::Severity;
use crate::checks::allow::Allowances;
use crate::checks::judge::judge_state;
use crate::model::snapshot::Facts;

#[test]
fn a_rule_holds_from_the_release_that_brought_it() {
    let volume = |name| {
        format!("Kafka/c: {{kafka: {{template: {{pod: {{volumes: [{{name: {name}, emptyDir: {{}}}}]}}}}}}}}")
    };
    let provider = |name| format!("Kafka/c: {{kafka: {{config: {{config.providers: {name}}}}}}}");
    let acl =
        "KafkaUser/u: {authorization: {type: simple, acls: [{resource: {type: cluster}, operation: All}]}}";
    let unknown_key = "KafkaTopic/t: {config: {vendor.key: 1}}";
    for (release, edit, expected) in [
        ("1.2", volume("ready-files"), "error volume-name"),
        ("0.48", volume("broker-certs"), "error volume-name"),
        ("0.49", volume("broker-certs"), ""),
        ("1.2", volume("rack-volume"), ""),
        ("0.46", provider("strimzienv"), ""),
        ("0.47", provider("strimzienv"), "error config-provider-reserved"),
        ("0.48", provider("strimzisecrets"), ""),
        ("0.48", acl.to_owned(), ""),
        ("0.49", acl.to_owned(), "error user-acl-operation"),
        ("1.2", unknown_key.to_owned(), "error topic-config-unknown"),
        ("1.3", unknown_key.to_owned(), "warning topic-config-unknown"),
        ("1.2", "KafkaTopic/t: {partition: 1}".to_owned(), "error unknown-field"),
        ("1.3", "KafkaTopic/t: {partition: 1}".to_owned(), "warning unknown-field"),
        ("1.0", "Kafka/c: {kafka: {version: 4.2.0-own}}".to_owned(), "error version-unsupported"),
        ("1.1", "Kafka/c: {kafka: {version: 4.2.0-own}}".to_owned(), "warning version-unsupported"),
    ] {
        let authorized = "Kafka/c: {kafka: {authorization: {type: simple}}}";
        assert_eq!(judged(release, authorized, &edit, &[]), expected, "on {release}: {edit}");
    }
}

#[test]
fn an_unknown_patch_of_kafka_is_judged_alike_in_every_series() {
    for (release, severity) in [("1.2.0", Severity::Error), ("", Severity::Warning)] {
        for version in ["4.2.9", "4.3.9"] {
            let state = resources(&format!("Kafka/c: {{kafka: {{version: {version}}}}}"), "1.2");
            let facts = Facts { release_flag: release.parse().ok(), ..Facts::default() };
            let found = judge_state(&state, &facts, &Allowances::default()).list;
            let unsupported = found.iter().find(|finding| finding.rule.name == "version-unsupported");
            assert_eq!(unsupported.unwrap().severity, severity, "{version} on `{release}`");
        }
    }
}
