//! The PersistentVolumeClaims behind the storage, and their classes.

use std::collections::BTreeMap;

use crate::base::json::Json;
use crate::base::words::{count, plural, some_of};
use crate::checks::context::Context;
use crate::checks::finding::WhenOld;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::suggestion::patch_command;
use crate::checks::{Finding, Findings, Severity, codes};
use crate::model::Resource;
use crate::model::claim::Claim;
use crate::model::size::Size;
use crate::model::snapshot::Source;
use crate::operator::claims::{ClaimChange, Fate};
use crate::operator::topology::{Cluster, Group};
use crate::operator::{claims, storage};

pub static RULES: &[&Rule] = &[
    &CLAIM_DELETED,
    &CLAIM_LARGER_THAN_SPEC,
    &CLAIM_REUSED,
    &STORAGE_CLASS,
    &RESIZE_WITHOUT_CLASS,
    &NO_DEFAULT_CLASS,
];

const UNRESIZED: &str =
    "will not grow. The new size is accepted anyway, and going back is then rejected as a shrink";
const NAMES_SHOWN: usize = 4;

pub static CLAIM_DELETED: Rule = Rule {
    name: "claim-deleted",
    code: &codes::CLAIM_DELETED,
    reaction: Accepts,
    problem: "The operator will delete PVCs with their data",
    next: "To keep them, set deleteClaim: false in an edit of its own first.",
    check: Check::Cluster(changed_claims),
    ..Rule::DEFAULT
};

pub static CLAIM_LARGER_THAN_SPEC: Rule = Rule {
    name: "claim-larger-than-spec",
    code: &codes::CLAIM_LARGER_THAN_SPEC,
    reaction: Fails,
    upstream: Some("PvcReconciler.resizeAndReconcilePvcs"),
    problem: "A PVC is larger than the spec says",
    next: "Raise the size in the spec.",
    check: Check::PartOf(&CLAIM_DELETED),
    ..Rule::DEFAULT
};

pub static CLAIM_REUSED: Rule = Rule {
    name: "claim-reused",
    code: &codes::CLAIM_REUSED,
    reaction: Accepts,
    problem: "A new node gets the PVC of an earlier one",
    next: "Delete the PVC first, or choose other IDs.",
    check: Check::PartOf(&CLAIM_DELETED),
    ..Rule::DEFAULT
};

pub static STORAGE_CLASS: Rule = Rule {
    name: "storage-class",
    code: &codes::STORAGE_CLASS,
    reaction: Warns,
    upstream: Some("PvcReconciler.resizePvc"),
    problem: "A storage class is missing, cannot expand, or is not the PVC's",
    next: "Correct the class.",
    check: Check::PartOf(&CLAIM_DELETED),
    ..Rule::DEFAULT
};

pub static RESIZE_WITHOUT_CLASS: Rule = Rule {
    name: "resize-without-class",
    code: &codes::STORAGE_CLASS,
    reaction: Warns,
    upstream: Some("PvcReconciler.resizePvc"),
    problem: "A PVC is to grow, but has no class that can expand",
    next: "Allow expansion on the class first.",
    check: Check::PartOf(&CLAIM_DELETED),
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "KafkaNodePool/brokers: {storage: {size: 2Gi}}",
        spares: "KafkaNodePool/brokers: {storage: {deleteClaim: true}}",
    }),
    ..Rule::DEFAULT
};

pub static NO_DEFAULT_CLASS: Rule = Rule {
    name: "no-default-class",
    code: &codes::STORAGE_CLASS,
    reaction: Unconcerned,
    problem: "A new PVC names no storage class, and the cluster has no default one",
    next: "Set class in the storage now, as it cannot be changed later.",
    check: Check::PartOf(&CLAIM_DELETED),
    ..Rule::DEFAULT
};

fn changed_claims(context: &Context, cluster: &Cluster, out: &mut Findings) {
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
            Err(reason) => out.skip("PVCs", reason),
        }
        check_reuse_by_history(context, cluster, group, out);
        check_classes(context, cluster, group, &changes, out);
        check_default_class(context, cluster, group, &changes, out);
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
            context
                .facts
                .classes()
                .ok()
                .map(|classes| classes.get(class).is_some_and(|class| class.can_expand))
        });
        // Kubernetes 1.32 and later let an expansion that has not happened be taken back.
        let can_be_lowered = larger.iter().all(|(_, claim)| Size::parse(claim.actual()) < volume.size());
        let (severity, consequence) = match can_expand {
            Some(false) => {
                (Severity::Warning, "It has no class that can resize, so the operator leaves it and warns")
            }
            _ if can_be_lowered => (
                Severity::Warning,
                "It has not grown that far, so the operator lowers the request, which fails before \
                 Kubernetes 1.32",
            ),
            _ => (
                Severity::Error,
                "The operator cannot shrink it, so every reconciliation likely fails, certificate renewal \
                 included",
            ),
        };
        let path = group.spec.storage_path().join(&volume.path).key("size");
        let size = &largest.requested;
        let message =
            format!("PVC {name} is {size}, but the spec says {}. {consequence}.", volume.size_text());
        let claim_names = || larger.iter().map(|(name, _)| name);
        let finding = CLAIM_LARGER_THAN_SPEC.at(group.resource(), path.clone(), message).severity(severity);
        let finding = finding.subjects(
            claim_names()
                .map(|name| name.to_string())
                .chain(group.joining().iter().map(|node| node.to_string())),
        );
        let finding = finding.symptoms(&cluster.id, claim_names());
        out.add(match context.before.get(&group.resource().id) {
            Some(live) if !context.is_edit && context.is_live() => finding
                .hint(format!("Set the size to {size}:"))
                .command(patch_command(live, &path, &size.as_str().into())),
            _ => finding.hint(format!("Set the size to {size}.")),
        });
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
    if is_certain && gets_a_new_cluster_id(cluster) {
        // Strimzi's way to recover starts with a paused Kafka, which is then given the old ID.
        let is_recovery = cluster.kafka.is_some_and(Resource::is_paused);
        let message = format!(
            "{} A new Kafka gets a new cluster ID, and its nodes will not start on data that has another.",
            finding.message
        );
        let hint = "To get the data back, create the Kafka paused, set status.clusterId to the ID in the \
            volumes' meta.properties, and resume. To start clean, delete the PVCs first.";
        let severity = if is_recovery { Severity::Warning } else { Severity::Error };
        return out.add(
            Finding { message, ..finding }
                .severity(severity)
                .hint(hint)
                .subjects(names())
                .when_old(WhenOld::Drop),
        );
    }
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

fn gets_a_new_cluster_id(cluster: &Cluster) -> bool {
    let mut resources = cluster.kafka.into_iter().chain(cluster.pools().map(Group::resource));
    !cluster.uses_zookeeper
        && cluster.kafka.is_some()
        && cluster.groups.iter().all(|group| group.running.nodes.is_empty())
        && resources.all(|resource| resource.at("status.clusterId").is_null())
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
            let actual = real.get(&name)?.class.as_ref()?;
            let wanted = volume.class_for(node, cluster.behaviour)?;
            (actual != wanted).then(|| format!("{name} has class {actual}, not {wanted}"))
        })
        .collect();
    if !drifted.is_empty() {
        let message = format!(
            "PVC {}. A PVC's class cannot change, so every reconciliation fails.",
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
        let finding = RESIZE_WITHOUT_CLASS.at(group.resource(), group.spec.storage_path(), message);
        out.add(
            finding
                .hint("Grow the volumes by hand, or move the data to a pool that has a class.")
                .subjects(&classless)
                .symptoms(&cluster.id, ["does not use any Storage Class"]),
        );
    }
    for ((class, fate), names) in by_class {
        let can_expand = match context.facts.classes() {
            Ok(classes) => classes.get(class).map(|class| class.can_expand),
            Err(reason) => return out.skip("storage classes", reason),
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

fn check_default_class(
    context: &Context,
    cluster: &Cluster,
    group: &Group,
    changes: &[ClaimChange],
    out: &mut Findings,
) {
    let is_classless = |change: &&ClaimChange| change.action == Fate::Created && change.class.is_none();
    let names: Vec<_> = changes.iter().filter(is_classless).map(|change| &change.name).collect();
    let volumes = storage::persistent_volumes(group.effective_storage());
    // A selector picks volumes that were made by hand.
    if names.is_empty()
        || !context.is_live()
        || volumes.iter().any(|volume| !volume.json["selector"].is_blank())
    {
        return;
    }
    let classes = match context.facts.classes() {
        Ok(classes) => classes,
        Err(reason) => return out.skip("storage classes", reason),
    };
    let mut real = context.facts.claims(&cluster.id.namespace).into_iter().flatten();
    let are_made_by_hand = real.any(|(_, claim)| claim.class.is_none() && !claim.is_pending);
    if are_made_by_hand || classes.values().any(|class| class.is_default) {
        return;
    }
    let message = format!(
        "{} {} will likely stay Pending. The storage names no class, and the cluster has {}.",
        plural(names.len(), "PVC"),
        some_of(&names, NAMES_SHOWN),
        if classes.is_empty() {
            "no StorageClass".to_owned()
        } else {
            format!("no default among {}", some_of(classes.keys(), 8))
        }
    );
    out.add(
        NO_DEFAULT_CLASS
            .at(group.resource(), group.spec.storage_path(), message)
            .hint(NO_DEFAULT_CLASS.next)
            .subjects(names),
    );
}
