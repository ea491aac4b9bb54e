//! How pools relate to their Kafka: joining it, leaving it, and replacing its plain brokers.

use crate::base::diff::{Pairing, differences};
use crate::base::path::FieldPath;
use crate::base::words;
use crate::checks::context::Context;
use crate::checks::{AllowPolicy, Code, Findings, Severity};
use crate::model::resource::CLUSTER_LABEL;
use crate::model::{Component, Kind, Resource, annotations};
use crate::operator::behaviour::Pools;
use crate::operator::topology::Cluster;

pub static POOL_REMOVED: Code = Code {
    name: "pool-removed",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A pool with running nodes is removed, with no partition check",
    explanation: "Deleting a pool, or relabelling it, removes its nodes at once. The check that protects a scale-down \
        does not run.\n\n\
        Scale the pool to 0 first, wait until its nodes are gone, then remove it.\n\n\
        plan takes a live pool for removed when the files hold its Kafka and another of its pools, as a pruning GitOps \
        tool would. Pass --no-prune when the files are only a part. apply never deletes, and only warns.",
};

pub static POOL_MIGRATION: Code = Code {
    name: "pool-migration",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "The move to node pools would replace the running brokers",
    explanation: "Pods and PVCs are named after their pool and ID. Plain brokers survive the move only in a pool \
        named kafka that has the broker role, gets the same IDs and has the same storage.\n\n\
        Create that pool alone, with the same replica count, and add other pools afterwards.",
};

pub static ORPHAN_POOL: Code = Code {
    name: "orphan-pool",
    severity: Severity::Warning,
    allow_policy: AllowPolicy::Futile,
    summary: "No Kafka uses this pool",
    explanation: "A pool belongs to the Kafka in its namespace that its strimzi.io/cluster label names. If there is \
        none, or before Strimzi 0.48 that Kafka lacks strimzi.io/node-pools: enabled, the operator ignores the pool and \
        reports nothing.",
};

pub static IGNORED_FIELD: Code = Code {
    name: "ignored-field",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Discarded,
    summary: "The edit changes a field that this cluster does not use",
    explanation: "With node pools the operator ignores spec.kafka.replicas and spec.kafka.storage, and under KRaft it \
        ignores spec.zookeeper. Edit the pool instead. Removing such a field is fine.",
};

pub static CLUSTER_INVALID: Code = Code {
    name: "cluster-invalid",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "The operator cannot reconcile this combination of Kafka and pools",
    explanation: "A ZooKeeper cluster needs its zookeeper section, and takes controller pools only during a migration. \
        A Kafka without pools needs replicas and storage. A cluster cannot lose its last \
        broker. Strimzi 0.46 and 0.47 fail, without writing any status, on a Kafka that lacks strimzi.io/kraft: enabled \
        or strimzi.io/node-pools: enabled.",
};

pub static RESOURCE_REMOVED: Code = Code {
    name: "resource-removed",
    severity: Severity::Error,
    allow_policy: AllowPolicy::Allowable,
    summary: "A Kafka or a topic is in the old files but not in the new",
    explanation: "A tool that prunes deletes what is no longer in the files. Deleting a Kafka removes the cluster, which \
        is an error here. Deleting a KafkaTopic deletes the topic's data, which is a warning; renaming one does the same.",
};

pub fn check_label(context: &Context, pool: &Resource, out: &mut Findings) {
    let Some(kafka) =
        pool.kafka_id().filter(|kafka| pool.id.kind == Kind::NodePool && context.after.get(kafka).is_none())
    else {
        return;
    };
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
            return out.skip("checks across a Kafka and its pools", format!("{kafka} is not in the files"));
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

pub fn check_removal(removed: &Resource) -> Findings {
    let (severity, loss) = match removed.id.kind {
        Kind::Kafka => (Severity::Error, "the whole cluster"),
        Kind::Topic if removed.is_managed() => (Severity::Warning, "the topic and its data"),
        _ => return Findings::default(),
    };
    let finding = RESOURCE_REMOVED.at(
        removed,
        FieldPath::default(),
        format!("It is not in the new files. Deleting it deletes {loss}."),
    );
    Findings {
        list: vec![finding.severity(severity).hint("Put it back, unless that is meant.")],
        ..Findings::default()
    }
}

pub fn check(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let is_deleted = cluster.kafka.is_none() && context.before.get(&cluster.id).is_some();
    for pool in cluster.dropped.iter().filter(|group| group.spec.is_pool() && !is_deleted) {
        let message = format!(
            "The pool leaves the cluster, and with it {}, at once. That bypasses the operator's check for partitions.",
            pool.running.nodes.named("node")
        );
        out.add(
            POOL_REMOVED
                .at(pool.resource(), FieldPath::default(), message)
                .hint("Scale the pool to 0 first, wait until its nodes are gone, then remove it."),
        );
    }
    let Some(kafka) = cluster.kafka else { return };
    check_migration(cluster, kafka, out);
    check_ignored_fields(context, cluster, kafka, out);
    check_combination(cluster, kafka, out);
    for pool in context.after.members(&cluster.id, Kind::NodePool).into_iter().filter(|_| !cluster.uses_pools)
    {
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

fn check_migration(cluster: &Cluster, kafka: &Resource, out: &mut Findings) {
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
                "The brokers are {running}, but the pool gets IDs {}. The operator drops {}, with no check for partitions.",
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

fn check_ignored_fields(context: &Context, cluster: &Cluster, kafka: &Resource, out: &mut Findings) {
    let Some(old) = context.before.get(&kafka.id) else { return };
    let pooled = cluster.uses_pools && cluster.used_pools;
    for (field, is_ignored, why) in [
        ("spec.kafka.replicas", pooled, "uses node pools"),
        ("spec.kafka.storage", pooled, "uses node pools"),
        ("spec.zookeeper.replicas", !cluster.uses_zookeeper, "uses KRaft"),
        ("spec.zookeeper.storage", !cluster.uses_zookeeper, "uses KRaft"),
    ] {
        let (was, is) = (old.at(field), kafka.at(field));
        let only_removes = || differences(was, is, Pairing::ByName).iter().all(|found| found.new.is_null());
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

fn check_combination(cluster: &Cluster, kafka: &Resource, out: &mut Findings) {
    if cluster.behaviour.pools == Pools::RequiredAndAnnotated {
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
                CLUSTER_INVALID
                    .at(kafka, path, message)
                    .rule("zookeeper-incomplete")
                    .hint(format!("Set it, or use pools with {}: enabled.", annotations::NODE_POOLS)),
            );
        }
    }

    let migrates =
        ["migration", "rollback"].iter().any(|phase| kafka.annotation_is(annotations::KRAFT, phase));
    for pool in cluster.pools() {
        let roles = FieldPath::dotted("spec.roles");
        if cluster.uses_zookeeper && !migrates && pool.spec.roles.controller && pool.running.nodes.is_empty()
        {
            let finding = CLUSTER_INVALID.at(pool.resource(), roles, "A ZooKeeper cluster takes only broker pools, so the operator fails until the migration starts.");
            out.add(
                finding
                    .rule("zookeeper-controller-pool")
                    .hint(format!("Set {}: migration on the Kafka in the same edit.", annotations::KRAFT)),
            );
        } else if pool.running.roles.controller
            && !pool.spec.roles.controller
            && !pool.running.nodes.is_empty()
            && !cluster.uses_zookeeper
            && cluster.wanted_with(|roles| roles.controller).is_empty()
        {
            let finding = CLUSTER_INVALID.at(
                pool.resource(),
                roles,
                "No controller would be left, so every reconciliation fails.",
            );
            out.add(finding.rule("pools-role-missing").hint("Keep the controller role."));
        } else if pool.running.roles.broker
            && !pool.spec.roles.broker
            && !pool.running.nodes.is_empty()
            && cluster.wanted_brokers().is_empty()
        {
            out.add(
                CLUSTER_INVALID
                    .at(pool.resource(), roles, "No broker would be left, so every reconciliation fails.")
                    .rule("pools-role-missing")
                    .hint("Add a broker pool first."),
            );
        }
    }
}
