//! How pools relate to their Kafka: joining it, leaving it, and replacing its plain brokers.

use super::layout::POOLS_ROLE_MISSING;
use super::migration::{ZOOKEEPER_INCOMPLETE, is_left_on_zookeeper};
use crate::base::diff::{Pairing, differences};
use crate::base::path::FieldPath;
use crate::base::words;
use crate::checks::context::{Context, Versions};
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::{Findings, codes};
use crate::model::resource::CLUSTER_LABEL;
use crate::model::{Component, Kind, Release, Releases, Resource, annotations};
use crate::operator::behaviour::Pools;
use crate::operator::metadata_mode::KraftRequest;
use crate::operator::topology::Cluster;

pub static RULES: &[&Rule] = &[
    &ORPHAN_POOL,
    &POOL_REMOVED,
    &POOL_MIGRATION,
    &IGNORED_FIELD,
    &CLUSTER_INVALID,
    &ZOOKEEPER_CONTROLLER_POOL,
];

pub static ORPHAN_POOL: Rule = Rule {
    name: "orphan-pool",
    code: &codes::ORPHAN_POOL,
    reaction: Ignores,
    upstream: Some("KafkaAssemblyOperator.kafkaReconciler"),
    problem: "A pool's label names no Kafka that uses pools",
    next: "Label it with the name of its Kafka.",
    check: Check::Resource(orphan_pool),
    ..Rule::DEFAULT
};

fn orphan_pool(context: &Context, pool: &Resource, _: &Versions, out: &mut Findings) {
    if pool.id.kind != Kind::NodePool {
        return;
    }
    let kafka = pool.reconciled_with();
    if context.after.has(&kafka) {
        return;
    }
    let neighbours =
        context.after.in_namespace(Kind::Kafka, &kafka.namespace).map(|kafka| kafka.id.name.as_str());
    let neighbours = words::some_of(neighbours.take(100), 5);
    let message = match context.facts.why_absent(&kafka) {
        _ if kafka.name.is_empty() => {
            format!("The pool has no {CLUSTER_LABEL} label, so the operator ignores it.")
        }
        Some(reason) => return out.skip(ORPHAN_POOL.name, reason),
        None if context.is_live() => {
            format!("No Kafka in this namespace is named {}, so the operator ignores the pool.", kafka.name)
        }
        None if neighbours.is_empty() => {
            return out.skip("how the pools fit their Kafka", format!("{kafka} is not in the files"));
        }
        None => format!(
            "No Kafka in these files is named {}. Unless it is elsewhere, the operator ignores the pool.",
            kafka.name
        ),
    };
    let hint = if neighbours.is_empty() {
        "Create the Kafka, or correct the label.".to_owned()
    } else {
        format!("Label it for one of: {neighbours}.")
    };
    out.add(ORPHAN_POOL.at(pool, Resource::cluster_label_path(), message).hint(hint));
}

pub static POOL_REMOVED: Rule = Rule {
    name: "pool-removed",
    code: &codes::POOL_REMOVED,
    reaction: Accepts,
    problem: "A pool with running nodes is removed",
    next: "Scale it to 0 first.",
    check: Check::Cluster(removed_pools),
    ..Rule::DEFAULT
};

fn removed_pools(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let is_deleted = cluster.kafka.is_none() && context.before.get(&cluster.id).is_some();
    for pool in cluster.dropped.iter().filter(|group| group.spec.is_pool() && !is_deleted) {
        let message = format!(
            "The pool leaves the cluster, and with it {}, at once. That bypasses the operator's check for \
             partitions.",
            pool.running.nodes.named("node")
        );
        out.add(
            POOL_REMOVED
                .at(pool.resource(), FieldPath::default(), message)
                .hint("Scale the pool to 0 first, wait until its nodes are gone, then remove it."),
        );
    }
}

fn pools_not_switched_on(context: &Context, cluster: &Cluster, kafka: &Resource, out: &mut Findings) {
    if cluster.uses_pools {
        return;
    }
    for pool in context.after.members(&cluster.id, Kind::NodePool) {
        let message = format!(
            "{} lacks the annotation {}: enabled, so the operator ignores the pool.",
            kafka.id,
            annotations::NODE_POOLS
        );
        out.add(
            ORPHAN_POOL
                .at(pool, Resource::cluster_label_path(), message)
                .hint("Add it once a pool named kafka matches the running brokers."),
        );
    }
}

pub static POOL_MIGRATION: Rule = Rule {
    name: "pool-migration",
    code: &codes::POOL_MIGRATION,
    reaction: Accepts,
    problem: "The move to node pools would replace the running brokers",
    next: "Name the pool kafka, and give it the same replicas and storage.",
    check: Check::Cluster(check_migration),
    ..Rule::DEFAULT
};

fn check_migration(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let Some(kafka) = cluster.kafka else { return };
    pools_not_switched_on(context, cluster, kafka, out);
    if cluster.used_pools || !cluster.uses_pools {
        return;
    }
    if let Some(plain) = cluster.dropped.iter().find(|group| group.spec.component == Component::Kafka) {
        let message = format!(
            "No pool is named kafka, so the operator removes {} and starts new ones with no data.",
            plain.running.nodes.named("broker")
        );
        let finding = POOL_MIGRATION.at(kafka, FieldPath::annotation(annotations::NODE_POOLS), message);
        out.add(finding.hint("Name the pool kafka, and give it the same replicas and storage."));
    }
    for heir in cluster.pools().filter(|pool| pool.spec.name == "kafka" && !pool.running.nodes.is_empty()) {
        let running = &heir.running.nodes;
        let message = if !heir.spec.roles.broker {
            format!("The pool takes over {} but has no broker role.", running.named("broker"))
        } else if !heir.leaving().is_empty() {
            format!(
                "The brokers are {running}, but the pool gets IDs {}. The operator drops {}, with no check \
                 for partitions.",
                heir.wanted,
                heir.leaving()
            )
        } else {
            continue;
        };
        let hint = format!(
            "Give it the broker role and {} replicas, and add other pools only afterwards.",
            running.len()
        );
        out.add(POOL_MIGRATION.at(heir.resource(), FieldPath::dotted("spec.replicas"), message).hint(hint));
    }
}

pub static IGNORED_FIELD: Rule = Rule {
    name: "ignored-field",
    code: &codes::IGNORED_FIELD,
    reaction: Ignores,
    upstream: Some("NodePoolUtils.createKafkaPools"),
    problem: "The edit changes replicas or storage that pools or KRaft have replaced",
    next: "Edit the pool instead.",
    check: Check::Cluster(check_ignored_fields),
    ..Rule::DEFAULT
};

fn check_ignored_fields(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let Some(kafka) = cluster.kafka else { return };
    let Some(old) = context.before.get(&kafka.id) else { return };
    let pooled = cluster.uses_pools && cluster.used_pools;
    for (field, is_ignored, why) in [
        ("spec.kafka.replicas", pooled, "uses node pools"),
        ("spec.kafka.storage", pooled, "uses node pools"),
        ("spec.zookeeper.replicas", !cluster.uses_zookeeper, "uses KRaft"),
        ("spec.zookeeper.storage", !cluster.uses_zookeeper, "uses KRaft"),
    ] {
        let was = old.at(field);
        let is = kafka.at(field);
        let only_removes = || differences(was, is, Pairing::Name).iter().all(|found| found.new.is_null());
        if is_ignored && !only_removes() {
            let finding = IGNORED_FIELD.at(
                kafka,
                FieldPath::dotted(field),
                format!("This cluster {why}, so the operator ignores the change."),
            );
            out.add(finding.hint("Edit the KafkaNodePool instead."));
        }
    }
}

pub static CLUSTER_INVALID: Rule = Rule {
    name: "cluster-invalid",
    code: &codes::CLUSTER_INVALID,
    reaction: Fails,
    upstream: Some("KafkaAssemblyOperator.reconcile"),
    releases: Releases::between(Release(0, 46), Release(0, 47)),
    problem: "The Kafka lacks the annotation for KRaft or for node pools",
    next: "Add it, if the cluster uses both.",
    check: Check::Cluster(check_combination),
    ..Rule::DEFAULT
};

pub static ZOOKEEPER_CONTROLLER_POOL: Rule = Rule {
    name: "zookeeper-controller-pool",
    code: &codes::CLUSTER_INVALID,
    reaction: Fails,
    upstream: Some("NodePoolUtils.validateZooKeeperBasedProcessRoles"),
    releases: Releases::between(Release(0, 36), Release(0, 45)),
    problem: "A ZooKeeper cluster has a controller pool outside a migration",
    next: "Start the migration in the same edit.",
    check: Check::PartOf(&CLUSTER_INVALID),
    ..Rule::DEFAULT
};

fn check_combination(_: &Context, cluster: &Cluster, out: &mut Findings) {
    let Some(kafka) = cluster.kafka else { return };
    // Annotating a ZooKeeper cluster as a KRaft one would start its brokers without their topics.
    if cluster.behaviour.pools == Pools::RequiredAndAnnotated && !is_left_on_zookeeper(cluster, kafka) {
        for name in [annotations::KRAFT, annotations::NODE_POOLS]
            .into_iter()
            .filter(|name| !kafka.annotation_is(name, "enabled"))
        {
            let message =
                format!("Without {name}: enabled, every reconciliation fails before it writes a status.");
            out.add(
                CLUSTER_INVALID
                    .at(kafka, FieldPath::annotation(name), message)
                    .hint("Add the annotation, if the cluster does use KRaft and node pools."),
            );
        }
    }
    for group in cluster.groups.iter().filter(|group| group.spec.component == Component::Kafka) {
        for path in ["replicas", "storage"]
            .map(|field| group.spec.component.path(field))
            .into_iter()
            .filter(|path| path.find(&kafka.body).is_null())
        {
            let message =
                format!("Without node pools the operator needs {path}, so every reconciliation fails.");
            out.add(
                ZOOKEEPER_INCOMPLETE
                    .at(kafka, path, message)
                    .hint(format!("Set it, or use pools with {}: enabled.", annotations::NODE_POOLS)),
            );
        }
    }

    let migrates = KraftRequest::of(kafka).is_migration_or_rollback();
    for pool in cluster.pools() {
        let roles = FieldPath::dotted("spec.roles");
        if cluster.uses_zookeeper && !migrates && pool.spec.roles.controller && pool.running.nodes.is_empty()
        {
            let finding = ZOOKEEPER_CONTROLLER_POOL.at(
                pool.resource(),
                roles,
                "A ZooKeeper cluster takes only broker pools, so the operator fails until the migration \
                 starts.",
            );
            out.add(
                finding.hint(format!("Set {}: migration on the Kafka in the same edit.", annotations::KRAFT)),
            );
        } else if pool.running.roles.controller
            && !pool.spec.roles.controller
            && !pool.running.nodes.is_empty()
            && !cluster.uses_zookeeper
            && cluster.wanted_with(|roles| roles.controller).is_empty()
        {
            let finding = POOLS_ROLE_MISSING.at(
                pool.resource(),
                roles,
                "No controller would be left, so every reconciliation fails.",
            );
            out.add(finding.hint("Keep the controller role."));
        } else if pool.running.roles.broker
            && !pool.spec.roles.broker
            && !pool.running.nodes.is_empty()
            && cluster.wanted_brokers().is_empty()
        {
            out.add(
                POOLS_ROLE_MISSING
                    .at(pool.resource(), roles, "No broker would be left, so every reconciliation fails.")
                    .hint("Add a broker pool first."),
            );
        }
    }
}
