//! ZooKeeper, and the migration from it to KRaft.

use serde_json::Value;

use super::sections;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::checks::codes;
use crate::checks::finding::{Finding, Findings, Severity};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::Test::*;
use crate::checks::rule::{Check, IT, Places, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::kafka_version::Series;
use crate::model::milestones::POOL_ANNOTATIONS_IGNORED;
use crate::model::snapshot::Source;
use crate::model::{Kind, Release, Releases, Resource, annotations};
use crate::operator::metadata_mode::{KraftRequest, MetadataMode, Phase, has_controllers};
use crate::operator::storage;
use crate::operator::topology::{Cluster, Group};
use crate::operator::versions::{MESSAGE_FORMAT, PROTOCOL_VERSION};

const STORAGE: Places = &[(&[Kind::Kafka], "spec.kafka"), (&[Kind::NodePool], "spec")];

pub static RULES: &[&Rule] = &[
    &ZOOKEEPER_TO_KRAFT,
    &ZOOKEEPER_UNSUPPORTED,
    &ZOOKEEPER_SECTION_REMOVED,
    &ZOOKEEPER_STATE_LEFT,
    &MIGRATION_STEP_REFUSED,
    &MIGRATION_VERSION_MISMATCH,
    &KRAFT_WITHOUT_POOLS,
    &ZOOKEEPER_INCOMPLETE,
    &ZOOKEEPER_REMOVAL,
    &ZOOKEEPER_SIZE,
    &ZOOKEEPER_KRAFT_METADATA,
];

pub static ZOOKEEPER_TO_KRAFT: Rule = Rule {
    name: "zookeeper-to-kraft",
    code: &codes::MIGRATION_REFUSED,
    reaction: Fails,
    upstream: Some("KafkaMetadataStateManager.computeNextMetadataState"),
    problem: "The cluster runs on ZooKeeper, and this turns it into a KRaft cluster with no migration",
    next: "Migrate on Strimzi 0.45 first. `kubectl strimzi explain migration-refused` lists the steps.",
    check: Check::Section {
        places: sections::KAFKA,
        field: "spec.zookeeper",
        when: &[],
        run: skips_the_migration,
    },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "0.45",
        before: "Kafka/c: {zookeeper: {replicas: 3}, annotations: {strimzi.io/kraft: disabled}, status: \
                 {kafkaMetadataState: ZooKeeper}}",
        trips: "Kafka/c: {zookeeper: null, annotations: {strimzi.io/kraft: enabled}}",
        spares: "Kafka/c: {annotations: {strimzi.io/kraft: migration}}",
    }),
    ..Rule::DEFAULT
};

pub static ZOOKEEPER_SECTION_REMOVED: Rule = Rule {
    name: "zookeeper-to-kraft",
    code: &codes::CLUSTER_INVALID,
    upstream: Some("KRaftUtils.validateKafkaCrForZooKeeper"),
    problem: "A cluster that runs on ZooKeeper loses spec.zookeeper, and does not ask for KRaft",
    next: "Put the section back, and migrate.",
    check: Check::PartOf(&ZOOKEEPER_TO_KRAFT),
    ..Rule::DEFAULT
};

fn skips_the_migration(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier() else { return };
    if state(here) != Some(MetadataMode::ZooKeeper) {
        return;
    }
    let is_enabled = KraftRequest::of(here.resource) == KraftRequest::Enabled
        && KraftRequest::of(old) != KraftRequest::Enabled;
    if is_enabled || (here.field().is_null() && old.at("spec.zookeeper").is_object()) {
        // Without the annotation the cluster is still a ZooKeeper cluster, only an incomplete one.
        let rule = if is_enabled { here.rule } else { &ZOOKEEPER_SECTION_REMOVED };
        let message = format!(
            "{}. The operator refuses that, or starts the brokers without their topics.",
            here.rule.problem
        );
        out.add(Finding { rule, message, ..here.found_at_field().severity(Severity::Error) });
    }
}

pub static ZOOKEEPER_STATE_LEFT: Rule = Rule {
    name: "zookeeper-state-left",
    code: &codes::MIGRATION_REFUSED,
    reaction: Fails,
    upstream: Some("KafkaAssemblyOperator.reconcile"),
    releases: Releases::between(Release(0, 46), Release(0, 51)),
    problem: "The cluster has not finished its migration to KRaft",
    next: "Go back to Strimzi 0.45, and finish the migration there.",
    check: Check::Fields {
        places: sections::KAFKA,
        fields: &["status.kafkaMetadataState"],
        when: &[(IT, Filled), (IT, IsNot(&["KRaft"]))],
    },
    ..Rule::DEFAULT
};

pub static MIGRATION_STEP_REFUSED: Rule = Rule {
    name: "migration-step-refused",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("KafkaMetadataStateManager.computeNextMetadataState"),
    releases: Releases::between(Release(0, 40), Release(0, 45)),
    reasons: &["KafkaMetadataStateWarning"],
    problem: "The value of strimzi.io/kraft is no next step from the present state",
    next: "`kubectl strimzi explain migration-refused` lists the steps.",
    check: Check::Section {
        places: sections::KAFKA,
        field: "metadata.annotations",
        when: &[],
        run: illegal_step,
    },
    ..Rule::DEFAULT
};

fn illegal_step(here: &RuleContext, out: &mut Findings) {
    use KraftRequest::{Disabled, Enabled, Migration, Rollback};
    let Some(state) = state(here) else { return };
    let legal: &[KraftRequest] = match state {
        MetadataMode::Migrating(Phase::PostMigration) => &[Enabled, Rollback],
        MetadataMode::Migrating(Phase::Finishing) | MetadataMode::KRaft => &[Enabled],
        MetadataMode::ZooKeeper | MetadataMode::Migrating(_) => &[Disabled, Migration],
    };
    let request = KraftRequest::of(here.resource);
    if !legal.contains(&request) {
        let problem = format!("The cluster cannot go from the state {state} to {}", request.word());
        out.add(here.found(FieldPath::annotation(annotations::KRAFT), problem));
    }
}

pub static MIGRATION_VERSION_MISMATCH: Rule = Rule {
    name: "migration-version-mismatch",
    code: &codes::MIGRATION_REFUSED,
    reaction: Fails,
    upstream: Some("KRaftUtils.validateVersionsForKRaftMigration"),
    releases: Releases::between(Release(0, 40), Release(0, 45)),
    problem: "A migration needs the metadata, protocol and message format versions to be the same",
    next: "Raise them all to the Kafka version first.",
    check: Check::Section {
        places: sections::KAFKA,
        field: "metadata.annotations",
        when: &[],
        run: versions_differ,
    },
    ..Rule::DEFAULT
};

fn versions_differ(here: &RuleContext, out: &mut Findings) {
    let is_at_the_start = state(here).is_none_or(|state| state == MetadataMode::ZooKeeper);
    if KraftRequest::of(here.resource) != KraftRequest::Migration || !is_at_the_start {
        return;
    }
    let Some(kafka) = here.versions.release.wanted_series(here.resource) else { return };
    let series = |value: &Value| Series::from_json(value).unwrap_or(kafka);
    let config = here.resource.at("spec.kafka.config");
    let metadata = series(here.resource.at("spec.kafka.metadataVersion"));
    if kafka < Series(3, 7)
        || [PROTOCOL_VERSION, MESSAGE_FORMAT].iter().any(|key| series(&config[key]) != metadata)
    {
        out.add(here.found(
            FieldPath::annotation(annotations::KRAFT),
            format!("{}, and at least 3.7", here.rule.problem),
        ));
    }
}

pub static KRAFT_WITHOUT_POOLS: Rule = Rule {
    name: "kraft-without-pools",
    code: &codes::CLUSTER_INVALID,
    reaction: Fails,
    upstream: Some("KafkaAssemblyOperator.reconcile"),
    releases: Releases::between(Release(0, 38), Release(0, 45)),
    certain_from: Release(0, 38),
    problem: "KRaft needs node pools",
    next: "Add the annotation strimzi.io/node-pools: enabled.",
    check: Check::Section {
        places: sections::KAFKA,
        field: "metadata.annotations",
        when: &[],
        run: kraft_without_pools,
    },
    ..Rule::DEFAULT
};

fn kraft_without_pools(here: &RuleContext, out: &mut Findings) {
    if KraftRequest::of(here.resource) == KraftRequest::Enabled
        && !here.resource.annotation_is(annotations::NODE_POOLS, "enabled")
    {
        out.add(here.found(FieldPath::annotation(annotations::NODE_POOLS), here.rule.problem));
    }
}

pub static ZOOKEEPER_INCOMPLETE: Rule = Rule {
    name: "zookeeper-incomplete",
    code: &codes::CLUSTER_INVALID,
    reaction: Fails,
    upstream: Some("KRaftUtils.validateKafkaCrForZooKeeper"),
    releases: Releases::between(Release(0, 40), Release(0, 45)),
    problem: "A ZooKeeper cluster lacks spec.zookeeper, or its brokers' replicas or storage",
    next: "Add the section, or make it a KRaft cluster with strimzi.io/kraft: enabled.",
    check: Check::Section {
        places: sections::KAFKA,
        field: "spec.zookeeper",
        when: &[(IT, Unset), ("spec", Set)],
        run: no_zookeeper,
    },
    ..Rule::DEFAULT
};

fn no_zookeeper(here: &RuleContext, out: &mut Findings) {
    if KraftRequest::of(here.resource) != KraftRequest::Enabled
        && state(here).is_none_or(|state| matches!(state, MetadataMode::Migrating(_)))
    {
        out.add(here.found(
            here.field_path(),
            "Without strimzi.io/kraft: enabled this is a ZooKeeper cluster, but it has no spec.zookeeper",
        ));
    }
}

pub static ZOOKEEPER_REMOVAL: Rule = Rule {
    name: "zookeeper-removal",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("KafkaAssemblyOperator.reconcile"),
    releases: Releases::between(Release(0, 45), Release(0, 45)),
    reasons: &["ZooKeeperRemoval"],
    problem: "Strimzi 0.45 is the last release that runs ZooKeeper",
    next: "`kubectl strimzi warnings --upgrade-to 1.0` prints the route.",
    check: Check::Section { places: sections::ZOOKEEPER, field: "", when: &[], run: still_on_zookeeper },
    ..Rule::DEFAULT
};

/// A guessed range that ends at 0.45 says only that the files have ZooKeeper.
fn still_on_zookeeper(here: &RuleContext, out: &mut Findings) {
    if here.cluster().uses_zookeeper && here.versions.release.range == here.releases {
        out.add(here.found_at_field());
    }
}

pub static ZOOKEEPER_SIZE: Rule = Rule {
    name: "zookeeper-size",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("ZooKeeperSpecChecker.checkZooKeeperReplicas"),
    releases: Releases::until(Release(0, 45)),
    reasons: &["ZooKeeperReplicas", "ZooKeeperStorage"],
    problem: "ZooKeeper has an even number of nodes, or only one on ephemeral storage",
    next: "Use three or five nodes, on persistent storage.",
    check: Check::Section { places: sections::ZOOKEEPER, field: "replicas", when: &[], run: zookeeper_size },
    ..Rule::DEFAULT
};

fn zookeeper_size(here: &RuleContext, out: &mut Findings) {
    if !here.cluster().uses_zookeeper {
        return;
    }
    let (path, problem) = match here.field().as_u64() {
        Some(1) if here.value.at("storage.type") == "ephemeral" => (
            here.path_to("storage"),
            "The only ZooKeeper node has ephemeral storage, so a restart loses every topic".to_owned(),
        ),
        Some(count @ 2..) if count.is_multiple_of(2) => (
            here.field_path(),
            format!("{count} ZooKeeper nodes survive no more failures than {} would", count - 1),
        ),
        _ => return,
    };
    out.add(here.found(path, problem));
}

pub static ZOOKEEPER_KRAFT_METADATA: Rule = Rule {
    name: "zookeeper-kraft-metadata",
    code: &codes::OPERATOR_WARNING,
    reaction: Warns,
    upstream: Some("KafkaSpecChecker.checkKRaftMetadataStorageConfiguredForZooBasedCLuster"),
    releases: Releases::between(Release(0, 41), Release(0, 45)),
    reasons: &["KRaftMetadataStorageConfiguredWithoutKRaft"],
    problem: "kraftMetadata has no effect on a ZooKeeper cluster",
    next: "Remove it.",
    check: Check::Section { places: STORAGE, field: "storage", when: &[], run: kraft_metadata },
    ..Rule::DEFAULT
};

fn kraft_metadata(here: &RuleContext, out: &mut Findings) {
    for volume in
        storage::volumes(here.field()).iter().filter(|volume| !volume.json["kraftMetadata"].is_null())
    {
        if here.cluster().uses_zookeeper
            && here.kafka().is_some_and(|kafka| KraftRequest::of(kafka) != KraftRequest::Migration)
        {
            out.add(here.found(here.field_path().join(&volume.path).key("kraftMetadata"), here.rule.problem));
        }
    }
}

/// The mode before the edit: from the status, or else from old files that leave no doubt.
pub fn state(here: &RuleContext) -> Option<MetadataMode> {
    let old = here.context.before.get(&here.resource.id)?;
    if let Some(reported) = MetadataMode::reported(old) {
        return Some(reported);
    }
    let has_run = here.context.facts.source == Source::Baseline || old.observed_generation() > 0;
    let pools = here.context.before.members(&old.id, Kind::NodePool);
    let mode = MetadataMode::of(old, &pools, here.versions.release.behaviour());
    let is_beyond_doubt = match mode {
        MetadataMode::ZooKeeper => !has_controllers(&pools),
        MetadataMode::Migrating(_) => false,
        MetadataMode::KRaft => KraftRequest::of(old) == KraftRequest::Enabled,
    };
    (has_run && is_beyond_doubt).then_some(mode)
}

pub static ZOOKEEPER_UNSUPPORTED: Rule = Rule {
    name: "zookeeper-unsupported",
    code: &codes::CLUSTER_INVALID,
    upstream: Some("KafkaAssemblyOperator.reconcile"),
    releases: Releases::between(Release(0, 46), Release(0, 51)),
    problem: "This is a ZooKeeper cluster, and Strimzi has no ZooKeeper from 0.46 on",
    next: "Migrate it to KRaft on Strimzi 0.45. If it holds no data, replace spec.zookeeper with a pool of \
           controllers.",
    check: Check::Section { places: sections::ZOOKEEPER, field: "", when: &[], run: zookeeper_unsupported },
    #[cfg(test)]
    example: Some(crate::checks::rule::Example {
        release: "0.46",
        before: "KafkaNodePool/quorum: {roles: [broker]}",
        trips: "Kafka/c: {zookeeper: {replicas: 3}, annotations: {strimzi.io/kraft: disabled}}",
        spares: "Kafka/c: {zookeeper: {replicas: 3}}",
    }),
    ..Rule::DEFAULT
};

/// Whether a cluster on a release with no ZooKeeper shows no sign of KRaft.
pub fn is_left_on_zookeeper(cluster: &Cluster, kafka: &Resource) -> bool {
    let pools: Vec<_> = cluster.pools().map(Group::resource).collect();
    !has_controllers(&pools) && MetadataMode::of(kafka, &pools, cluster.behaviour) == MetadataMode::ZooKeeper
}

fn zookeeper_unsupported(here: &RuleContext, out: &mut Findings) {
    // Where the status says ZooKeeper, zookeeper-state-left reports it.
    if is_left_on_zookeeper(here.cluster(), here.resource) && MetadataMode::reported(here.resource).is_none()
    {
        // From 0.48 no annotation is needed, so a pool in a file that was not read could make it a KRaft cluster.
        let is_certain =
            here.releases.newest < POOL_ANNOTATIONS_IGNORED || !here.context.facts.has_unread_files;
        out.add(here.found_if(is_certain, here.field_path(), here.rule.problem));
    }
}
