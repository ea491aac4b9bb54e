//! What a deployment tool deletes, and what it leaves behind.

use crate::base::path::FieldPath;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::{Finding, Findings, Severity, codes};
use crate::model::{Kind, Resource};

pub static RULES: &[&Rule] =
    &[&RESOURCE_REMOVED, &RESOURCE_RECREATED, &RESOURCE_MOVED, &RESOURCE_LEFT_BEHIND];

pub static RESOURCE_REMOVED: Rule = Rule {
    name: "resource-removed",
    code: &codes::RESOURCE_REMOVED,
    reaction: Accepts,
    problem: "A Kafka, a topic or a user is no longer deployed",
    next: "Put it back, unless that is meant.",
    check: Check::Removal(removed_resource),
    ..Rule::DEFAULT
};

pub static RESOURCE_RECREATED: Rule = Rule {
    name: "resource-recreated",
    code: &codes::RESOURCE_REMOVED,
    reaction: Unconcerned,
    problem: "A resource stays in the files, and Argo CD or Flux deletes it all the same",
    next: "Take that back, or first tell Argo CD or Flux to keep what it would delete, in a change of its own.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static RESOURCE_MOVED: Rule = Rule {
    name: "resource-moved",
    code: &codes::RESOURCE_REMOVED,
    reaction: Unconcerned,
    problem: "A resource moves to another Argo CD or Flux object, and the old one may delete it first",
    next: "First tell the old one to keep it, in a change of its own.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub static RESOURCE_LEFT_BEHIND: Rule = Rule {
    name: "resource-left-behind",
    code: &codes::RESOURCE_REMOVED,
    reaction: Unconcerned,
    problem: "A resource is no longer deployed, and Argo CD or Flux does not delete it",
    next: "Delete it yourself if it is meant to go.",
    check: Check::Command,
    ..Rule::DEFAULT
};

pub fn loss_of(resource: &Resource) -> Option<(Severity, &'static str)> {
    match resource.id.kind {
        Kind::Kafka => Some((Severity::Error, "the whole cluster")),
        Kind::NodePool => Some((Severity::Error, "its nodes at once")),
        Kind::Topic if resource.is_managed() => Some((Severity::Error, "the topic and its data")),
        Kind::User => Some((Severity::Warning, "the user's Secret and ACLs, which cuts its clients off")),
        _ => None,
    }
}

fn removed_resource(removed: &Resource, out: &mut Findings) {
    // A pool is judged with its cluster.
    let Some((severity, loss)) = loss_of(removed).filter(|_| removed.id.kind != Kind::NodePool) else {
        return;
    };
    let message = format!("It is no longer deployed. Deleting it deletes {loss}.");
    out.add(
        RESOURCE_REMOVED
            .at(removed, FieldPath::default(), message)
            .severity(severity)
            .hint(RESOURCE_REMOVED.next),
    );
}

/// `cause` is a sentence that says who deletes it, and why.
pub fn recreated(resource: &Resource, cause: &str) -> Option<Finding> {
    let (severity, loss) = loss_of(resource)?;
    let message = format!("{cause} Deleting it deletes {loss}.");
    Some(
        RESOURCE_RECREATED
            .at(resource, FieldPath::default(), message)
            .severity(severity)
            .hint(RESOURCE_RECREATED.next),
    )
}

pub fn moved(resource: &Resource, from: &str, to: &str) -> Option<Finding> {
    let (_, loss) = loss_of(resource)?;
    let message = format!("It moves from {from} to {to}. If {from} syncs first, it deletes {loss}.");
    Some(
        RESOURCE_MOVED
            .at(resource, FieldPath::default(), message)
            .severity(Severity::Warning)
            .hint(RESOURCE_MOVED.next),
    )
}

pub fn left_behind(resource: &Resource, deployer: &str) -> Option<Finding> {
    loss_of(resource)?;
    let message =
        format!("It is no longer deployed. It stays in the cluster, since {deployer} does not delete it.");
    let finding = RESOURCE_LEFT_BEHIND.at(resource, FieldPath::default(), message);
    Some(finding.severity(Severity::Warning).hint(RESOURCE_LEFT_BEHIND.next))
}
