//! A variable that is filled in later leaves one value unknown, and is never an error.

use std::collections::HashMap;

use super::{Finding, Findings};
use crate::base::path::FieldPath;
use crate::base::words::some_of;
use crate::model::stored::Stored;
use crate::model::variables::{is_unknown, unknown_fields};
use crate::model::{Kind, ResourceId, Resources};

/// Drops the findings that rest on an unknown value, and lists those values as skipped.
pub fn set_unknowns_aside(found: &mut Findings, states: &[&Resources]) {
    let mut unknown: HashMap<&ResourceId, Vec<FieldPath>> = HashMap::new();
    let mut uncounted = Vec::new();
    for stored in states.iter().flat_map(|state| state.all_stored()).filter(|stored| stored.may_mention("${"))
    {
        let fields = unknown_fields(&stored.parse().body);
        if stored.id().kind.has_nodes()
            && fields.iter().any(|field| ["replicas", "roles"].contains(&field.last_key()))
        {
            uncounted.extend(stored.kafka_id());
        }
        // A connector's config has variables of its own, such as ${topic}.
        let worth_saying = fields
            .iter()
            .filter(|field| stored.id().kind != Kind::Connector && field.keys().next() == Some("spec"));
        let names = some_of(worth_saying, 3);
        if !names.is_empty() {
            found.skip(format!("{names} of {}", stored.id()), "a variable gives the value later");
        }
        unknown.entry(stored.id()).or_default().extend(fields);
    }
    if unknown.is_empty() {
        return;
    }
    let rests_on_an_unknown = |finding: &Finding| {
        let code = finding.code();
        let fields = unknown.get(&finding.resource).map_or(&[][..], Vec::as_slice);
        if !code.is_about_the_key && fields.iter().any(|field| finding.path.starts_with(field)) {
            return true;
        }
        if finding.rests_on.iter().any(|value| is_unknown(value)) {
            return true;
        }
        let stored = states.iter().find_map(|state| state.stored(&finding.resource));
        let kafka = stored.and_then(Stored::kafka_id);
        code.rests_on_node_count && kafka.is_some_and(|kafka| uncounted.contains(&kafka))
    };
    found.list.retain(|finding| !rests_on_an_unknown(finding));
}

#[cfg(test)]
mod tests {
    use crate::checks::tests::judged;

    fn raises(rule: &str, old: &str, new: &str) -> bool {
        judged("0.51", old, new, &[]).contains(rule)
    }

    #[test]
    fn an_unknown_name_does_not_hide_a_mistake_beside_it() {
        let edit = "Kafka/c: {kafka: {listeners: [
            {name: '${NAME}', port: 9092, type: internal, tls: false, configuration: {class: nginx}}]}}";
        assert!(raises("listener-option-class", "", edit));
    }

    #[test]
    fn a_finding_goes_with_a_value_that_it_rests_on() {
        for (rule, old, new) in [
            (
                "listener-option-class",
                "",
                "Kafka/c: {kafka: {listeners: [
                    {name: a, port: 9092, type: VALUE, tls: false, configuration: {class: nginx}}]}}",
            ),
            ("topic-renamed", "KafkaTopic/VALUE: {}", "KafkaTopic/VALUE: {topicName: b}"),
            (
                "user-acls-unsupported",
                "Kafka/c: {kafka: {authorization: {type: VALUE}}}",
                "KafkaUser/u: {authorization: {type: simple, acls: [
                    {resource: {type: cluster}, operations: [Describe]}]}}",
            ),
            (
                "mm2-alias-unknown",
                "",
                "KafkaMirrorMaker2/m: {connectCluster: a, clusters: [{alias: VALUE, bootstrapServers: b}]}",
            ),
            (
                "mm2-connect-not-target",
                "",
                "KafkaMirrorMaker2/m: {connectCluster: VALUE, mirrors: [{sourceCluster: a, targetCluster: b}]}",
            ),
        ] {
            let with = |value: &str| {
                let fill =
                    |text: &str| text.replace(": VALUE", &format!(": '{value}'")).replace("VALUE", value);
                raises(rule, &fill(old), &fill(new))
            };
            assert!(with("internal"), "{rule} misses a known value");
            assert!(!with("${LATER}"), "{rule} takes an unknown value for a wrong one");
        }
    }
}
