//! What the operator does with a storage edit.

use std::collections::BTreeSet;

use crate::base::json::{Json, scalar_text};
use crate::base::path::{FieldPath, Step};
use crate::base::words;
use crate::checks::context::Context;
use crate::checks::finding::WhenOld;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::rules::scale_down::fewest_brokers;
use crate::checks::suggestion::patch_command;
use crate::checks::{Finding, Findings, Severity, codes};
use crate::model::NodeIds;
use crate::model::kafka_version::Series;
use crate::model::{Release, Releases, annotations};
use crate::operator::behaviour::Overrides;
use crate::operator::storage::diff::{Change, Ruling, StorageDiff};
use crate::operator::storage::refusal::explain_refusal;
use crate::operator::storage::{overrides, validity};
use crate::operator::topology::{Cluster, Group};
use crate::operator::{Behaviour, storage};

pub static RULES: &[&Rule] = &[
    &STORAGE_INVALID,
    &STORAGE_UNUSABLE,
    &STORAGE_SIZE_UNIT,
    &GENERATED_CLAIM_REFUSED,
    &JBOD_OLD_METADATA,
    &STORAGE_REJECTED,
    &VOLUME_REMOVED,
    &OVERRIDE_IGNORED,
];

pub static STORAGE_INVALID: Rule = Rule {
    name: "storage-invalid",
    code: &codes::STORAGE_INVALID,
    reaction: Fails,
    upstream: Some("StorageDiff.isOverrideChangeAllowed"),
    problem: "The operator crashes on comparing the storage's overrides",
    next: "Give each override a broker ID, and keep the type.",
    check: Check::Cluster(invalid_storage),
    ..Rule::DEFAULT
};

pub static STORAGE_UNUSABLE: Rule = Rule {
    name: "storage-unusable",
    code: &codes::STORAGE_INVALID,
    reaction: Fails,
    upstream: Some("StorageUtils.validatePersistentStorage"),
    problem: "A PVC has no size, a JBOD has no volumes, or a JBOD volume has no id",
    next: "Add what is missing.",
    check: Check::PartOf(&STORAGE_INVALID),
    ..Rule::DEFAULT
};

pub static STORAGE_SIZE_UNIT: Rule = Rule {
    name: "storage-size-unit",
    code: &codes::STORAGE_INVALID,
    reaction: Fails,
    upstream: Some("StorageUtils.memoryFactor"),
    problem: "The size of a PVC that exists has a unit that the operator cannot read",
    next: "Use a unit such as Gi.",
    check: Check::PartOf(&STORAGE_INVALID),
    ..Rule::DEFAULT
};

pub static GENERATED_CLAIM_REFUSED: Rule = Rule {
    name: "generated-claim-refused",
    code: &codes::STORAGE_INVALID,
    reaction: Fails,
    problem: "The size of a new PVC is zero, or has a unit that does not work",
    next: "Use a unit such as Gi.",
    check: Check::PartOf(&STORAGE_INVALID),
    ..Rule::DEFAULT
};

pub static JBOD_OLD_METADATA: Rule = Rule {
    name: "jbod-old-metadata",
    code: &codes::STORAGE_INVALID,
    reaction: Fails,
    upstream: Some("NodePoolUtils.validateKRaftJbodStorage"),
    releases: Releases::since(Release(0, 37)),
    problem: "KRaft has several volumes, with a metadata version below 3.7",
    next: "Raise the metadata version first.",
    check: Check::PartOf(&STORAGE_INVALID),
    ..Rule::DEFAULT
};

fn invalid_storage(_: &Context, cluster: &Cluster, out: &mut Findings) {
    for group in &cluster.groups {
        check_validity(cluster, group, out);
    }
}

fn check_validity(cluster: &Cluster, group: &Group, out: &mut Findings) {
    let mut invalid = |rule: &'static Rule, path, problem: &str, remedy: &str| {
        let joining = group.joining().iter().map(|node| node.to_string()).collect::<Vec<_>>();
        let finding = rule.at(
            group.resource(),
            group.spec.storage_path().join(path),
            format!("Every reconciliation fails: {problem}."),
        );
        let symptoms =
            ["size is mandatory", "at least one volume", "Invalid memory suffix", "more than one disk"];
        out.add(
            finding
                .hint(remedy)
                .subjects(joining.iter().map(String::as_str).chain([problem]))
                .symptoms(&cluster.id, symptoms),
        );
    };
    let kept_instead = if group.diff.is_rejected() { group.running.storage.as_ref() } else { None };
    let flaws = validity::flaws(group.spec.storage, kept_instead);
    for flaw in flaws.iter() {
        let rule = match (flaw.is_about_unit, &group.running.storage) {
            (false, _) => &STORAGE_UNUSABLE,
            (true, Some(_)) => &STORAGE_SIZE_UNIT,
            (true, None) => &GENERATED_CLAIM_REFUSED,
        };
        invalid(rule, &flaw.path, &flaw.problem, flaw.remedy);
    }
    for crash in group.diff.forbidden().filter(|change| change.ruling == Ruling::Crashes) {
        match crash.field.as_str() {
            "type" => invalid(
                &STORAGE_INVALID,
                &crash.path,
                &format!("the operator crashes on changing {crash} while there are overrides"),
                "Keep the accepted type.",
            ),
            _ => invalid(
                &STORAGE_INVALID,
                &crash.path,
                "the operator crashes on an override with no broker, or outside a persistent claim",
                "Give each override a broker ID.",
            ),
        }
    }
    let volumes = FieldPath::dotted("volumes");
    let is_kraft = cluster.uses_pools && !cluster.uses_zookeeper && cluster.kafka.is_some();
    if is_kraft && storage::volumes(group.spec.storage).len() > 1 && !supports_kraft_jbod(cluster) {
        invalid(
            &JBOD_OLD_METADATA,
            &volumes,
            "KRaft takes several volumes only from Strimzi 0.41 and metadata version 3.7",
            "Upgrade first, or keep one volume.",
        );
    }
}

fn supports_kraft_jbod(cluster: &Cluster) -> bool {
    let sources = ["spec.kafka.metadataVersion", "spec.kafka.version"];
    let version = sources.iter().find_map(|path| cluster.kafka_field(path).as_str()).unwrap_or_default();
    let is_too_old = Series::parse(version).is_some_and(|series| series < Series(3, 7));
    cluster.behaviour.kraft_jbod && !is_too_old
}

pub static STORAGE_REJECTED: Rule = Rule {
    name: "storage-rejected",
    code: &codes::STORAGE_REJECTED,
    reaction: Warns,
    upstream: Some("KafkaPool.fromCrd"),
    problem: "The storage changes in a way that the operator does not allow, so it keeps all of the old",
    next: "Put the accepted values back.",
    check: Check::Cluster(rejected_storage),
    ..Rule::DEFAULT
};

fn rejected_storage(context: &Context, cluster: &Cluster, out: &mut Findings) {
    for group in &cluster.groups {
        out.list.extend(
            rejection(context, cluster, group).map(|finding| with_its_writer(finding, context, group)),
        );
        out.list.extend(rejection_after_creation(cluster.behaviour, group));
    }
}

/// Whoever wrote the discarded value may well write it again.
fn with_its_writer(mut finding: Finding, context: &Context, group: &Group) -> Finding {
    let keys = finding.path.0.iter().map_while(|step| match step {
        Step::Key(key) => Some(format!("/f:{key}")),
        Step::Index(_) => None,
    });
    let writers = group.resource().writers_of(&keys.collect::<String>());
    if context.is_live() && !context.is_edit && !writers.is_empty() {
        finding.message += &format!(" It was written by {}.", writers.join(" and "));
    }
    finding
}

fn rejection(context: &Context, cluster: &Cluster, group: &Group) -> Option<Finding> {
    let all: Vec<&Change> =
        group.diff.forbidden().filter(|change| change.ruling != Ruling::Crashes).collect();
    let path = group.spec.storage_path().join(&all.first()?.path);
    let forbidden: Vec<_> =
        all.into_iter().filter(|change| change.ruling != Ruling::LeftoverOverrides).collect();
    let lost: Vec<String> = group.diff.allowed().map(Change::to_string).collect();
    let lost_sentence =
        if lost.is_empty() { String::new() } else { format!(" That includes: {}.", lost.join("; ")) };
    if forbidden.is_empty() {
        let workload = &group.spec.workload;
        let message = format!(
            "The accepted storage still lists overrides, which this release no longer has, so the operator \
             likely discards every storage change.{lost_sentence}"
        );
        let hint = format!(
            "Remove the overrides from the {} annotation of StrimziPodSet/{workload}.",
            annotations::STORAGE
        );
        return Some(
            STORAGE_REJECTED
                .at(group.resource(), path, message)
                .hint(hint)
                .subjects(group.diff.allowed().map(Change::subject)),
        );
    }

    let rejected: Vec<_> = forbidden.iter().map(|change| change.subject()).collect();
    let reasons = explain_refusal(&forbidden, group.spec.component);
    if group.running.storage_is_doubtful {
        let message = format!(
            "The operator is already discarding this storage, and what it accepted could not be read. \
             Unless this restores it, it is discarded too. {reasons}"
        );
        let hint = format!(
            "Compare with the {} annotation of the workload {}.",
            annotations::STORAGE,
            group.spec.workload
        );
        return Some(
            STORAGE_REJECTED
                .at(group.resource(), path, message)
                .hint(hint)
                .severity(Severity::Warning)
                .subjects(rejected),
        );
    }
    let consequence = if context.is_edit {
        "The operator will ignore every storage change in this edit."
    } else {
        "The operator ignores every storage change until that is put back."
    };
    let message = format!("{reasons} {consequence}{lost_sentence}{}", scale_consequence(cluster, group));
    let joining = group.joining().iter().map(|node| node.to_string()).collect::<Vec<_>>();
    // Taking back one of two forbidden changes must pass, so each is a subject of its own.
    let finding = STORAGE_REJECTED
        .at(group.resource(), path, message)
        .subjects(rejected.into_iter().chain(group.diff.allowed().map(Change::subject)).chain(joining));

    let live = context
        .before
        .get(&group.resource().id)
        .filter(|live| context.is_live() && group.spec.storage_path().find(&live.body) == group.spec.storage);
    Some(match (live, &group.running.storage) {
        (Some(live), Some(accepted)) => {
            let repair = patch_command(
                live,
                &group.spec.storage_path(),
                &group.diff.repair(accepted, group.spec.storage),
            );
            finding.hint("The spec already holds this edit. Put the accepted values back:").command(repair)
        }
        _ => finding.hint(way_out(cluster, group, &forbidden)),
    })
}

/// The list of volumes is checked only against an accepted one, so a bad list gets in once.
fn rejection_after_creation(behaviour: Behaviour, group: &Group) -> Option<Finding> {
    let storage = group.running.storage.is_none().then_some(group.spec.storage)?;
    let second_pass = StorageDiff::between(storage, storage, &group.wanted, behaviour);
    let flaw = second_pass
        .forbidden()
        .find(|change| matches!(change.ruling, Ruling::DuplicateId | Ruling::SecondMetadataVolume))?;
    let message = format!(
        "This passes at creation, but from then on the operator discards every storage edit. {}",
        explain_refusal(&[flaw], group.spec.component)
    );
    let finding = STORAGE_REJECTED.at(group.resource(), group.spec.storage_path().join(&flaw.path), message);
    Some(finding.severity(Severity::Warning).hint("Correct the list of volumes."))
}

fn way_out(cluster: &Cluster, group: &Group, forbidden: &[&Change]) -> String {
    if cluster.uses_pools && !cluster.used_pools {
        return "Copy the running storage into the pool exactly, its type included.".to_owned();
    }
    if let Some(replicas) = count_that_frees_the_overrides(cluster, group, forbidden) {
        return format!("Lower replicas to {replicas} in the same edit, or put the overrides back.");
    }
    let mut steps = Vec::new();
    for change in forbidden {
        let step = match change.ruling {
            Ruling::OverrideOfRunningNode if change.accepted.is_null() => {
                "Remove the new overrides.".to_owned()
            }
            Ruling::OverrideOfRunningNode | Ruling::OverridesFrozen => "Put the overrides back.".to_owned(),
            Ruling::DuplicateId | Ruling::SecondMetadataVolume => "Correct the list of volumes.".to_owned(),
            _ if change.accepted.is_null() => format!("Leave out {}.", change.field),
            _ => match scalar_text(&change.accepted) {
                Some(value) => format!("Keep {}: {value}.", change.field),
                None => format!("Keep {} as it was.", change.field),
            },
        };
        if !steps.contains(&step) {
            steps.push(step);
        }
    }
    let has = |rulings: &[Ruling]| forbidden.iter().any(|change| rulings.contains(&change.ruling));
    if has(&[Ruling::OverrideOfRunningNode]) {
        steps.push("An override can change only in the edit that adds or removes its node.".to_owned());
    }
    if has(&[Ruling::Shrinks, Ruling::Immutable]) {
        let advice = "For different storage, add a JBOD volume or a node pool, move the data, then remove the old one.";
        steps.push(advice.to_owned());
    }
    steps.join(" ")
}

/// When an edit removes the overrides of the last brokers, and the cluster's settings can do without them.
fn count_that_frees_the_overrides(cluster: &Cluster, group: &Group, forbidden: &[&Change]) -> Option<usize> {
    let is_a_removal =
        |change: &&Change| change.ruling == Ruling::OverrideOfRunningNode && change.wanted.is_null();
    // Fewer controllers or ZooKeeper nodes would put the quorum at risk.
    if !forbidden.iter().all(is_a_removal) || !group.spec.roles.broker || group.spec.roles.controller {
        return None;
    }
    let leaving: NodeIds = forbidden.iter().filter_map(|change| change.node).collect();
    let staying = group.wanted.without(&leaving);
    let are_the_last = staying.iter().max()? < leaving.iter().min()?;
    let are_enough = cluster.wanted_brokers().without(&leaving).len() as i64 >= fewest_brokers(cluster);
    (are_the_last && are_enough).then_some(staying.len())
}

fn scale_consequence(cluster: &Cluster, group: &Group) -> String {
    let joining = group.joining();
    if joining.is_empty() {
        return String::new();
    }
    let volumes = storage::persistent_volumes(group.effective_storage());
    let classes = joining
        .iter()
        .flat_map(|node| volumes.iter().filter_map(move |volume| volume.class_for(node, cluster.behaviour)));
    let classes = words::list(classes.collect::<BTreeSet<_>>());
    let on_class = if classes.is_empty() { classes } else { format!(" (class {classes})") };
    format!(" It still adds {}, on the old storage{on_class}.", joining.named("node"))
}

pub static VOLUME_REMOVED: Rule = Rule {
    name: "volume-removed",
    code: &codes::VOLUME_REMOVED,
    reaction: Accepts,
    problem: "A JBOD volume is taken from running nodes",
    next: "Move its partitions first.",
    check: Check::Cluster(removed_volumes),
    ..Rule::DEFAULT
};

fn removed_volumes(_: &Context, cluster: &Cluster, out: &mut Findings) {
    for group in &cluster.groups {
        check_removed_volumes(cluster, group, out);
    }
}

fn check_removed_volumes(cluster: &Cluster, group: &Group, out: &mut Findings) {
    let (Some(accepted), staying) = (&group.running.storage, group.staying()) else { return };
    if staying.is_empty() {
        return;
    }
    for change in group.diff.allowed().filter(|change| change.ruling == Ruling::VolumeRemoved) {
        let volumes = storage::volumes(accepted);
        let Some(volume) = volumes.iter().find(|volume| volume.id == change.volume) else { continue };
        let mut message = format!(
            "The operator takes {} away from {}, with no check for data on it.",
            volume.name(),
            staying.named("node")
        );
        if !cluster.uses_zookeeper && storage::metadata_volume(accepted) == volume.id {
            message += " It holds the KRaft metadata log.";
        }
        let is_rejected = group.effective_storage() != group.spec.storage;
        let finding = VOLUME_REMOVED
            .at(
                group.resource(),
                group.spec.storage_path().join(&change.path),
                if is_rejected { format!("Once the rest is accepted: {message}") } else { message },
            )
            .hint(
                "List every volume that is to stay. If you mean it, first move the partitions off with \
                 rebalance --remove-volume.",
            )
            .subjects([volume.name()]);
        out.add(if is_rejected || group.running.storage_is_doubtful {
            finding.severity(Severity::Warning)
        } else {
            finding
        });
    }
}

pub static OVERRIDE_IGNORED: Rule = Rule {
    name: "override-ignored",
    code: &codes::OVERRIDE_IGNORED,
    reaction: Ignores,
    upstream: Some("PersistentVolumeClaimUtils.createPersistentVolumeClaim"),
    releases: Releases::since(Release(0, 46)),
    problem: "A volume has storage overrides",
    next: "Use one pool for each storage class.",
    check: Check::Cluster(overrides_without_effect),
    ..Rule::DEFAULT
};

fn overrides_without_effect(_: &Context, cluster: &Cluster, out: &mut Findings) {
    for group in &cluster.groups {
        out.list.extend(ignored_overrides(cluster.behaviour, group));
    }
}

fn ignored_overrides(behaviour: Behaviour, group: &Group) -> Option<Finding> {
    let written = group.spec.storage_path().find(group.resource().as_written());
    let first =
        storage::volumes(written).into_iter().find(|volume| !volume.json["overrides"].items().is_empty())?;
    let fate = match behaviour.overrides {
        Overrides::Ignored | Overrides::Removed => {
            "Storage overrides have no effect from Strimzi 0.46: a new PVC gets its volume's class."
        }
        Overrides::Frozen | Overrides::ScaleAware => return None,
    };
    let finding = OVERRIDE_IGNORED.at(
        group.resource(),
        group.spec.storage_path().join(&first.path).key("overrides"),
        fate,
    );
    let entries = overrides::all(written).into_iter().map(|entry| format!("{entry:?}"));
    Some(
        finding
            .hint("Remove them, and use one node pool for each storage class.")
            .subjects(entries)
            .when_old(WhenOld::Lower(Severity::Warning)),
    )
}
