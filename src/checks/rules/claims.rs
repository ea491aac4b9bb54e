//! The PersistentVolumeClaims behind the storage, and their classes.

use std::collections::BTreeMap;

use crate::base::words::{count, plural, some_of};
use crate::checks::context::Context;
use crate::checks::finding::WhenOld;
use crate::checks::suggestion::patch_command;
use crate::checks::{AllowPolicy, Code, Findings, Severity};
use crate::model::claim::Claim;
use crate::model::size::Size;
use crate::model::snapshot::Source;
use crate::operator::claims::{ClaimChange, Fate};
use crate::operator::topology::{Cluster, Group};
use crate::operator::{claims, storage};

pub static CLAIM_LARGER_THAN_SPEC: Code = Code {
    name: "claim-larger-than-spec",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A real PVC is bigger than the spec",
    explanation: "After a PVC is grown by hand, the operator tries to set it back to the size in the spec. Kubernetes \
        refuses, and the reconciliation fails there every time: no later change is applied, and certificates are not \
        rolled out before they expire.\n\n\
        Raise the size in the spec to that of the largest PVC. The other PVCs of that volume grow with it.",
};

pub static CLAIM_REUSED: Code = Code {
    name: "claim-reused",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "A new node will attach a PVC that an earlier one left",
    explanation: "Claims are found by name, so a node that gets the ID of an earlier one also gets its PVC, with the \
        old data and the old storage class. When PVCs cannot be listed, the scaling history stands in for them.\n\n\
        Delete the PVC first to start clean, or choose other IDs with --node-ids.",
};

pub static CLAIM_DELETED: Code = Code {
    name: "claim-deleted",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "The operator will delete PVCs, and the data on them",
    explanation: "A PVC that is no longer needed is deleted when its own strimzi.io/delete-claim annotation is true. \
        That annotation is refreshed only while the PVC is in use, so changing deleteClaim in the same edit does not \
        save it.\n\n\
        To keep the PVCs, set deleteClaim: false, wait for the reconciliation, and only then remove the nodes.",
};

pub static STORAGE_CLASS: Code = Code {
    name: "storage-class",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Allowable,
    summary: "A storage class is missing, cannot expand, or differs from a PVC's",
    explanation: "A new PVC of a class that does not exist stays Pending, unless volumes are provisioned by hand.\n\n\
        A PVC whose class cannot expand is left as it is, but the operator accepts the new size anyway, and then \
        rejects going back as a shrink. Set allowVolumeExpansion on the class first.\n\n\
        From Strimzi 0.51 the operator fails on a PVC whose class is not the one in the spec.",
};

const UNRESIZED: &str =
    "will not grow. The new size is accepted anyway, and going back is then rejected as a shrink";
const NAMES_SHOWN: usize = 4;

pub fn check(context: &Context, cluster: &Cluster, out: &mut Findings) {
    if context.facts.source == Source::Files && context.facts.claims.is_empty() {
        return;
    }
    let real = context.facts.claims(&cluster.id.namespace);
    for group in cluster
        .all_groups()
        .filter(|group| !storage::persistent_volumes(group.effective_storage()).is_empty())
    {
        let changes = claims::changes(group, real.as_ref().ok().copied(), cluster.behaviour);
        match &real {
            Ok(real) => {
                check_sizes(context, cluster, group, real, out);
                check_reuse(cluster, group, &changes, out);
                check_class_drift(cluster, group, real, out);
            }
            // What is wrong with PVCs that an edit leaves alone would not count against it.
            Err(_) if context.is_edit && changes.is_empty() => {}
            Err(reason) => out.skip("claims", reason),
        }
        check_reuse_by_history(context, cluster, group, out);
        check_classes(context, cluster, group, &changes, out);
        let deleted = names(&changes, Fate::Deleted);
        if !deleted.is_empty() {
            let message = format!(
                "The operator deletes {} with all data: {}.",
                count(deleted.len(), "PVC"),
                some_of(&deleted, NAMES_SHOWN)
            );
            let finding = CLAIM_DELETED.at(group.resource(), group.spec.storage_path(), message);
            out.add(
                finding
                    .hint("To keep them, set deleteClaim: false in an edit of its own first.")
                    .subjects(deleted),
            );
        }
    }
}

fn names(changes: &[ClaimChange], fate: Fate) -> Vec<&str> {
    changes.iter().filter(|change| change.action == fate).map(|change| change.name.as_str()).collect()
}

fn check_sizes(
    context: &Context,
    cluster: &Cluster,
    group: &Group,
    real: &BTreeMap<String, Claim>,
    out: &mut Findings,
) {
    for volume in
        storage::persistent_volumes(group.spec.storage).iter().filter(|volume| volume.size().is_some())
    {
        let existing =
            group.wanted.iter().filter_map(|node| real.get_key_value(&volume.claim_name(&group.pod(node))));
        let larger: Vec<_> = existing.filter(|(_, claim)| claim.requested_size() > volume.size()).collect();
        let Some((name, largest)) = larger.iter().max_by_key(|(_, claim)| claim.requested_size()) else {
            continue;
        };
        // A shrink that the operator rejects never reaches the claims.
        let effective = storage::persistent_volumes(group.effective_storage());
        if !effective.iter().any(|used| used.id == volume.id && used.size() < largest.requested_size()) {
            continue;
        }
        let can_expand = largest.class.as_ref().map_or(Some(false), |class| {
            context.facts.classes().ok().map(|classes| classes.get(class) == Some(&true))
        });
        // Kubernetes 1.32 and later let an expansion that has not happened be taken back.
        let can_be_lowered = larger.iter().all(|(_, claim)| Size::parse(claim.actual()) < volume.size());
        let (severity, consequence) = match can_expand {
            Some(false) => {
                (Severity::Warning, "It has no class that can resize, so the operator leaves it and warns")
            }
            _ if can_be_lowered => (
                Severity::Warning,
                "It has not grown that far, so the operator lowers the request, which fails before Kubernetes 1.32",
            ),
            _ => (
                Severity::Error,
                "The operator cannot shrink it, so every reconciliation likely fails, certificate renewal included",
            ),
        };
        let (path, size) = (group.spec.storage_path().join(&volume.path).key("size"), &largest.requested);
        let message =
            format!("Claim {name} is {size}, but the spec says {}. {consequence}.", volume.size_text());
        let claim_names = || larger.iter().map(|(name, _)| name);
        let finding = CLAIM_LARGER_THAN_SPEC.at(group.resource(), path.clone(), message).severity(severity);
        let finding = finding.subjects(
            claim_names()
                .map(|name| name.to_string())
                .chain(group.joining().iter().map(|node| node.to_string())),
        );
        let finding = finding.symptoms(&cluster.id, claim_names());
        out.add(
            match context.before.get(&group.resource().id).filter(|_| !context.is_edit && context.is_live()) {
                Some(live) => finding.hint(format!("Set the size to {size}:")).command(patch_command(
                    live,
                    &path,
                    &size.as_str().into(),
                )),
                None => finding.hint(format!("Set the size to {size}.")),
            },
        );
    }
}

fn report_reuse(
    cluster: &Cluster,
    group: &Group,
    is_certain: bool,
    reused: &[(String, Option<&str>, Option<&str>)],
    out: &mut Findings,
) {
    if reused.is_empty() {
        return;
    }
    let how = if is_certain {
        "The operator attaches"
    } else {
        "Going by the history, the operator likely attaches"
    };
    let names = || reused.iter().map(|(name, ..)| name);
    let mut message = format!(
        "{how} {} from earlier, with the old data: {}.",
        count(reused.len(), "PVC"),
        some_of(names(), NAMES_SHOWN)
    );
    let differing: Vec<_> = reused
        .iter()
        .filter_map(|(name, old, wanted)| Some((name, (*old)?, (*wanted)?)))
        .filter(|(_, old, wanted)| old != wanted)
        .collect();
    if !differing.is_empty() {
        let classes =
            differing.iter().map(|(name, old, wanted)| format!("{name} has class {old}, not {wanted}"));
        let result = if cluster.behaviour.keeps_class_of_reused_claim {
            "the old class stays"
        } else {
            "that fails every reconciliation"
        };
        message += &format!(" {}; {result}.", some_of(classes, NAMES_SHOWN));
    }
    let fails = is_certain && !differing.is_empty() && !cluster.behaviour.keeps_class_of_reused_claim;
    let finding = CLAIM_REUSED.at(group.resource(), group.spec.component.path("replicas"), message);
    // Once a scale-up is under way, the claims that it has just made look like leftovers.
    out.add(
        finding
            .severity(if fails { Severity::Error } else { Severity::Warning })
            .hint(if fails {
                "Delete those PVCs first, or choose other IDs with --node-ids."
            } else {
                "Go ahead to get that data back, or delete them first to start clean."
            })
            .subjects(names())
            .when_old(WhenOld::Drop),
    );
}

fn check_reuse(cluster: &Cluster, group: &Group, changes: &[ClaimChange], out: &mut Findings) {
    let reused = claims::wanted(group).into_iter().filter_map(|(name, node, volume)| {
        let change = changes.iter().find(|change| change.action == Fate::Reused && change.name == name)?;
        Some((name, change.class.as_deref(), volume.class_for(node, cluster.behaviour)))
    });
    report_reuse(cluster, group, true, &reused.collect::<Vec<_>>(), out);
}

fn check_reuse_by_history(context: &Context, cluster: &Cluster, group: &Group, out: &mut Findings) {
    let leftovers = claims::leftovers_by_history(group, context.before, context.facts, cluster.behaviour);
    let reused: Vec<_> =
        leftovers.iter().map(|(name, old, wanted)| (name.clone(), old.as_deref(), *wanted)).collect();
    report_reuse(cluster, group, false, &reused, out);
}

fn check_class_drift(cluster: &Cluster, group: &Group, real: &BTreeMap<String, Claim>, out: &mut Findings) {
    if cluster.behaviour.keeps_class_of_reused_claim {
        return;
    }
    let in_use = claims::wanted(group).into_iter().filter(|(_, node, _)| group.running.nodes.contains(*node));
    let drifted: Vec<_> = in_use
        .filter_map(|(name, node, volume)| {
            let (actual, wanted) =
                (real.get(&name)?.class.as_ref()?, volume.class_for(node, cluster.behaviour)?);
            (actual != wanted).then(|| format!("{name} has class {actual}, not {wanted}"))
        })
        .collect();
    if !drifted.is_empty() {
        let message = format!(
            "Claim {}. A PVC's class cannot change, so every reconciliation fails.",
            some_of(&drifted, NAMES_SHOWN)
        );
        out.add(
            STORAGE_CLASS
                .at(group.resource(), group.spec.storage_path(), message)
                .hint("Move those nodes' data to a pool that has the right class.")
                .severity(Severity::Error)
                .subjects(drifted)
                .symptoms(&cluster.id, ["spec is immutable"]),
        );
    }
}

fn check_classes(
    context: &Context,
    cluster: &Cluster,
    group: &Group,
    changes: &[ClaimChange],
    out: &mut Findings,
) {
    let mut by_class: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for change in changes.iter().filter(|change| matches!(change.action, Fate::Created | Fate::Grown)) {
        if let Some(class) = &change.class {
            by_class.entry((class, change.action)).or_default().push(&change.name);
        }
    }
    let is_classless = |change: &&ClaimChange| change.action == Fate::Grown && change.class.is_none();
    let real = context.facts.claims(&cluster.id.namespace).ok();
    // A spec with no class usually gets the default one, so only a real claim can tell.
    let classless: Vec<_> = changes
        .iter()
        .filter(is_classless)
        .map(|change| &change.name)
        .filter(|name| real.is_some_and(|real| real.contains_key(*name)))
        .collect();
    if !classless.is_empty() {
        let message = format!(
            "With no storage class, {} {} {UNRESIZED}.",
            plural(classless.len(), "PVC"),
            some_of(&classless, NAMES_SHOWN)
        );
        let finding = STORAGE_CLASS
            .at(group.resource(), group.spec.storage_path(), message)
            .rule("resize-without-class");
        out.add(
            finding
                .hint("Grow the volumes by hand, or move the data to a pool that has a class.")
                .subjects(&classless)
                .symptoms(&cluster.id, ["does not use any Storage Class"]),
        );
    }
    for ((class, fate), names) in by_class {
        let can_expand = match context.facts.classes() {
            Ok(classes) => classes.get(class),
            Err(reason) => return out.skip(STORAGE_CLASS.name, reason),
        };
        let claims = format!("{} {}", plural(names.len(), "PVC"), some_of(&names, NAMES_SHOWN));

        let (message, hint) = match (fate, can_expand) {
            (Fate::Grown, Some(false)) => (
                format!("Storage class {class} cannot expand, so {claims} {UNRESIZED}."),
                "Set allowVolumeExpansion: true on the class first.",
            ),
            (Fate::Grown, None) => (
                format!("Storage class {class} does not exist, so {claims} {UNRESIZED}."),
                "Create the class, with allowVolumeExpansion: true.",
            ),
            (_, None) => (
                format!("Storage class {class} does not exist, so {claims} will likely stay Pending."),
                "Check the name, or create the class.",
            ),
            _ => continue,
        };
        let symptoms = names.iter().map(|name| format!("PVC {name} cannot be resized"));
        out.add(
            STORAGE_CLASS
                .at(group.resource(), group.spec.storage_path(), message)
                .hint(hint)
                .subjects(names.iter().map(|name| format!("{name} {class}")))
                .symptoms(&cluster.id, symptoms),
        );
    }
}
