//! Builds the edit that changes a count, and steers which node IDs a pool gets.

use serde_json::Value;

use super::Behaviour;
use super::detect::detect;
use super::topology::Cluster;
use crate::base::json::merged;
use crate::base::path::FieldPath;
use crate::base::words::count;
use crate::model::snapshot::Snapshot;
use crate::model::{Component, NodeIds, Resource, annotations};

pub struct Rescale<'a> {
    snapshot: &'a Snapshot,
    live: &'a Resource,
    component: Component,
    pub behaviour: Behaviour,
    pub body: Value,
}

impl<'a> Rescale<'a> {
    pub fn new(snapshot: &'a Snapshot, live: &'a Resource, component: Component, replicas: u32) -> Self {
        let is_same = component.replicas(live) == replicas;
        let body = if is_same {
            live.body.clone()
        } else {
            merged(&live.body, &component.path("replicas").patch(replicas.into()))
        };
        let behaviour = detect(&live.reconciled_with(), &[&snapshot.resources], &snapshot.facts).behaviour();
        Self { snapshot, live, component, behaviour, body }
    }

    pub fn storage(&mut self) -> Option<&mut Value> {
        self.body.pointer_mut(&self.component.path("storage").pointer())
    }

    /// The nodes that the operator takes as current, and those it would end up with.
    fn nodes(&self) -> (NodeIds, NodeIds) {
        let before = &self.snapshot.resources;
        let mut after = self.snapshot.resources.clone();
        after.insert(self.live.with_body(self.body.clone()));
        let cluster =
            Cluster::new(&self.live.reconciled_with(), before, &after, &self.snapshot.facts, self.behaviour);
        cluster
            .group(&self.live.id, self.component)
            .map(|group| (group.running.counted.clone(), group.wanted.clone()))
            .unwrap_or_default()
    }

    pub fn wanted_nodes(&self) -> NodeIds {
        self.nodes().1
    }

    /// Makes exactly these nodes join or leave.
    pub fn move_exactly(&mut self, moving: &NodeIds) -> Result<(), String> {
        if self.component != Component::Pool {
            return Err("only a node pool can choose its IDs".to_owned());
        }
        let (current, wanted) = self.nodes();
        let expected = current.len().abs_diff(wanted.len());
        let grows = wanted.len() > current.len();
        // Repeating a command that has already taken effect is no error.
        if expected == 0 && self.body == self.live.body {
            return Ok(());
        }
        let strangers = if grows { moving.shared_with(&current) } else { moving.without(&current) };
        if moving.len() != expected {
            return Err(format!(
                "going from {} to {} takes {}, not {}",
                count(current.len(), "running node"),
                wanted.len(),
                count(expected, "ID"),
                moving.len()
            ));
        } else if !strangers.is_empty() {
            return Err(format!(
                "the pool {} {}; it has {current}",
                if grows { "already has" } else { "does not have" },
                strangers.named("node")
            ));
        }
        self.steer(
            &current,
            &if grows { current.iter().chain(moving.iter()).collect() } else { current.without(moving) },
        )
    }

    /// Makes the pool end up with exactly these nodes, annotating it only if that is needed.
    pub fn end_with(&mut self, goal: &NodeIds) -> Result<(), String> {
        let (current, wanted) = self.nodes();
        if self.component != Component::Pool || wanted == *goal { Ok(()) } else { self.steer(&current, goal) }
    }

    fn steer(&mut self, current: &NodeIds, goal: &NodeIds) -> Result<(), String> {
        for (name, ids) in [
            (annotations::NEXT_NODE_IDS, goal.without(current)),
            (annotations::REMOVE_NODE_IDS, current.without(goal)),
        ] {
            if !ids.is_empty() {
                let list = format!("[{}]", ids.iter().map(|id| id.to_string()).collect::<Vec<_>>().join(","));
                self.body = merged(&self.body, &FieldPath::annotation(name).patch(list.into()));
            }
        }
        let missed = goal.without(&self.wanted_nodes());
        if missed.is_empty() {
            Ok(())
        } else {
            Err(format!(
                "the pool cannot get {}: another pool has it, or the pool has other nodes now",
                missed.named("node")
            ))
        }
    }
}
