//! The values of the operator's annotations.

use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words;
use crate::catalog::annotations::{Grammar, USER_SET};
use crate::checks::context::{Context, Versions};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::rule_context::quoted;
use crate::checks::{Finding, Findings, Severity, codes};
use crate::model::{Kind, Resource, annotations};

pub static RULES: &[&Rule] = &[&INVALID_ANNOTATION, &NODE_ID_ANNOTATION_INVALID];

pub static INVALID_ANNOTATION: Rule = Rule {
    name: "invalid-annotation",
    code: &codes::INVALID_ANNOTATION,
    reaction: Ignores,
    upstream: Some("Annotations.booleanAnnotation"),
    problem: "An annotation has a value, name or place that the operator does not read",
    next: "Correct it.",
    check: Check::Resource(bad_annotations),
    ..Rule::DEFAULT
};

pub static NODE_ID_ANNOTATION_INVALID: Rule = Rule {
    name: "node-id-annotation-invalid",
    code: &codes::INVALID_ANNOTATION,
    reaction: Ignores,
    upstream: Some("NodeIdAssignor.nextIdRange"),
    problem: "A list of node IDs does not parse, so all of it is dropped",
    next: "Write it as [3, 10-12].",
    check: Check::PartOf(&INVALID_ANNOTATION),
    ..Rule::DEFAULT
};

fn bad_annotations(context: &Context, resource: &Resource, _: &Versions, out: &mut Findings) {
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
                    Grammar::NodeIds => Finding { rule: &NODE_ID_ANNOTATION_INVALID, ..found },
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
