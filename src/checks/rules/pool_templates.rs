//! Settings of the Kafka's template that a pool's template hides.

use crate::base::path::FieldPath;
use crate::base::words;
use crate::checks::context::Context;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::{Findings, Severity, codes};
use crate::operator::template::{Effective, Provider};
use crate::operator::topology::Cluster;

pub static RULES: &[&Rule] = &[&TEMPLATE_HIDDEN_BY_POOL];

pub static TEMPLATE_HIDDEN_BY_POOL: Rule = Rule {
    name: "template-hidden-by-pool",
    code: &codes::TEMPLATE_HIDDEN,
    reaction: Ignores,
    upstream: Some("KafkaPool.fromCrd"),
    problem: "The Kafka's template has a setting that a pool does not inherit, because the pool has that section itself",
    next: "Repeat in the pool what it needs.",
    check: Check::Cluster(hidden_sections),
    ..Rule::DEFAULT
};

fn hidden_sections(_: &Context, cluster: &Cluster, out: &mut Findings) {
    for pool in cluster.pools() {
        let effective =
            Effective::of(cluster.kafka_field("spec.kafka"), pool.resource().at("spec"), cluster.behaviour);
        for part in effective.sections.iter().filter(|part| !part.hidden.is_empty()) {
            let section = part.name;
            let lost = words::some_of(&part.hidden, 8);
            let template = FieldPath::dotted("spec.template");
            let (severity, path, cause) = match part.provider {
                Provider::Reset => {
                    (Severity::Note, template.key(section), format!("It resets {section} with {{}}"))
                }
                Provider::Pool => (
                    Severity::Warning,
                    template.key(section),
                    format!("It has its own {section}, so the Kafka's is not used"),
                ),
                _ => (
                    Severity::Warning,
                    template,
                    "On this release, a pool with any template inherits nothing of the Kafka's".to_owned(),
                ),
            };
            let finding = TEMPLATE_HIDDEN_BY_POOL.at(
                pool.resource(),
                path,
                format!("Pool {} does not get {lost}. {cause}.", pool.spec.name),
            );
            out.add(
                finding
                    .severity(severity)
                    .hint(format!("Repeat what the pool needs under its spec.template.{section}."))
                    .subjects(&part.hidden),
            );
        }
    }
}
