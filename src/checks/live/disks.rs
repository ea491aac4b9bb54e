//! Claims that do not reach their size, and claims that nothing uses.

use std::collections::HashSet;

use k8s_openapi::jiff::SignedDuration;

use crate::base::path::FieldPath;
use crate::base::words::{count, sentence, some_of};
use crate::checks::context::Context;
use crate::checks::finding::{AllowPolicy, Code, Findings, Severity};
use crate::checks::suggestion::kubectl_on;
use crate::model::Resource;
use crate::model::claim::{Claim, ResizeState};
use crate::model::kind::CLAIM;
use crate::model::quantity::Quantity;
use crate::operator::storage;

pub static RESIZE_STUCK: Code = Code {
    name: "resize-stuck",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "A PVC has not reached the size that it asks for",
    explanation: "The operator has asked for the new size, and the rest is up to the storage driver. The message is \
        the PVC's own. It is an error when the driver reports a failure, and only a note in the first \
        ten minutes.",
};

pub static CLAIM_UNUSED: Code = Code {
    name: "claim-unused",
    severity: Severity::Note,
    allow_policy: AllowPolicy::Allowable,
    summary: "PVCs that no node uses still take up storage",
    explanation: "A scale-down or a removed volume leaves its PVCs behind, unless deleteClaim is true. A node that \
        later gets the same ID attaches them again, with the old data.\n\n\
        Delete them once you are sure that the data is not needed.",
};

const USUAL_RESIZE: SignedDuration = SignedDuration::from_mins(10);

pub fn check(context: &Context, kafka: &Resource, out: &mut Findings) {
    let Ok(real) = context.facts.claims(&kafka.id.namespace) else { return };
    let (cluster, mut used) = (context.cluster(&kafka.id), HashSet::new());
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
    if let Some((first, _)) = unused.first().filter(|_| context.has_every_broker(&cluster)) {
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
