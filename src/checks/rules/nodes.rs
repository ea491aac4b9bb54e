//! Which nodes a cluster has: the quorum, the minimums and the IDs.

use crate::base::path::FieldPath;
use crate::base::words;
use crate::checks::context::Context;
use crate::checks::finding::WhenOld;
use crate::checks::rule::Reaction::*;
use crate::checks::rule::{Check, Rule};
use crate::checks::{Findings, Severity, codes};
use crate::model::{NodeIds, annotations};
use crate::operator::metadata_mode::KraftRequest;
use crate::operator::topology::{Cluster, Group};

pub static RULES: &[&Rule] = &[&QUORUM_CHANGE, &SCALE_TO_ZERO, &NODE_ID_CONFLICT, &NODE_ID_DUPLICATE];

fn controllers(has_role: bool, nodes: &NodeIds) -> NodeIds {
    if has_role { nodes.clone() } else { NodeIds::default() }
}

pub static QUORUM_CHANGE: Rule = Rule {
    name: "quorum-change",
    code: &codes::QUORUM_CHANGE,
    reaction: Accepts,
    problem: "The set of KRaft controllers changes",
    next: "Scale a pool that has only the broker role.",
    check: Check::Cluster(check_quorum),
    ..Rule::DEFAULT
};

fn check_quorum(_: &Context, cluster: &Cluster, out: &mut Findings) {
    let running = cluster.running_with(|roles| roles.controller);
    let wanted = cluster.wanted_with(|roles| roles.controller);
    let is_migrating = cluster.kafka.map(KraftRequest::of) == Some(KraftRequest::Migration);
    let is_rolled_back = cluster.uses_zookeeper && wanted.is_empty() && !is_migrating;
    let is_deleted = cluster.kafka.is_none() && cluster.groups.is_empty();
    if running.is_empty() || is_rolled_back || is_deleted {
        return;
    }
    for group in cluster.all_groups() {
        let was = controllers(group.running.roles.controller, &group.running.nodes);
        let will_be = controllers(group.spec.roles.controller, &group.wanted);
        if was == will_be {
            continue;
        }
        let field =
            if group.running.roles.controller == group.spec.roles.controller { "replicas" } else { "roles" };
        let afterwards = if wanted.is_empty() { "none".to_owned() } else { wanted.to_string() };
        let message = format!(
            "The KRaft controllers change from {running} to {afterwards}. The quorum is static: the \
             operator goes ahead, and the cluster can lose its metadata."
        );
        let moved = [will_be.without(&was), was.without(&will_be)];
        let finding = QUORUM_CHANGE.at(group.resource(), group.spec.component.path(field), message);
        out.add(
            finding
                .hint("Keep the controllers as they are, and scale a pool that has only the broker role.")
                .subjects(moved.iter().flat_map(NodeIds::iter)),
        );
    }
}

pub static SCALE_TO_ZERO: Rule = Rule {
    name: "scale-to-zero",
    code: &codes::SCALE_TO_ZERO,
    reaction: Fails,
    upstream: Some("NodePoolUtils.validateKRaftProcessRoles"),
    problem: "The last brokers or controllers are scaled to zero",
    next: "Pause the Kafka to stop it.",
    check: Check::Cluster(check_zero),
    ..Rule::DEFAULT
};

fn check_zero(context: &Context, cluster: &Cluster, out: &mut Findings) {
    let existed = |group: &&Group| context.before.get(&group.resource().id).is_some();
    for group in
        cluster.groups.iter().filter(|group| group.spec.replicas == 0 && group.spec.is_pool()).filter(existed)
    {
        let roles = group.spec.roles;
        let is_last = (roles.broker && cluster.wanted_brokers().is_empty())
            || (roles.controller
                && !cluster.uses_zookeeper
                && cluster.wanted_with(|roles| roles.controller).is_empty());
        let (severity, message) = if is_last && cluster.kafka.is_some() {
            (
                Severity::Error,
                format!(
                    "Scaling to zero is no way to stop a cluster: with no {} left, every reconciliation \
                     fails and the pods keep running.",
                    roles.names().join(" or ")
                ),
            )
        } else {
            (Severity::Warning, "This empties the pool. Its nodes leave the cluster for good.".to_owned())
        };
        let finding = SCALE_TO_ZERO.at(group.resource(), group.spec.component.path("replicas"), message);
        let hint = if severity == Severity::Error || !roles.broker {
            "To stop the cluster, pause the Kafka's reconciliation and delete its StrimziPodSets."
        } else {
            "Go ahead if you are retiring this pool. `kubectl strimzi explain scale-to-zero` says how to \
             stop a cluster."
        };
        let finding = finding.hint(hint).severity(severity);
        out.add(if severity == Severity::Error && context.is_live() {
            finding
        } else {
            finding.when_old(WhenOld::Drop)
        });
    }
}

pub static NODE_ID_CONFLICT: Rule = Rule {
    name: "node-id-conflict",
    code: &codes::NODE_ID_CONFLICT,
    reaction: Ignores,
    upstream: Some("NodeIdAssignor.provideNextId"),
    problem: "A pool asks for a node ID that another pool gets",
    next: "Give each pool a range of its own.",
    check: Check::Cluster(competing_ids),
    ..Rule::DEFAULT
};

pub static NODE_ID_DUPLICATE: Rule = Rule {
    name: "node-id-duplicate",
    code: &codes::NODE_ID_CONFLICT,
    reaction: Fails,
    upstream: Some("NodeIdAssignor.NodeIdAssignor"),
    problem: "Two pools list the same node ID",
    next: "Restore each pool's status from its pods.",
    check: Check::PartOf(&NODE_ID_CONFLICT),
    ..Rule::DEFAULT
};

fn competing_ids(_: &Context, cluster: &Cluster, out: &mut Findings) {
    for pool in cluster.pools() {
        check_ids(cluster, pool, out);
    }
}

fn check_ids(cluster: &Cluster, pool: &Group, out: &mut Findings) {
    let others = || cluster.pools().filter(|other| other.spec.name != pool.spec.name);
    for other in others().filter(|other| other.spec.name < pool.spec.name) {
        let shared = pool.running.counted.shared_with(&other.running.counted);
        if !shared.is_empty() {
            let message = format!(
                "Pool {} also lists {} in its status, so every reconciliation fails.",
                other.spec.name,
                shared.named("node")
            );
            let finding = NODE_ID_DUPLICATE
                .at(pool.resource(), FieldPath::dotted("status.nodeIds"), message)
                .severity(Severity::Error);
            out.add(
                finding
                    .hint("Restore each pool's status.nodeIds from the pods that it runs.")
                    .subjects(shared.iter())
                    .symptoms(&cluster.id, ["duplicate node ID"]),
            );
        }
    }

    let new = pool.wanted.without(&pool.running.counted);
    let request = pool.spec.request(NodeIds::default());
    let asked: NodeIds =
        request.next.iter().filter(|id| !pool.running.counted.contains(*id)).take(new.len()).collect();
    // A wide range is honoured as long as it has enough free IDs.
    let is_honoured = new.iter().all(|id| request.next.rank(id).is_some());
    let denied = if is_honoured { NodeIds::default() } else { asked.without(&new) };
    let path = FieldPath::annotation(annotations::NEXT_NODE_IDS);
    let hint = format!("Give each pool its own range in {}.", annotations::NEXT_NODE_IDS);
    if !denied.is_empty() {
        let holds = |other: &&Group| {
            denied.iter().any(|id| other.wanted.contains(id) || other.running.counted.contains(id))
        };
        let holders = words::list(others().filter(holds).map(|other| other.spec.name));
        let message = format!(
            "The pool asks for {}, but {} went to pool {holders}. It gets {new} instead.",
            asked.named("ID"),
            denied
        );
        out.add(NODE_ID_CONFLICT.at(pool.resource(), path, message).hint(hint).subjects(denied.iter()));
    } else if asked.is_empty() && !new.is_empty() && !cluster.running_brokers().is_empty() {
        let grows_freely = |other: &&Group| {
            other.spec.name < pool.spec.name
                && !other.joining().is_empty()
                && other.spec.request(NodeIds::default()).next.iter().next().is_none()
        };
        if let Some(rival) = others().find(grows_freely) {
            let message = format!(
                "Pool {} grows at the same time. This pool gets {} only if the operator sees that edit no \
                 later than this one.",
                rival.spec.name,
                new.named("ID")
            );
            out.add(NODE_ID_CONFLICT.at(pool.resource(), path, message).hint(hint).severity(Severity::Note));
        }
    }
}
