//! Steps that the operator takes without a word, and that cannot be undone.

use super::{migration, sections, versions};
use crate::base::path::FieldPath;
use crate::checks::codes;
use crate::checks::context::Context;
use crate::checks::finding::{Findings, WhenOld};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::kafka_version::Series;
use crate::model::quantity::Quantity;
use crate::model::{Release, Releases, annotations};
use crate::operator::metadata_mode::{KraftRequest, MetadataMode, Phase};
use crate::operator::storage::persistent_volumes;
use crate::operator::topology::Cluster;

/// Growth beyond this factor is more often a slip, such as Ti for Gi, than a plan.
const LARGEST_USUAL_GROWTH: f64 = 10.0;

pub static RULES: &[&Rule] =
    &[&METADATA_VERSION_RAISED, &METADATA_VERSION_LOWERED, &MIGRATION_FINISHED, &DISK_GROWN_TENFOLD];

pub static METADATA_VERSION_RAISED: Rule = Rule {
    name: "metadata-version-raised",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    releases: Releases::since(Release(0, 39)),
    problem: "The metadata version rises, which ends the way back to the older Kafka",
    next: "Go ahead once the new Kafka version has proved itself.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "metadataVersion",
        when: &[],
        run: metadata_raised,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "0.48",
        before: "Kafka/c: {kafka: {version: 4.1.0, metadataVersion: 4.0-IV3}}",
        trips: "Kafka/c: {kafka: {metadataVersion: null}}",
        spares: "Kafka/c: {kafka: {metadataVersion: '4.0'}}",
    }),
    ..Rule::DEFAULT
};

/// The metadata version that runs and the one that is wanted, if the edit changes the field.
fn metadata_change(here: &RuleContext) -> Option<(Series, Series)> {
    let old = here.earlier()?;
    if old.at("spec.kafka.metadataVersion") == here.field() {
        return None;
    }
    let kafka = versions::kraft_series(here)?;
    let running = here.versions.release.running_format(old, false)?;
    let wanted = if here.field().is_null() { kafka } else { Series::from_json(here.field())? };
    // Other rules report a version that this Kafka cannot have.
    (wanted <= kafka && running <= kafka).then_some((running, wanted))
}

fn metadata_raised(here: &RuleContext, out: &mut Findings) {
    let Some((running, wanted)) = metadata_change(here) else { return };
    if wanted > running {
        let problem = format!(
            "The metadata version rises from {running} to {wanted}. Count on no way back to Kafka {running} \
             after that"
        );
        out.add(here.found(here.field_path(), problem));
    }
}

pub static METADATA_VERSION_LOWERED: Rule = Rule {
    name: "metadata-version-lowered",
    code: &codes::RISKY_SETTING,
    reaction: Unconcerned,
    releases: Releases::since(Release(0, 39)),
    upstream: Some("KRaftMetadataManager.maybeUpdateMetadataVersion"),
    problem: "The metadata version falls, which Kafka refuses unless both versions store the same format",
    next: "Use --wait to see Kafka's answer before you count on the older version.",
    check: Check::Section {
        places: sections::BROKERS,
        field: "metadataVersion",
        when: &[],
        run: metadata_lowered,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "Kafka/c: {kafka: {version: 4.3.1, metadataVersion: 4.3-IV0}}",
        trips: "Kafka/c: {kafka: {metadataVersion: '4.2'}}",
        spares: "Kafka/c: {kafka: {metadataVersion: '4.3'}}",
    }),
    ..Rule::DEFAULT
};

fn metadata_lowered(here: &RuleContext, out: &mut Findings) {
    let Some((running, wanted)) = metadata_change(here) else { return };
    if wanted < running {
        let problem = format!(
            "The metadata version falls from {running} to {wanted}. Kafka refuses that unless both store \
             the same format, and then stays Ready on {running}"
        );
        out.add(here.found(here.field_path(), problem));
    }
}

pub static MIGRATION_FINISHED: Rule = Rule {
    name: "migration-finished",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    releases: Releases::between(Release(0, 40), Release(0, 45)),
    problem: "This ends the migration to KRaft. The operator deletes ZooKeeper, and there is no way back",
    next: "Go ahead once the cluster has proved itself on KRaft. Until then, rollback still works.",
    check: Check::Section {
        places: sections::KAFKA,
        field: "metadata.annotations",
        when: &[],
        run: migration_finished,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "0.45",
        before: "Kafka/c: {annotations: {strimzi.io/kraft: migration}}",
        trips: "Kafka/c: {annotations: {strimzi.io/kraft: enabled}}",
        spares: "Kafka/c: {annotations: {strimzi.io/kraft: rollback}}",
    }),
    ..Rule::DEFAULT
};

fn migration_finished(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier() else { return };
    let is_asked = KraftRequest::of(old) == KraftRequest::Migration
        && KraftRequest::of(here.resource) == KraftRequest::Enabled;
    // In any other state the operator does not take the step, and `migration-step-refused` says so.
    let is_possible =
        migration::state(here).is_none_or(|state| state == MetadataMode::Migrating(Phase::PostMigration));
    if is_asked && is_possible {
        out.add(here.found(FieldPath::annotation(annotations::KRAFT), here.rule.problem));
    }
}

pub static DISK_GROWN_TENFOLD: Rule = Rule {
    name: "disk-grown-tenfold",
    code: &codes::RISKY_SETTING,
    reaction: Accepts,
    problem: "A volume grows more than tenfold, and can never shrink again",
    next: "Check the number and its unit.",
    check: Check::Cluster(disks_grown),
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "1.2",
        before: "",
        trips: "KafkaNodePool/brokers: {storage: {size: 1Ti}}",
        spares: "KafkaNodePool/brokers: {storage: {size: 10Gi}}",
    }),
    ..Rule::DEFAULT
};

fn disks_grown(context: &Context, cluster: &Cluster, out: &mut Findings) {
    if !context.is_edit {
        return;
    }
    for group in &cluster.groups {
        let Some(accepted) = &group.running.storage else { continue };
        let earlier = persistent_volumes(accepted);
        for volume in persistent_volumes(group.effective_storage()) {
            let Some(old) = earlier.iter().find(|old| old.id == volume.id) else { continue };
            let was = old.size_text();
            let is = volume.size_text();
            let sizes = Quantity::parse(was).zip(Quantity::parse(is));
            if sizes.is_some_and(|(was, is)| is.0 > was.0 * LARGEST_USUAL_GROWTH) {
                let path = group.spec.component.path("storage").join(&volume.path).key("size");
                let message = format!(
                    "This grows {} more than tenfold, from {was} to {is}, and a disk can never shrink again.",
                    volume.name()
                );
                let finding = DISK_GROWN_TENFOLD.at(group.resource(), path, &message);
                out.add(finding.hint(DISK_GROWN_TENFOLD.next).subjects([message]).when_old(WhenOld::Drop));
            }
        }
    }
}
