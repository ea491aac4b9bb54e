//! The values of the operator's annotations.

use super::{Code, Findings, Leeway, Severity};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words;
use crate::catalog::annotations::{Grammar, USER_SET};
use crate::model::{Kind, Resource, annotations};

pub static INVALID_ANNOTATION: Code = Code {
    name: "invalid-annotation",
    severity: Severity::Warning,
    leeway: Leeway::Allowable,
    summary: "A strimzi.io annotation has a value, name or place that the operator ignores",
    explanation: "Annotations have no schema. The operator reads a switch that is not true as false, and discards a \
        whole list of node IDs for one bad item, with at most a line in its log.\n\n\
        Correct the value. Node IDs go in square brackets, as in \"[3, 10-12]\".",
};

const ON_THE_KAFKA: [&str; 4] =
    [annotations::PAUSE, annotations::SKIP_SCALE_DOWN_CHECK, annotations::KRAFT, annotations::NODE_POOLS];

pub fn check(resource: &Resource, out: &mut Findings) {
    let ours =
        resource.at("metadata.annotations").entries().filter(|(name, _)| name.starts_with("strimzi.io/"));
    for (name, value) in ours.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))) {
        let (message, hint) = match USER_SET.iter().find(|(known, _)| *known == name) {
            Some(_) if resource.id.kind == Kind::NodePool && ON_THE_KAFKA.contains(&name) => {
                (format!("{name} does nothing on a pool."), "Put it on the Kafka.".to_owned())
            }
            Some((_, Grammar::NodeIds)) if resource.id.kind == Kind::Kafka => {
                (format!("{name} does nothing on a Kafka."), "Put it on a KafkaNodePool.".to_owned())
            }
            Some((_, grammar)) if !grammar.accepts(value) => (
                format!("The operator does not understand {name}: \"{value}\"."),
                format!("Write {}.", grammar.expected()),
            ),
            Some(_) => continue,
            None => {
                let known = USER_SET.iter().map(|(known, _)| *known);
                let Some(meant) = words::nearest(name, known) else { continue };
                (format!("The operator has no annotation {name}."), format!("Did you mean {meant}?"))
            }
        };
        out.add(INVALID_ANNOTATION.at(resource, FieldPath::annotation(name), message).hint(hint));
    }
}
