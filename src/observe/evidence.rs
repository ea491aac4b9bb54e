//! What the statuses prove about a goal.

use serde_json::Value;

use super::goal::Goal;
use crate::model::snapshot::Snapshot;
use crate::model::{Kind, Resource, record};

/// What the statuses of one snapshot say about a goal.
#[derive(Debug, Clone, Copy)]
pub struct Evidence {
    /// `observedGeneration` has reached the spec. A pool's does so before its pods change.
    pub is_seen: bool,
    /// Our own condition is still there. A reconciliation that ends replaces every condition.
    pub is_pass_open: bool,
    /// The conditions differ from those at the start.
    pub is_status_new: bool,
    /// The conditions come from a reconciliation that saw what is waited for.
    pub is_answered: bool,
    /// That reconciliation ended during the wait, so it speaks for pods that we may not read.
    pub is_fresh: bool,
}

impl Evidence {
    /// `stale_conditions` keeps the last conditions from before the operator had seen the spec.
    pub fn gather(
        goal: &Goal,
        resource: &Resource,
        reporter: &Resource,
        snapshot: &Snapshot,
        stale_conditions: &mut Option<Value>,
    ) -> Self {
        let mut is_seen = resource.observed_generation() >= goal.resource.generation();
        if goal.covers_pools() {
            // A pool with no status at all may be one that the Kafka does not use.
            let is_behind = |pool: &&Resource| (1..pool.generation()).contains(&pool.observed_generation());
            is_seen &= !snapshot.resources.members(&resource.id, Kind::NodePool).iter().any(is_behind);
        }
        let conditions = reporter.at("status.conditions");
        if !is_seen {
            *stale_conditions = Some(conditions.clone());
        }
        let is_pass_open = reporter.has_condition(record::condition::TYPE);
        let is_status_new = !is_pass_open && *conditions != goal.conditions;

        let was_at_rest = goal.write.is_none() && stale_conditions.is_none() && !is_pass_open;
        let names_our_generation = resource.id == reporter.id && goal.raises_generation();
        let came_afterwards = is_status_new && stale_conditions.as_ref() != Some(conditions);
        let is_answered = is_seen && (was_at_rest || names_our_generation || came_afterwards);
        let is_fresh = is_answered && (is_status_new || names_our_generation);
        Self { is_seen, is_pass_open, is_status_new, is_answered, is_fresh }
    }
}
