//! The parts of a conversion to API version v1 that take a person's decision, as rules.

use super::conversion::{Conversion, Obstacle};
use crate::base::words::sentence;
use crate::checks::codes;
use crate::checks::finding::Finding;
use crate::checks::rule::{Reaction, Rule};
use crate::checks::rules::deprecations::first_uses;
use crate::model::{Kind, Release, Resources};

pub static RULES: &[&Rule] =
    &[&OAUTH, &AUTHORIZER, &KAFKA_RESOURCES, &EXTERNAL_CONFIGURATION, &HEARTBEAT, &OTHER];

static OAUTH: Rule = route_rule("v1-oauth", "API version v1 has no authentication of type oauth");
static AUTHORIZER: Rule =
    route_rule("v1-authorizer", "API version v1 has no authorization of type opa or keycloak");
static KAFKA_RESOURCES: Rule =
    route_rule("v1-kafka-resources", "API version v1 has the nodes' resources only in their pools");
static EXTERNAL_CONFIGURATION: Rule =
    route_rule("v1-external-configuration", "API version v1 has no externalConfiguration");
static HEARTBEAT: Rule = route_rule("v1-heartbeat", "API version v1 has no heartbeat connector");
static OTHER: Rule = route_rule("v1-by-hand", "Another field cannot be converted to v1 without a decision");

/// A rule that only the route itself raises.
pub const fn route_rule(name: &'static str, problem: &'static str) -> Rule {
    Rule { name, code: &codes::UPGRADE_BLOCKER, reaction: Reaction::Unconcerned, problem, ..Rule::DEFAULT }
}

pub fn obstacles_in(resources: &Resources, target: Release) -> Vec<Finding> {
    let mut found = Vec::new();
    for stored in resources.all_stored() {
        let resource = stored.parse();
        let pools = resources.members(&resource.id, Kind::NodePool);
        for Obstacle { path, problem, next } in Conversion::to_v1(&resource, &pools, target).obstacles {
            let rule = match path.last_key() {
                "authentication" => &OAUTH,
                "authorization" => &AUTHORIZER,
                "resources" => &KAFKA_RESOURCES,
                "externalConfiguration" => &EXTERNAL_CONFIGURATION,
                "heartbeatConnector" => &HEARTBEAT,
                _ => &OTHER,
            };
            let deprecated = first_uses(&resource).into_iter().find(|(used, ..)| *used == path);
            let replacement = deprecated.and_then(|(_, deprecation, _)| deprecation.replacement);
            let finding = rule.at(&resource, path, sentence(&problem)).hint(next);
            found.push(Finding { replacement: replacement.map(str::to_owned), ..finding });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::tests::resources;

    #[test]
    fn each_obstacle_has_its_own_rule() {
        let mirror = "KafkaMirrorMaker2/m: {target: {alias: b}, mirrors: [{source: {alias: a}, \
                      heartbeatConnector: {}}]}";
        for (text, expected) in [
            ("KafkaBridge/b: {authentication: {type: oauth}}", "v1-oauth"),
            ("Kafka/c: {kafka: {authorization: {type: opa}}}", "v1-authorizer"),
            ("Kafka/c: {kafka: {resources: {limits: {cpu: 1}}}}", "v1-kafka-resources"),
            ("KafkaConnect/c: {externalConfiguration: {env: []}}", "v1-external-configuration"),
            (mirror, "v1-heartbeat"),
            ("KafkaBridge/b: {enableMetrics: true}", "v1-by-hand"),
        ] {
            let found = obstacles_in(&resources(text, "0.51"), Release::NEWEST);
            assert_eq!(found[0].rule.name, expected, "{text}");
        }
    }
}
