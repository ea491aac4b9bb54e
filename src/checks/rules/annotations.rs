//! The values of the operator's annotations.

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words;
use crate::catalog::annotations::{Grammar, USER_SET};
use crate::checks::context::Context;
use crate::checks::rule_context::quoted;
use crate::checks::{AllowPolicy, Code, Findings, Severity};
use crate::model::{Kind, Resource, annotations};

pub static INVALID_ANNOTATION: Code = Code {
    name: "invalid-annotation",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "A strimzi.io annotation has a value, name or place that the operator ignores",
    explanation: "Annotations have no schema. The operator reads a switch that is not true as false, and discards a \
        whole list of node IDs for one bad item, with at most a line in its log.\n\n\
        Correct the value. Node IDs go in square brackets, as in \"[3, 10-12]\".",
};

pub fn check(context: &Context, resource: &Resource, out: &mut Findings) {
    let kind = resource.id.kind;
    let ours =
        resource.at("metadata.annotations").entries().filter(|(name, _)| name.starts_with("strimzi.io/"));
    for (name, value) in ours.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))) {
        let finding = |message| INVALID_ANNOTATION.at(resource, FieldPath::annotation(name), message);
        out.add(match USER_SET.iter().find(|(known, ..)| *known == name) {
            _ if matches!(kind, Kind::PodSet | Kind::Unfamiliar(_)) => return,
            Some((.., kinds)) if !kinds.contains(&kind) => {
                let hint = match name {
                    annotations::MANUAL_ROLL => "Remove it, and use: kubectl strimzi restart".to_owned(),
                    _ => format!("Put it on the {}.", kinds[0]),
                };
                finding(format!("{name} does nothing on a {kind}.")).hint(hint)
            }
            Some((_, grammar, _)) if !grammar.accepts(value) => {
                let found = finding(format!(
                    "The operator does not understand {name}: {}.",
                    quoted(name, &value.into())
                ));
                let found = found.hint(format!("Write {}.", grammar.expected()));
                match grammar {
                    Grammar::NodeIds => found.rule("node-id-annotation-invalid"),
                    // The cluster then stays on ZooKeeper, which takes no controllers.
                    _ if name == annotations::KRAFT && has_controllers_on_zookeeper(context, resource) => {
                        found.severity(Severity::Error)
                    }
                    _ => found,
                }
            }
            Some(_) => continue,
            None => {
                let Some(meant) = words::nearest(name, USER_SET.iter().map(|(known, ..)| *known)) else {
                    continue;
                };
                finding(format!("The operator has no annotation {name}."))
                    .hint(format!("Did you mean {meant}?"))
            }
        });
    }
}

fn has_controllers_on_zookeeper(context: &Context, kafka: &Resource) -> bool {
    let cluster = context.cluster(&kafka.id);
    cluster.uses_zookeeper && !cluster.wanted_with(|roles| roles.controller).is_empty()
}
