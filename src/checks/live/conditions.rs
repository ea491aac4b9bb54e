//! What the operator itself reports.

use std::collections::{HashMap, HashSet};

use super::work::CONNECTOR_UNASSIGNED;
use crate::base::path::FieldPath;
use crate::base::words::sentence;
use crate::checks::context::{Context, Versions};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::rules::deprecations::{DEPRECATED_FIELD, advice};
use crate::checks::rules::fields::UNKNOWN_FIELD;
use crate::checks::rules::storage::STORAGE_REJECTED;
use crate::checks::suggestion::{command_on, kubectl_on};
use crate::checks::{Finding, Findings, Severity, codes, security};
use crate::model::conditions::{Condition, FieldWarning};
use crate::model::kind::POD;
use crate::model::partitions::why_held;
use crate::model::rebalance::describe_rebalance_failure;
use crate::model::{Component, Kind, Release, Releases, Resource, annotations};

pub static RULES: &[&Rule] = &[&PAUSED, &NOT_READY, &OPERATOR_WARNING, &SCALE_DOWN_HELD, &STATUS_STALE];

fn is_paused(context: &Context, resource: &Resource) -> bool {
    resource.is_paused() || (!context.is_edit && context.is_live() && resource.reports_pause())
}

pub static PAUSED: Rule = Rule {
    name: "paused",
    code: &codes::PAUSED,
    reaction: Ignores,
    upstream: Some("AbstractOperator.reconcileResource"),
    problem: "Reconciliation is paused",
    next: "Resume it.",
    check: Check::Resource(paused),
    ..Rule::DEFAULT
};

fn paused(context: &Context, resource: &Resource, _: &Versions, out: &mut Findings) {
    if is_paused(context, resource) {
        let finding = PAUSED.at(
            resource,
            FieldPath::annotation(annotations::PAUSE),
            "Reconciliation is paused, so the operator applies no change.",
        );
        let finding = finding.subjects(["paused"]);
        out.add(if context.is_live() {
            finding.offer("To go on:", command_on("resume", &resource.id))
        } else {
            finding.hint("Remove the annotation to resume.")
        });
    }
}

pub static NOT_READY: Rule = Rule {
    name: "not-ready",
    code: &codes::NOT_READY,
    reaction: Unconcerned,
    problem: "The status reports a failure",
    check: Check::Resource(reported),
    ..Rule::DEFAULT
};

pub static OPERATOR_WARNING: Rule = Rule {
    name: "operator-warning",
    code: &codes::OPERATOR_WARNING,
    reaction: Unconcerned,
    problem: "The status holds a warning",
    check: Check::PartOf(&NOT_READY),
    ..Rule::DEFAULT
};

pub static SCALE_DOWN_HELD: Rule = Rule {
    name: "scale-down-held",
    code: &codes::SCALE_DOWN_HELD,
    reaction: Warns,
    upstream: Some("KafkaClusterCreator.revertScaleDown"),
    releases: Releases::since(Release(0, 40)),
    problem: "A broker that would go still holds partitions. Only the operator's status shows this",
    next: "Scale with --rebalance.",
    check: Check::PartOf(&NOT_READY),
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "Kafka/c: {status: {conditions: [{type: Warning, status: 'True', reason: \
                ScaleDownPreventionCheck, message: 'Reverting scale-down of KafkaNodePool brokers by \
                changing number of replicas to 3'}]}}",
        spares: "Kafka/c: {status: {conditions: [{type: Ready, status: 'True'}]}}",
    }),
    ..Rule::DEFAULT
};

fn reported(context: &Context, resource: &Resource, _: &Versions, out: &mut Findings) {
    // A status in a file is a stale copy, and is no part of what the file means.
    if !context.is_live() {
        return;
    }
    for condition in resource.conditions() {
        // An edit may be about to clear a warning, but a failure is worth knowing beforehand.
        let findings = if condition.is_failure() {
            vec![failure(context, resource, condition)]
        } else if context.is_edit {
            continue;
        } else if condition.is_creating() || condition.is("Unmanaged") {
            vec![
                OPERATOR_WARNING
                    .at(resource, FieldPath::default(), condition.summary())
                    .severity(Severity::Note),
            ]
        } else if condition.is("Warning") {
            warning(context, resource, condition)
        } else {
            continue;
        };
        let reported = |finding: Finding| Finding {
            subjects: finding.subjects.iter().cloned().chain([condition.summary()]).collect(),
            reason: Some(condition.reason().to_owned()),
            reported_at: condition.time(),
            ..finding
        };
        out.list.extend(findings.into_iter().map(reported));
    }
}

pub static STATUS_STALE: Rule = Rule {
    name: "status-stale",
    code: &codes::STATUS_STALE,
    reaction: Unconcerned,
    problem: "The status is older than the spec",
    next: "Check that the operator runs.",
    check: Check::Live(stale_status),
    ..Rule::DEFAULT
};

fn stale_status(context: &Context, resource: &Resource, out: &mut Findings) {
    let waits_for_its_kafka = resource.id.kind == Kind::NodePool
        && context.after.get(&resource.reconciled_with()).is_some_and(Resource::is_paused);
    if !is_paused(context, resource) && !waits_for_its_kafka {
        out.list.extend(staleness(context, resource));
    }
}

fn staleness(context: &Context, resource: &Resource) -> Option<Finding> {
    let observed = resource.observed_generation();
    let generation = resource.generation();
    let path = FieldPath::dotted("status.observedGeneration");
    let hint = "If this lasts, check that the operator runs and watches this resource.";
    if observed > 0 && observed < generation {
        let message = format!("The status describes generation {observed}, but the spec is at {generation}.");
        return Some(STATUS_STALE.at(resource, path, message).hint(hint));
    }
    let expects_status = match resource.id.kind {
        Kind::PodSet | Kind::Rebalance | POD => false,
        Kind::NodePool => context.after.get(&resource.reconciled_with()).is_some(),
        _ => true,
    };
    let finding = || {
        STATUS_STALE
            .at(resource, path, "No operator has reported on it yet.")
            .hint(hint)
            .severity(Severity::Note)
    };
    (expects_status && resource.at("status").is_null()).then(finding)
}

/// The resource and component behind a group's name in a message.
fn group_named<'a>(context: &'a Context, reporter: &'a Resource, name: &str) -> (&'a Resource, Component) {
    let pool = context
        .after
        .get(&reporter.id.sibling(Kind::NodePool, name))
        .filter(|pool| pool.reconciled_with() == reporter.id);
    match pool {
        _ if reporter.id.kind == Kind::NodePool => (reporter, Component::Pool),
        Some(pool) => (pool, Component::Pool),
        None if name == "zookeeper" => (reporter, Component::ZooKeeper),
        None => (reporter, Component::Kafka),
    }
}

fn warning(context: &Context, resource: &Resource, condition: Condition) -> Vec<Finding> {
    let pools = || context.after.members(&resource.id, Kind::NodePool).into_iter();
    let is_copy = |pool: &Resource| {
        pool.conditions()
            .any(|own| (own.reason(), own.message()) == (condition.reason(), condition.message()))
    };
    if resource.id.kind == Kind::Kafka && pools().any(is_copy) {
        return Vec::new();
    }
    if let Some(name) = condition.rejected_storage() {
        let (owner, component) = group_named(context, resource, name);
        let finding = STORAGE_REJECTED.at(
            owner,
            component.path("storage"),
            "The operator reports that it is discarding the storage edit, without naming a field.",
        );
        let hint = format!(
            "Compare the storage with the {} annotation of its StrimziPodSet or StatefulSet.",
            annotations::STORAGE
        );
        return vec![finding.hint(hint)];
    }
    if let Some(name) = condition.held_back() {
        let (owner, component) = group_named(context, resource, name);
        let message = format!(
            "{}. Brokers still hold partitions; the change stays pending until they do not.",
            condition.message().trim_end_matches('.')
        );
        return vec![
            SCALE_DOWN_HELD
                .at(owner, component.path("replicas"), message)
                .hint("Move the partitions off, or put the old value back to cancel it."),
        ];
    }
    match condition.field_warning() {
        Some(fields) => field_warnings(context, resource, condition, fields),
        None => vec![OPERATOR_WARNING.at(resource, FieldPath::default(), condition.summary())],
    }
}

fn field_warnings<'a>(
    context: &'a Context,
    reporter: &'a Resource,
    condition: Condition,
    mut fields: FieldWarning,
) -> Vec<Finding> {
    let mut owner = reporter;
    if let Some((Kind::NodePool, name)) = &fields.subject {
        let component;
        (owner, component) = group_named(context, reporter, name);
        // Without pools the operator checks an imaginary one, whose spec is the Kafka's spec.kafka.
        if component == Component::Kafka {
            for path in fields.paths.iter_mut() {
                *path = path.replacen("spec.", "spec.kafka.", 1);
            }
        }
    }
    if fields.paths.is_empty() {
        let path = if condition.message().contains("ingress") { "spec.kafka.listeners" } else { "" };
        return vec![DEPRECATED_FIELD.at(owner, FieldPath::dotted(path), condition.message())];
    }
    let removal = fields
        .removed_in
        .map(|version| format!(", and API version {version} does not have it"))
        .unwrap_or_default();
    let report = |path: &String| {
        let path = FieldPath::dotted(path);
        let field = path.last_key().to_owned();
        if condition.reason() == "UnknownFields" {
            let hint = match security::home_of(owner.id.kind, &path) {
                Some(home) => format!("Did you mean {home}?"),
                None => "Remove it, or check its place and the section's type.".to_owned(),
            };
            let message = format!("The operator ignores the unknown field {path}.");
            return UNKNOWN_FIELD.at(owner, path, message).severity(Severity::Warning).hint(hint);
        }
        let hint = advice(&path, fields.replacement.as_deref());
        let finding = DEPRECATED_FIELD.at(owner, path, format!("{field} is deprecated{removal}.")).hint(hint);
        Finding { replacement: fields.replacement.clone(), ..finding }
    };
    fields.paths.iter().map(report).collect()
}

/// Keeps one finding for a problem that both the operator and a check report: the check's.
pub fn fold_into_causes(findings: &mut Vec<Finding>) {
    let (reported, mut computed): (Vec<_>, Vec<_>) =
        std::mem::take(findings).into_iter().partition(|finding| finding.reason.is_some());
    let mut by_holder: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, finding) in computed.iter().enumerate() {
        let reporters = finding.symptoms.iter().map(|(reporter, _)| reporter).chain([&finding.resource]);
        for reporter in reporters {
            by_holder.entry(reporter.clone()).or_default().push(index);
        }
    }
    let mut seen = HashSet::new();
    for report in reported {
        let mut candidates = by_holder.get(&report.resource).into_iter().flatten().copied();
        let is_about_a_field = !report.path.0.is_empty();
        let identity = (
            report.resource.clone(),
            report.code().name,
            if is_about_a_field { report.path.to_string() } else { report.message.clone() },
        );
        if let Some(cause) = candidates.find(|index| explains(&computed[*index], &report)) {
            let cause = &mut computed[cause];
            cause.reason = report.reason;
            cause.reported_at = report.reported_at;
            if cause.is(&codes::OPERATOR_WARNING) {
                cause.message = report.message;
            }
            cause.severity = cause.severity.min(report.severity);
        } else if seen.insert(identity) {
            findings.push(report);
        }
    }
    findings.extend(computed);

    // Workers that are down explain all of their connectors at once.
    let down = findings.iter().filter(|finding| finding.is(&codes::POD_NOT_RUNNING));
    let down: HashSet<_> = down.map(|finding| finding.resource.clone()).collect();
    findings.retain(|finding| {
        let is_explained = |name: &String| down.contains(&finding.resource.sibling(Kind::Connect, name));
        *finding.rule != CONNECTOR_UNASSIGNED || !finding.cluster.as_ref().is_some_and(is_explained)
    });
}

fn explains(cause: &Finding, report: &Finding) -> bool {
    let is_within = cause.is(&codes::STORAGE_REJECTED) && cause.path.starts_with(&report.path);
    let is_same_field = is_within || cause.path.without_indices() == report.path.without_indices();
    let matches = |(reporter, words): &(_, Vec<String>)| {
        *reporter == report.resource && words.iter().any(|word| report.message.contains(word))
    };
    (cause.code() == report.code() && cause.resource == report.resource && is_same_field)
        || cause.symptoms.as_ref().is_some_and(matches)
        || (report.is(&codes::NOT_READY) && names_the_field(report, cause))
}

/// Whether a failure speaks of the field at which a check has found an error.
fn names_the_field(failure: &Finding, cause: &Finding) -> bool {
    // Kafka says "partition" and "replication factor".
    let field = cause.path.last_key().trim_end_matches('s').to_lowercase();
    let is_telling = field.len() > "config".len() || field.contains('.');
    cause.resource == failure.resource
        && cause.severity == Severity::Error
        && is_telling
        && failure.message.to_lowercase().contains(&field)
}

fn failure(context: &Context, resource: &Resource, condition: Condition) -> Finding {
    let message = match condition.message() {
        "" if resource.id.kind == Kind::Rebalance => {
            format!("NotReady: {}.", describe_rebalance_failure(condition))
        }
        _ => sentence(&condition.summary()),
    };
    let finding = NOT_READY.at(resource, FieldPath::default(), message);
    if condition.holds_a_roll() {
        return finding.hint(why_held(context.facts, &resource.id));
    }
    // With no command of their own, the same failure of many topics folds into one row.
    if resource.id.kind.is_numerous() { finding } else { finding.look(kubectl_on("describe", &resource.id)) }
}
