//! That the rebalances of a Kafka, the operator's own above all, are over.

use std::time::Duration;

use crate::base::json::Json;
use crate::model::outcome::Outcome;
use crate::model::rebalance::{RebalanceState, describe_move, describe_rebalance_failure, is_rebalancing};
use crate::model::{Kind, Resource};
use crate::observe::pass::Pass;
use crate::observe::progress::{Standing, ended};
use crate::operator::auto_rebalance::{ADD_BROKERS, AutoRebalance, REMOVE_BROKERS};
use crate::operator::topology::{Cluster, Group};

/// A finished auto-rebalance and a failed one look alike until the next reconciliation.
pub const AFTER_REBALANCE: Duration = Duration::from_secs(10);

fn automatic_ones<'a>(pass: &Pass<'a>) -> Vec<&'a Resource> {
    let kafka = &pass.reporter.id;
    let ids = [REMOVE_BROKERS, ADD_BROKERS]
        .map(|mode| kafka.sibling(Kind::Rebalance, &format!("{}-auto-rebalancing-{mode}", kafka.name)));
    ids.iter().filter_map(|id| pass.snapshot.resources.get(id)).collect()
}

fn is_moving(rebalance: &&Resource) -> bool {
    rebalance.rebalance_state() == RebalanceState::Rebalancing
}

pub fn describe_automatic_move(pass: &Pass) -> String {
    match automatic_ones(pass).into_iter().find(is_moving) {
        Some(rebalance) => format!(" ({})", describe_move(rebalance, pass.facts())),
        None => String::new(),
    }
}

/// The KafkaRebalance with the cause lives for one pass only.
pub fn automatic_one_has_not_failed(pass: &Pass) -> Standing {
    match automatic_ones(pass).into_iter().find_map(Resource::failure) {
        Some(failure) if !failure.is_passing() && pass.evidence.is_seen => Standing::failed(
            Outcome::RebalanceFailed,
            format!("the auto-rebalance failed: {}", describe_rebalance_failure(failure)),
        ),
        _ => Standing::Proven,
    }
}

pub fn are_over(pass: &Pass, cluster: &Cluster) -> Standing {
    if is_rebalancing(pass.reporter) {
        return Standing::Open(format!("rebalancing{}", describe_automatic_move(pass)));
    }
    if pass.goal.write.is_none() && pass.resource.id == pass.reporter.id {
        let all = pass.snapshot.resources.members(&pass.reporter.id, Kind::Rebalance);
        if let Some(rebalance) = all.into_iter().find(is_moving) {
            return Standing::Open(format!("{} is {}", rebalance.id, describe_move(rebalance, pass.facts())));
        }
        if !cluster.kafka_field("spec.cruiseControl").is_null()
            && let Some(reason) = pass.facts().why_unlisted(&[Kind::Rebalance])
        {
            return Standing::Unreadable(format!("{reason}, so a rebalance would not show"));
        }
    }
    new_brokers_are_filled(pass, cluster)
}

fn new_brokers_are_filled(pass: &Pass, cluster: &Cluster) -> Standing {
    let has_grown = |group: &&Group| match pass.goal.workloads.get(&group.spec.workload) {
        _ if !group.spec.roles.broker => false,
        Some(earlier) => !group.wanted.without(&earlier.nodes).is_empty(),
        None => !pass.goal.workloads.is_empty(),
    };
    let unlisted = pass.facts().why_unlisted(&[Kind::Rebalance]);
    let all = unlisted.is_none().then_some(&pass.snapshot.resources);
    let is_due = cluster.auto_rebalance(ADD_BROKERS, all) == AutoRebalance::Runs
        && pass.groups().iter().any(has_grown);
    let modes = pass.reporter.at("status.autoRebalance.modes").items();
    let is_left_over = modes.iter().any(|left| left["mode"] == ADD_BROKERS);

    if !pass.memory.was_rebalancing {
        // It starts only once the pods are ready.
        if is_due && (is_left_over || !pass.evidence.is_answered) {
            return Standing::Unshown(
                "the new brokers run, but the auto-rebalance has not started".to_owned(),
            );
        }
        return Standing::Proven;
    }
    if is_left_over {
        let message = "the auto-rebalance has ended without filling the new brokers";
        return Standing::Failed(ended(Outcome::RebalanceFailed, message).after(AFTER_REBALANCE));
    }
    match unlisted {
        Some(reason) if is_due => Standing::Unreadable(format!(
            "the auto-rebalance has ended, but {reason}, so its result is unknown"
        )),
        _ => Standing::Proven,
    }
}
