//! Whether an operator serves the resource at all.

use super::pods::is_overdue;
use super::troubles::{cause_of, closer_look};
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::{list, shell_word};
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Reaction::Unconcerned;
use crate::checks::rule::{Check, Rule};
use crate::checks::suggestion::kubectl_on;
use crate::model::kind::POD;
use crate::model::{Kind, Release, Resource};
use crate::operator::detect::{Clue, from_crds};

pub static RULES: &[&Rule] = &[&OPERATOR_DOWN, &OPERATOR_ELSEWHERE, &CRDS_OUTDATED, &DELETION_STUCK];

pub static OPERATOR_DOWN: Rule = Rule {
    name: "operator-down",
    code: &codes::OPERATOR_UNFIT,
    reaction: Unconcerned,
    problem: "The Cluster Operator does not run",
    check: Check::Live(operator_down),
    ..Rule::DEFAULT
};

fn operator_down(context: &Context, resource: &Resource, out: &mut Findings) {
    let operator = context.facts.operator_for(&resource.id.namespace);
    let Some(operator) = operator.filter(|operator| resource.id.kind.has_pods() && !operator.is_running())
    else {
        return;
    };
    let (state, command) = match operator.pods.first_key_value() {
        Some((name, pod)) => {
            let id = operator.id.sibling(POD, name);
            let state = pod.trouble.as_ref().map_or("is not ready".to_owned(), ToString::to_string);
            let cause = cause_of(context, &id, pod, out);
            (format!("The operator's pod {name} {state}. {cause}"), closer_look(&id, pod))
        }
        None => (format!("The operator's {} has no pod.", operator.id), kubectl_on("describe", &operator.id)),
    };
    // A pod that is only starting gives no cause.
    let is_starting =
        operator.pods.values().any(|pod| pod.trouble.is_none() && !is_overdue(pod.since, context));
    let message =
        format!("{} Nothing is reconciled meanwhile, so the status may be out of date.", state.trim_end());
    let finding = OPERATOR_DOWN.at(resource, FieldPath::default(), message).look(command);
    out.add(finding.severity(if is_starting { Severity::Warning } else { Severity::Error }));
}

pub static OPERATOR_ELSEWHERE: Rule = Rule {
    name: "operator-elsewhere",
    code: &codes::OPERATOR_UNFIT,
    reaction: Unconcerned,
    problem: "No Cluster Operator watches this namespace",
    next: "Add it to the operator's STRIMZI_NAMESPACE, and give the operator its rights there.",
    check: Check::Live(operator_elsewhere),
    ..Rule::DEFAULT
};

fn operator_elsewhere(context: &Context, resource: &Resource, out: &mut Findings) {
    let namespace = &resource.id.namespace;
    let Some(operators) = &context.facts.operators else { return };
    if !resource.id.kind.has_pods() || operators.serving(namespace).is_some() {
        return;
    }
    if operators.found.is_empty() || !operators.are_all_seen {
        let reason = if operators.are_all_seen {
            "its pod was not found"
        } else {
            "you may not list pods in every namespace"
        };
        return out.skip("the Cluster Operator", reason);
    }
    let places = list(operators.found.iter().map(|operator| &operator.id.namespace));
    let message = format!(
        "The operator in {places} does not watch namespace {namespace}, so nothing here is reconciled."
    );
    out.add(OPERATOR_ELSEWHERE.at(resource, FieldPath::default(), message).hint(OPERATOR_ELSEWHERE.next));
}

pub static CRDS_OUTDATED: Rule = Rule {
    name: "crds-outdated",
    code: &codes::OPERATOR_UNFIT,
    reaction: Unconcerned,
    problem: "The CRDs are older than the operator",
    next: "Apply the CRDs of that release. Helm does not upgrade them.",
    check: Check::Live(crds_outdated),
    ..Rule::DEFAULT
};

fn crds_outdated(context: &Context, resource: &Resource, out: &mut Findings) {
    if resource.id.kind != Kind::Kafka {
        return;
    }
    let release = context.release(&resource.id);
    let Some(crds) = from_crds(context.facts) else { return };
    if release.found_from <= Clue::Status && crds.newest < release.range.oldest.min(Release::NEWEST) {
        let message = format!(
            "The CRDs are those of Strimzi {crds}, but the operator is {}. The API server drops the \
             newer fields, and parts of Strimzi may not start.",
            release.version
        );
        out.add(
            CRDS_OUTDATED
                .at(resource, FieldPath::default(), message)
                .hint(CRDS_OUTDATED.next)
                .severity(Severity::Warning),
        );
    }
}

pub static DELETION_STUCK: Rule = Rule {
    name: "deletion-stuck",
    code: &codes::DELETION_STUCK,
    reaction: Unconcerned,
    problem: "A resource was deleted, and a finalizer keeps it",
    check: Check::Live(deletion_stuck),
    ..Rule::DEFAULT
};

fn deletion_stuck(context: &Context, resource: &Resource, out: &mut Findings) {
    let Some(time) = resource.at("metadata.deletionTimestamp").as_str() else { return };
    let finalizers: Vec<_> = resource.at("metadata.finalizers").items().iter().map(Json::text).collect();
    if finalizers.is_empty() {
        return;
    }
    let path = FieldPath::dotted("metadata.finalizers");
    let message = format!("It was deleted at {time}, and is held by the finalizer {}.", list(&finalizers));
    let Some(position) = finalizers.iter().position(|name| *name == "strimzi.io/topic-operator") else {
        let hint = "Whatever added the finalizer must remove it. Check that it runs.";
        return out.add(DELETION_STUCK.at(resource, path, message).hint(hint));
    };
    let Some(cause) = why_no_topic_operator(context, resource) else {
        let hint = "The Topic Operator removes it once the topic is deleted in Kafka. Check that it runs, and that \
                    delete.topic.enable is not false.";
        return out.add(DELETION_STUCK.at(resource, path, message).hint(hint));
    };
    let removal = format!(r#"[{{"op":"remove","path":"/metadata/finalizers/{position}"}}]"#);
    out.add(
        DELETION_STUCK
            .at(resource, path, format!("{message} {cause}, so no Topic Operator here will remove it."))
            .hint("Unless a Kafka in another namespace serves this one, remove the finalizer. That deletes nothing in Kafka.")
            .command(format!("{} --type json -p {}", kubectl_on("patch", &resource.id), shell_word(&removal))),
    );
}

fn why_no_topic_operator(context: &Context, topic: &Resource) -> Option<String> {
    let Some(id) = topic.kafka_id() else { return Some("It has no label that names a Kafka".to_owned()) };
    match context.after.get(&id) {
        None if context.facts.why_absent(&id).is_none() => Some(format!("{id} is gone")),
        Some(kafka) if kafka.at("spec.entityOperator.topicOperator").is_null() => {
            Some(format!("{id} has no topicOperator in its spec"))
        }
        _ => None,
    }
}
