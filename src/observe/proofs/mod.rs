//! Whether the operator has finished: the proofs that each kind of goal needs.
//!
//! No single field says so. `observedGeneration` advances on failures too, a pool has no Ready
//! condition, and editing a pool leaves its Kafka's status as it is. Each proof is a pure function
//! of one snapshot and of the memory, and only `remember` writes to that.

mod authorities;
mod components;
mod connectors;
mod disks;
mod nodes;
mod rebalances;
mod reconciliation;
mod remember;
mod restarts;

use super::evidence::Evidence;
use super::goal::Goal;
use super::memory::Memory;
use super::pass::Pass;
use super::progress::{Progress, Standing, conclude, ended, waiting};
use crate::model::outcome::Outcome;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, annotations};
use crate::operator::detect::detect;
use crate::operator::topology::Cluster;

fn of_cluster(pass: &Pass, cluster: &Cluster) -> Vec<Vec<Standing>> {
    vec![
        vec![
            reconciliation::has_not_failed(pass),
            rebalances::automatic_one_has_not_failed(pass),
            nodes::are_not_refused(pass, cluster),
            restarts::none_was_dropped(pass),
            reconciliation::kafka_has_not_refused(pass, cluster),
        ],
        vec![reconciliation::has_begun(pass)],
        vec![
            nodes::run_as_wanted(pass),
            nodes::every_pool_counts(pass, cluster),
            nodes::have_no_pod_down(pass),
            authorities::are_in_use(pass),
            reconciliation::migration_is_through(pass, cluster),
            restarts::can_be_seen(pass),
        ],
        vec![disks::have_their_size(pass)],
        vec![rebalances::are_over(pass, cluster)],
        vec![
            components::are_up(pass),
            components::deployments_have_their_pods(pass),
            reconciliation::has_ended(pass),
        ],
        vec![
            reconciliation::is_by_the_running_operator(pass),
            nodes::have_their_labels(pass),
            components::cruise_control_is_current(pass, cluster),
            restarts::have_happened(pass),
            reconciliation::is_shown(pass),
            nodes::are_not_about_to_roll(pass),
        ],
    ]
}

/// For what reports on itself alone: a topic, a connector, a Connect cluster and so on.
fn of_single_resource(pass: &Pass) -> Vec<Vec<Standing>> {
    vec![
        vec![connectors::request_is_taken_up(pass)],
        vec![reconciliation::has_not_failed(pass)],
        vec![
            components::workers_are_up(pass),
            components::deployments_have_their_pods(pass),
            connectors::has_a_worker(pass),
        ],
        vec![reconciliation::is_ready(pass)],
        vec![
            reconciliation::replicas_have_changed(pass),
            restarts::none_was_dropped(pass),
            restarts::can_be_seen(pass),
            connectors::tasks_stay_up(pass),
        ],
        vec![restarts::have_happened(pass), reconciliation::is_shown(pass)],
    ]
}

pub fn progress(goal: &Goal, memory: &mut Memory, snapshot: &Snapshot) -> Progress {
    let Snapshot { resources, facts } = snapshot;
    let Some(resource) = resources.get(&goal.resource.id).filter(|live| live.uid() == goal.resource.uid())
    else {
        return ended(Outcome::Superseded, "the resource was deleted");
    };
    if let Some(field) = goal.overwritten_field(resource) {
        return ended(Outcome::Superseded, format!("someone else has changed {field} since"));
    }
    let Some(reporter) = resources.get(&resource.reconciled_with()) else {
        return match facts.why_absent(&resource.reconciled_with()) {
            Some(reason) => ended(Outcome::Unproven, reason),
            None => waiting(format!("waiting for {} to exist", resource.reconciled_with())),
        };
    };
    if goal.is_to_pause {
        return if reporter.reports_pause() {
            ended(Outcome::Done, "the operator has paused, and applies no change until it is resumed")
        } else {
            waiting("waiting for the operator to acknowledge the pause")
        };
    }
    if reporter.is_paused() {
        return ended(
            Outcome::Paused,
            format!("{} is paused; the change waits until {} is removed", reporter.id, annotations::PAUSE),
        );
    }

    let id = &reporter.id;
    let cluster = (id.kind == Kind::Kafka)
        .then(|| Cluster::new(id, resources, resources, facts, detect(id, &[resources], facts).behaviour()));
    let evidence = Evidence::gather(goal, resource, reporter, snapshot, &mut memory.stale_conditions);
    let earlier = std::mem::take(memory);
    let pass =
        Pass { goal, memory: &earlier, snapshot, resource, reporter, cluster: cluster.as_ref(), evidence };
    *memory = remember::remember(&pass);
    let pass = Pass { memory, ..pass };

    let stages = match &cluster {
        Some(_) if resource.id.kind == Kind::NodePool && pass.groups().is_empty() => {
            return waiting(format!("{id} does not use node pools"));
        }
        Some(cluster) => of_cluster(&pass, cluster),
        None if id.kind == Kind::Rebalance => return pass.of_rebalance(),
        None => of_single_resource(&pass),
    };
    let remark = authorities::remark(&pass).map(|text| format!(". {text}")).unwrap_or_default();
    conclude(stages, format!("{}, and {id} is Ready{remark}", pass.describe_pods()))
}
