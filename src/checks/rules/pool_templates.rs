//! Settings of the Kafka's template that a pool's template hides.

use crate::base::path::FieldPath;
use crate::base::words;
use crate::checks::{AllowPolicy, Code, Findings, Severity};
use crate::operator::template::{Effective, Provider};
use crate::operator::topology::Cluster;

pub static TEMPLATE_HIDDEN: Code = Code {
    name: "template-hidden",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "A pool's template hides part of the Kafka's",
    explanation: "Templates are never merged field by field. From Strimzi 0.49 each section comes whole from the pool if \
        it has that section, and otherwise from the Kafka. Before 0.49 any pool template, even {}, hides all eight \
        sections.\n\n\
        Repeat in the pool what it needs of the Kafka's template. A section set to {} is taken as a deliberate reset, \
        and is only a note. `kubectl strimzi templates` shows the result.",
};

pub fn check(cluster: &Cluster, out: &mut Findings) {
    for pool in cluster.pools() {
        let effective =
            Effective::of(cluster.kafka_field("spec.kafka"), pool.resource().at("spec"), cluster.behaviour);
        for part in effective.sections.iter().filter(|part| !part.hidden.is_empty()) {
            let (section, lost) = (part.name, words::some_of(&part.hidden, 8));
            let template = FieldPath::dotted("spec.template");
            let (severity, path, cause) = match part.provider {
                Provider::Reset => {
                    (Severity::Note, template.key(section), format!("The pool resets {section} with {{}}"))
                }
                Provider::Pool => (
                    Severity::Warning,
                    template.key(section),
                    format!("The pool's {section} replaces the Kafka's whole"),
                ),
                _ => (
                    Severity::Warning,
                    template,
                    format!("Having any template, the pool does not inherit the Kafka's {section}"),
                ),
            };
            let finding = TEMPLATE_HIDDEN.at(pool.resource(), path, format!("{cause}, so it loses: {lost}."));
            out.add(
                finding
                    .rule("template-hidden-by-pool")
                    .severity(severity)
                    .hint(format!("Repeat what the pool needs under its spec.template.{section}."))
                    .subjects(&part.hidden),
            );
        }
    }
}
