//! What a wait is for: a write, or whatever a resource's spec now asks.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::base::diff::{Pairing, differences};
use crate::model::authored::authored;
use crate::model::snapshot::Snapshot;
use crate::model::workload::Workload;
use crate::model::{Kind, Resource, annotations};
use crate::operator::claims::Fate;
use crate::operator::effects::Effects;
use crate::operator::restarts::Restart;

/// The operator removes these once it has acted on them.
pub const REQUESTS: [&str; 6] = [
    annotations::REBALANCE,
    annotations::RESTART,
    "strimzi.io/restart-task",
    "strimzi.io/restart-connector",
    "strimzi.io/restart-connector-task",
    "strimzi.io/connector-offsets",
];

#[derive(Debug, Clone)]
pub struct Goal {
    /// The resource right after the write or, with none, at the start of the wait.
    pub resource: Resource,
    pub write: Option<OwnWrite>,
    /// The conditions of the resource that reports the outcome, at that time.
    pub conditions: Value,
    pub workloads: BTreeMap<String, Workload>,
    /// It is enough that the operator acknowledges the pause.
    pub is_to_pause: bool,
    pub renewal: Option<Renewal>,
}

/// Every pod is to start with a later generation of a certificate authority.
#[derive(Debug, Clone)]
pub struct Renewal {
    /// The ending of its Secrets' names.
    pub authority: &'static str,
    pub old_generation: i64,
}

#[derive(Debug, Clone, Default)]
pub struct OwnWrite {
    /// Only this proves that the status which follows is about our write.
    pub raised_generation: bool,
    /// The fields that it changed, with list items by name.
    pub fields: Vec<String>,
    pub restarts: Vec<Restart>,
    pub replaces_cruise_control: bool,
    pub grows_claims: bool,
    /// It ends a pause, and so lets every edit through that has piled up.
    pub resumes: bool,
}

fn changed_fields(old: &Value, new: &Value) -> Vec<String> {
    let old = authored(old);
    let new = authored(new);
    let found = differences(&old, &new, Pairing::Name).into_iter();
    let own = found.filter(|found| {
        !REQUESTS.contains(&found.path.last_key()) && !found.path.keys().any(|key| key == "finalizers")
    });
    own.map(|found| found.path.by_names(if found.new.is_null() { &old } else { &new })).collect()
}

impl Goal {
    pub fn of_state(resource: &Resource, snapshot: &Snapshot) -> Self {
        let reporter = snapshot.resources.get(&resource.reconciled_with()).unwrap_or(resource);
        let mut workloads = BTreeMap::new();
        // Thousands of topics can each be a goal, and none of them has pods.
        if !resource.id.kind.is_numerous() {
            for workload in snapshot.facts.workloads.values() {
                if workload.id.namespace == resource.id.namespace {
                    workloads.insert(workload.id.name.clone(), workload.clone());
                }
            }
        }
        Self {
            resource: resource.clone(),
            write: None,
            conditions: reporter.at("status.conditions").clone(),
            workloads,
            is_to_pause: false,
            renewal: None,
        }
    }

    /// `reporter` is the resource that reports the outcome, as our own writes left it.
    pub fn of_write(
        written: &Resource,
        before: &Snapshot,
        reporter: Option<&Resource>,
        effects: &Effects,
    ) -> Self {
        let previous = before.resources.get(&written.id);
        let reporter_id = written.reconciled_with();
        let rolls = effects.rolls.iter().filter(|roll| roll.resource == reporter_id);
        let write = OwnWrite {
            raised_generation: previous.is_none_or(|previous| previous.generation() < written.generation()),
            fields: previous
                .map(|previous| changed_fields(&previous.body, &written.body))
                .unwrap_or_default(),
            replaces_cruise_control: rolls.clone().any(|roll| roll.replaces_cruise_control),
            restarts: rolls.flat_map(|roll| roll.restarts.iter().cloned()).collect(),
            resumes: previous.is_some_and(Resource::is_paused) && !written.is_paused(),
            grows_claims: effects
                .claims
                .iter()
                .any(|claim| claim.resource == written.id && claim.item.action == Fate::Grown),
        };
        let mut goal = Self::of_state(written, before);
        if let Some(reporter) = reporter {
            goal.conditions.clone_from(reporter.at("status.conditions"));
        }
        Self {
            write: Some(write),
            is_to_pause: written.is_paused() && !previous.is_some_and(Resource::is_paused),
            ..goal
        }
    }

    /// Whether the wait for a Kafka is also for whatever its pools ask.
    pub fn covers_pools(&self) -> bool {
        self.resource.id.kind == Kind::Kafka && self.covers_everything()
    }

    /// With no write of ours to follow, whatever is pending counts.
    pub fn covers_everything(&self) -> bool {
        self.write.as_ref().is_none_or(|write| write.resumes)
    }

    pub fn raises_generation(&self) -> bool {
        match &self.write {
            Some(write) => write.raised_generation,
            None => self.resource.observed_generation() < self.resource.generation(),
        }
    }

    /// Whether this field is part of what is waited for. With no write of ours, every field is.
    pub fn concerns(&self, field: &str) -> bool {
        self.write
            .as_ref()
            .is_none_or(|write| write.resumes || write.fields.iter().any(|ours| ours.contains(field)))
    }

    pub fn restarts(&self) -> &[Restart] {
        self.write.as_ref().map_or(&[], |write| &write.restarts)
    }

    /// The field of ours that someone has changed since. With no write, any field of the spec counts.
    pub fn overwritten_field(&self, live: &Resource) -> Option<String> {
        let holds = |outer: &str, inner: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let is_ours = |theirs: &String| match &self.write {
            _ if [".spec.replicas", ".spec.kafka.replicas", ".spec.zookeeper.replicas"]
                .contains(&theirs.as_str()) =>
            {
                true
            }
            Some(write) => write.fields.iter().any(|ours| holds(theirs, ours) || holds(ours, theirs)),
            None => theirs.starts_with(".spec"),
        };
        changed_fields(&self.resource.body, &live.body)
            .into_iter()
            .find(is_ours)
            .map(|field| field.trim_start_matches('.').to_owned())
    }
}
