//! ZooKeeper, and the migration from it to KRaft.

use serde_json::Value;

use super::families::MIGRATION_REFUSED;
use super::pools::CLUSTER_INVALID;
use crate::base::json::Json;
use crate::base::path::FieldPath;
use crate::base::words::has_word;
use crate::checks::finding::{Finding, Findings, Severity};
use crate::checks::rule::Test::*;
use crate::checks::rule::{IT, Places, Rule};
use crate::checks::rule_context::RuleContext;
use crate::model::kafka_version::Series;
use crate::model::snapshot::Source;
use crate::model::{Kind, Resource, annotations};
use crate::operator::layout::Roles;
use crate::operator::storage;
use crate::operator::versions::{MESSAGE_FORMAT, PROTOCOL_VERSION};

const KAFKA: Rule = Rule::on(&[(&[Kind::Kafka], "")], &MIGRATION_REFUSED);
const ZOOKEEPER: Rule = Rule::on(&[(&[Kind::Kafka], "spec.zookeeper")], &CLUSTER_INVALID).until(0, 45);
const STORAGE: Places = &[(&[Kind::Kafka], "spec.kafka"), (&[Kind::NodePool], "spec")];

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    KAFKA.fails("zookeeper-to-kraft", "spec.zookeeper").long_standing().by(skips_the_migration)
        .says("The cluster runs on ZooKeeper, and this turns it into a KRaft cluster with no migration",
              "Migrate on Strimzi 0.45 first. `kubectl strimzi explain migration-refused` lists the steps."),
    KAFKA.fails("zookeeper-state-left", "status.kafkaMetadataState").since(0, 46).until(0, 51).when(&[(IT, Filled), (IT, IsNot("KRaft"))])
        .says("The cluster has not finished its migration to KRaft", "Go back to Strimzi 0.45, and finish the migration there."),
    KAFKA.warns("migration-step-refused", "metadata.annotations", "KafkaMetadataStateWarning").since(0, 40).until(0, 45).by(illegal_step)
        .says("The value of strimzi.io/kraft is no next step from the present state", "`kubectl strimzi explain migration-refused` lists the steps."),
    KAFKA.fails("migration-version-mismatch", "metadata.annotations").since(0, 40).until(0, 45).by(versions_differ)
        .says("A migration needs the metadata, protocol and message format versions to be the same", "Raise them all to the Kafka version first."),
    KAFKA.fails("kraft-without-pools", "metadata.annotations").code(&CLUSTER_INVALID).since(0, 38).until(0, 45).by(kraft_without_pools)
        .says("KRaft needs node pools", "Add the annotation strimzi.io/node-pools: enabled."),
    KAFKA.fails("zookeeper-incomplete", "spec.zookeeper").code(&CLUSTER_INVALID).since(0, 40).until(0, 45)
        .when(&[(IT, Unset), ("spec", Set)]).by(no_zookeeper)
        .says("A ZooKeeper cluster lacks spec.zookeeper, or its brokers' replicas or storage",
              "Add the section, or make it a KRaft cluster with strimzi.io/kraft: enabled."),
    ZOOKEEPER.warns("zookeeper-removal", "", "ZooKeeperRemoval").since(0, 45).by(still_on_zookeeper)
        .says("Strimzi 0.45 is the last release that runs ZooKeeper", "`kubectl strimzi check --upgrade-to 1.0` prints the route."),
    ZOOKEEPER.warns("zookeeper-size", "replicas", "ZooKeeperReplicas ZooKeeperStorage").long_standing().by(zookeeper_size)
        .says("ZooKeeper has an even number of nodes, or only one on ephemeral storage", "Use three or five nodes, on persistent claims."),
    Rule { places: STORAGE, ..ZOOKEEPER }.warns("zookeeper-kraft-metadata", "storage", "KRaftMetadataStorageConfiguredWithoutKRaft").by(kraft_metadata)
        .says("kraftMetadata has no effect on a ZooKeeper cluster", "Remove it."),
];

fn phase(kafka: &Resource) -> String {
    kafka.annotation(annotations::KRAFT).unwrap_or_default().to_lowercase()
}

/// From the status, or else from the old files, where they leave no doubt.
fn state<'a>(here: &RuleContext<'a, '_>) -> Option<&'a str> {
    let old = here.context.before.get(&here.resource.id)?;
    let pools = here.context.before.members(&old.id, Kind::NodePool);
    let has_controllers = pools
        .iter()
        .any(|pool| Roles::from_json(pool.at("spec.roles")).is_some_and(|roles| roles.controller));
    let has_run = here.context.facts.source == Source::Baseline || old.observed_generation() > 0;
    old.at("status.kafkaMetadataState").as_str().or(match phase(old).as_str() {
        _ if !has_run => None,
        "enabled" => Some("KRaft"),
        "migration" | "rollback" => None,
        _ => (old.at("spec.zookeeper").is_object() && !has_controllers).then_some("ZooKeeper"),
    })
}

fn skips_the_migration(here: &RuleContext, out: &mut Findings) {
    let Some(old) = here.earlier().filter(|_| state(here) == Some("ZooKeeper")) else { return };
    let is_enabled = phase(here.resource) == "enabled" && phase(&old) != "enabled";
    if is_enabled || (here.field().is_null() && old.at("spec.zookeeper").is_object()) {
        // Without the annotation the cluster is still a ZooKeeper cluster, only an incomplete one.
        let code = if is_enabled { here.rule.code } else { &CLUSTER_INVALID };
        let message = format!(
            "{}. The operator refuses that, or starts the brokers without their topics.",
            here.rule.problem
        );
        out.add(Finding { code, message, ..here.found_at_field().severity(Severity::Error) });
    }
}

fn illegal_step(here: &RuleContext, out: &mut Findings) {
    let (phase, Some(state)) = (phase(here.resource), state(here)) else { return };
    let phase = if phase.is_empty() { "disabled" } else { &phase };
    let refused = match state {
        "ZooKeeper" | "KRaftMigration" | "KRaftDualWriting" => "enabled rollback",
        "KRaftPostMigration" => "migration disabled",
        _ => "migration rollback disabled",
    };
    if has_word(refused, phase) {
        out.add(here.found(
            FieldPath::annotation(annotations::KRAFT),
            format!("The cluster cannot go from the state {state} to {phase}"),
        ));
    }
}

fn versions_differ(here: &RuleContext, out: &mut Findings) {
    let starts = phase(here.resource) == "migration" && state(here).is_none_or(|state| state == "ZooKeeper");
    let Some(kafka) = here.versions.release.wanted_series(here.resource).filter(|_| starts) else {
        return;
    };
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

fn kraft_without_pools(here: &RuleContext, out: &mut Findings) {
    if phase(here.resource) == "enabled" && !here.resource.annotation_is(annotations::NODE_POOLS, "enabled") {
        out.add(here.found(FieldPath::annotation(annotations::NODE_POOLS), here.rule.problem));
    }
}

fn no_zookeeper(here: &RuleContext, out: &mut Findings) {
    if phase(here.resource) != "enabled"
        && state(here).is_none_or(|state| state.starts_with("KRaft") && state != "KRaft")
    {
        out.add(here.found(
            here.field_path(),
            "Without strimzi.io/kraft: enabled this is a ZooKeeper cluster, but it has no spec.zookeeper",
        ));
    }
}

/// A guessed range that ends at 0.45 says only that the files have ZooKeeper.
fn still_on_zookeeper(here: &RuleContext, out: &mut Findings) {
    if here.cluster().uses_zookeeper && here.versions.release.range == here.releases {
        out.add(here.found_at_field());
    }
}

fn zookeeper_size(here: &RuleContext, out: &mut Findings) {
    let (path, problem) = match here.field().as_u64().filter(|_| here.cluster().uses_zookeeper) {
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

fn kraft_metadata(here: &RuleContext, out: &mut Findings) {
    for volume in
        storage::volumes(here.field()).iter().filter(|volume| !volume.json["kraftMetadata"].is_null())
    {
        if here.cluster().uses_zookeeper && here.kafka().is_some_and(|kafka| phase(kafka) != "migration") {
            out.add(here.found(here.field_path().join(&volume.path).key("kraftMetadata"), here.rule.problem));
        }
    }
}
