//! Claims that do not reach their size, and claims that nothing uses.

use std::collections::HashSet;

use k8s_openapi::jiff::SignedDuration;

use crate::base::path::FieldPath;
use crate::base::words::{count, sentence, some_of};
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::{Findings, Severity};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::suggestion::kubectl_on;
use crate::model::claim::{Claim, ResizeState};
use crate::model::kind::CLAIM;
use crate::model::quantity::Quantity;
use crate::model::{Kind, Resource};
use crate::operator::storage;

pub static RULES: &[&Rule] = &[&RESIZE_STUCK, &CLAIM_UNUSED];

const USUAL_RESIZE: SignedDuration = SignedDuration::from_mins(10);

pub static RESIZE_STUCK: Rule = Rule {
    name: "resize-stuck",
    code: &codes::RESIZE_STUCK,
    reaction: Unconcerned,
    problem: "A PVC has not reached the size that it asks for",
    check: Check::Live(check_claims),
    ..Rule::DEFAULT
};

pub static CLAIM_UNUSED: Rule = Rule {
    name: "claim-unused",
    code: &codes::CLAIM_UNUSED,
    reaction: Unconcerned,
    problem: "No node uses a PVC of the cluster",
    next: "Delete it once its data is not needed.",
    check: Check::PartOf(&RESIZE_STUCK),
    ..Rule::DEFAULT
};

fn check_claims(context: &Context, kafka: &Resource, out: &mut Findings) {
    if kafka.id.kind != Kind::Kafka {
        return;
    }
    let Ok(real) = context.facts.claims(&kafka.id.namespace) else { return };
    let cluster = context.cluster(&kafka.id);
    let mut used = HashSet::new();
    for group in cluster.all_groups() {
        let storages = [Some(group.spec.storage), group.running.storage.as_ref()];
        for volume in storages.into_iter().flatten().flat_map(storage::persistent_volumes) {
            used.extend(
                group
                    .wanted
                    .iter()
                    .chain(group.running.nodes.iter())
                    .map(|node| volume.claim_name(&group.pod(node))),
            );
        }
    }
    for (name, claim) in real.iter().filter(|(name, claim)| used.contains(*name) && claim.is_growing()) {
        let is_recent = |state: &ResizeState| {
            state.since.is_some_and(|since| context.facts.now.duration_since(since) < USUAL_RESIZE)
        };
        let (severity, state) = match &claim.resize {
            Some(state) if state.has_failed => {
                (Severity::Error, format!("The resize failed: {}", state.message))
            }
            Some(state) => (
                if is_recent(state) { Severity::Note } else { Severity::Warning },
                format!("It says: {}", state.message),
            ),
            None => (Severity::Warning, "Nothing has started to resize it".to_owned()),
        };
        let message = format!(
            "PVC {name} asks for {}, but still has {}. {}",
            claim.requested,
            claim.actual(),
            sentence(&state)
        );
        let finding =
            RESIZE_STUCK.at(kafka, FieldPath::default(), message).severity(severity).subjects([name]);
        out.add(finding.look(kubectl_on("describe", &kafka.id.sibling(CLAIM, name))));
    }

    let is_named_for_a_group = |name: &str| {
        let workload =
            name.strip_prefix("data-").and_then(|rest| rest.rsplit_once('-')).map_or("", |(start, _)| start);
        let without_volume = workload
            .split_once('-')
            .filter(|(volume, _)| volume.parse::<u32>().is_ok())
            .map_or(workload, |(_, rest)| rest);
        cluster.groups.iter().any(|group| group.spec.workload == without_volume)
    };
    let is_own = |name: &str, claim: &Claim| {
        claim.cluster.as_ref().map_or_else(|| is_named_for_a_group(name), |label| *label == kafka.id.name)
    };
    let unused: Vec<_> =
        real.iter().filter(|(name, claim)| is_own(name, claim) && !used.contains(*name)).collect();
    if context.has_every_broker(&cluster)
        && let Some((first, _)) = unused.first()
    {
        let total = Quantity(
            unused.iter().filter_map(|(_, claim)| Quantity::parse(claim.actual())).map(|size| size.0).sum(),
        );
        let names = || unused.iter().map(|(name, _)| name);
        let message =
            format!("No node uses {}, {total} in all: {}.", count(unused.len(), "PVC"), some_of(names(), 4));
        let finding = CLAIM_UNUSED.at(kafka, FieldPath::default(), message).subjects(names());
        out.add(finding.look(kubectl_on("describe", &kafka.id.sibling(CLAIM, first))));
    }
}
