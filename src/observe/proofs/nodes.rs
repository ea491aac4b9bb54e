//! That a Kafka's nodes run as its spec and its pools ask.

use std::time::Duration;

use k8s_openapi::jiff::SignedDuration;

use super::rebalances::{AFTER_REBALANCE, describe_automatic_move};
use crate::base::json::Json;
use crate::model::conditions::Condition;
use crate::model::outcome::Outcome;
use crate::model::rebalance::is_rebalancing;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::workload::Workload;
use crate::model::{Kind, Resource};
use crate::observe::pass::Pass;
use crate::observe::progress::{Progress, Standing, ended};
use crate::operator::auto_rebalance::{AutoRebalance, REMOVE_BROKERS};
use crate::operator::restarts::pod_labels;
use crate::operator::storage::refusal::explain_refusal;
use crate::operator::topology::{Cluster, Group};

/// The operator writes a pool's status just before it rewrites the pool's pods, and an edit that
/// changes no pod leaves no other trace. The longest gap that was measured is 1.1 seconds.
const PODS_FOLLOW_POOL: Duration = Duration::from_secs(8);
const PODS_FOLLOW_POOL_AT_LEAST: Duration = Duration::from_millis(1500);
/// A pool's status that is older than this has had its consequences.
const RECENT: SignedDuration = SignedDuration::from_mins(2);

pub fn held_back_message(detail: &str) -> String {
    format!(
        "brokers still hold partitions ({detail}). The scale-down stays pending, and happens as soon as \
         they are moved"
    )
}

/// The operator has not said that it will not do, or is not yet doing, what a group asks.
pub fn are_not_refused(pass: &Pass, cluster: &Cluster) -> Standing {
    if !pass.evidence.is_seen {
        return Standing::Proven;
    }
    for group in pass.groups().into_iter().filter(|group| pass.owns(group)) {
        // While nodes are held, dropping their overrides is rejected too; the hold is the cause.
        for standing in [may_lose_its_brokers(pass, cluster, group), has_its_storage(pass, group)] {
            if standing != Standing::Proven {
                return standing;
            }
        }
    }
    Standing::Proven
}

fn may_lose_its_brokers(pass: &Pass, cluster: &Cluster, group: &Group) -> Standing {
    let retiring = group.retiring_brokers();
    let is_unfinished = !group.spec.is_pool() || !retiring.is_empty();
    let held = pass
        .reporter
        .conditions()
        .find(|warning| warning.held_back() == Some(group.spec.name) && is_unfinished);
    let brokers = retiring.named("broker");
    if is_rebalancing(pass.reporter) && (held.is_some() || !retiring.is_empty()) {
        return Standing::Open(format!(
            "rebalancing partitions off {brokers}{}",
            describe_automatic_move(pass)
        ));
    }
    if let Some(held) = held {
        return Standing::Failed(end_of_hold(pass, cluster, held));
    }
    if group.spec.is_pool() && !retiring.is_empty() {
        return Standing::Open(format!("waiting for the operator to remove {brokers}"));
    }
    Standing::Proven
}

fn end_of_hold(pass: &Pass, cluster: &Cluster, held: Condition) -> Progress {
    let held_back = ended(Outcome::HeldBack, held_back_message(held.message()));
    let are_listed = pass.facts().why_unlisted(&[Kind::Rebalance]).is_none();
    if cluster.auto_rebalance(REMOVE_BROKERS, are_listed.then_some(&pass.snapshot.resources))
        == AutoRebalance::Runs
    {
        if !pass.memory.was_rebalancing {
            return held_back.after(AFTER_REBALANCE);
        }
        let message = "the auto-rebalance has ended, but the brokers still hold partitions";
        return ended(Outcome::RebalanceFailed, message).after(AFTER_REBALANCE);
    }
    // Whoever has just drained the brokers knows that this word is old.
    let has_drained = pass.goal.write.as_ref().is_some_and(|write| !write.raised_generation);
    if has_drained && !pass.evidence.is_status_new { held_back.at_timeout() } else { held_back }
}

fn has_its_storage(pass: &Pass, group: &Group) -> Standing {
    let rejects = |resource: &Resource| {
        resource.conditions().any(|warning| warning.rejected_storage() == Some(group.spec.name))
    };
    let is_rejected = rejects(group.resource()) || (pass.evidence.is_answered && rejects(pass.reporter));
    if !is_rejected {
        return Standing::Proven;
    }
    let reasons = explain_refusal(&Vec::from_iter(group.diff.forbidden()), group.spec.component);
    Standing::failed(
        Outcome::StorageRejected,
        format!("the operator ignored the storage edit. {reasons}").trim_end(),
    )
}

pub fn is_finished(pass: &Pass, group: &Group) -> bool {
    // The Kafka's status comes last in a pass, so it can speak for workloads that we cannot see.
    let Some(workload) = pass.workload(group) else {
        return pass.evidence.is_answered || group.wanted.is_empty();
    };
    let must_be_rewritten =
        pass.goal.restarts().iter().any(|restart| restart.rewrites.as_ref() == Some(&group.spec.workload));
    let is_still_to_roll =
        must_be_rewritten && !pass.is_rewritten(group) && !pass.restarts().are_seen_through();
    let is_as_wanted =
        !pass.owns(group) || (workload.nodes == group.wanted && group.diff.allowed().next().is_none());
    workload.is_settled && is_as_wanted && !is_still_to_roll && !pass.awaits_restart(workload)
}

pub fn run_as_wanted(pass: &Pass) -> Standing {
    if pass.groups().iter().all(|group| is_finished(pass, group)) {
        return Standing::Proven;
    }
    Standing::Open(pass.describe_pods())
}

/// A pod set counts its pods a moment late, stops counting one that is told to go, and may be unreadable.
pub fn have_no_pod_down(pass: &Pass) -> Standing {
    let mut missing = Vec::new();
    for group in pass.groups() {
        if group.has_vanished(pass.facts()) {
            missing.push(format!("no pod of {} exists", group.spec.workload));
        }
        let is_counted_as_down = pass.workload(group).is_some_and(|set| set.ready_pods < set.nodes.len());
        for (name, pod) in pass.pods() {
            if name.rsplit_once('-').is_none_or(|(set, _)| set != group.spec.workload) {
                continue;
            }
            if pod.is_terminating {
                missing.push(format!("{name} is still shutting down"));
            } else if pod.is_marked_for_deletion {
                missing.push(format!("{name} is still to be deleted with its PVCs"));
            } else if pod.is_down() && !is_counted_as_down {
                missing.push(format!("{name} is not ready"));
            }
        }
    }
    Standing::lacking(missing)
}

/// An edit of a pool leaves its Kafka's status as it is, so that status cannot speak for the pools.
pub fn every_pool_counts(pass: &Pass, cluster: &Cluster) -> Standing {
    if !pass.goal.covers_pools() {
        return Standing::Proven;
    }
    let mut missing = Vec::new();
    let shows_pods = !pass.workloads().is_empty();
    for pool in cluster.pools() {
        let id = &pool.resource().id;
        if pool.resource().at("status").is_blank() {
            missing.push(format!("the operator has not seen {id}"));
        } else if shows_pods && pass.workload(pool).is_none() && !pool.wanted.is_empty() {
            missing.push(format!("{id} has no pods yet"));
        }
    }
    if let Some(reason) = pass.facts().why_incomplete(&cluster.id) {
        return Standing::Unreadable(format!("{reason}, so a change to a pool would not show"));
    }
    for orphan in pass.facts().workloads.values().filter(|workload| is_orphan(workload, cluster)) {
        missing.push(format!("{} still runs, although nothing asks for it", orphan.id));
    }
    Standing::lacking(missing)
}

/// The pods of a pool that was deleted, or of a ZooKeeper that is no longer used.
fn is_orphan(workload: &Workload, cluster: &Cluster) -> bool {
    let is_of_this_cluster = workload.id.namespace == cluster.id.namespace
        && workload.labels[CLUSTER_LABEL] == *cluster.id.name
        && workload.labels["strimzi.io/kind"].as_str().is_none_or(|kind| kind == Kind::Kafka.name());
    is_of_this_cluster
        && !workload.nodes.is_empty()
        && cluster.groups.iter().all(|group| group.spec.workload != workload.id.name)
}

/// A label raises no generation, so only the pods can show that one from elsewhere is pending.
pub fn have_their_labels(pass: &Pass) -> Standing {
    if pass.goal.write.is_some() {
        return Standing::Proven;
    }
    for pool in pass.groups().into_iter().filter(|group| group.spec.is_pool() && !pass.is_rewritten(group)) {
        let Some(workload) = pass.workload(pool) else { continue };
        if pod_labels(pool.resource()).iter().any(|(key, value)| workload.labels[key] != **value) {
            return Standing::Unshown(format!(
                "the labels of {} have not reached its pods",
                pool.resource().id
            ));
        }
    }
    Standing::Proven
}

/// Someone else's edit of a pool cannot be told from one that the operator has finished with,
/// until its pods have had the time to change.
pub fn are_not_about_to_roll(pass: &Pass) -> Standing {
    let is_fresh = |pool: &&Group| {
        let written = pool.resource().written_at("/f:status");
        pool.spec.is_pool() && (written.is_none() || pass.is_recent(written, RECENT))
    };
    if pass.goal.write.is_none() && !pass.memory.has_acted && pass.groups().iter().any(is_fresh) {
        return Standing::Settling { hold: PODS_FOLLOW_POOL, shortest_hold: PODS_FOLLOW_POOL_AT_LEAST };
    }
    Standing::Proven
}
