//! One snapshot as a wait sees it: the goal, the nodes and pods that it is about, and what came before.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::evidence::Evidence;
use super::goal::Goal;
use super::memory::Memory;
use crate::model::pod::Pod;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::workload::Workload;
use crate::model::{Component, Kind, Resource};
use crate::operator::restarts::workers_workload;
use crate::operator::topology::{Cluster, Group};

#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub goal: &'a Goal,
    pub memory: &'a Memory,
    pub snapshot: &'a Snapshot,
    pub resource: &'a Resource,
    /// The resource whose status says how the reconciliation ended.
    pub reporter: &'a Resource,
    /// None unless the reporter is a Kafka.
    pub cluster: Option<&'a Cluster<'a>>,
    pub evidence: Evidence,
}

impl<'a> Pass<'a> {
    pub fn facts(&self) -> &'a Facts {
        &self.snapshot.facts
    }

    /// False for an unknown time.
    pub fn is_recent(&self, time: Option<Timestamp>, span: SignedDuration) -> bool {
        time.is_some_and(|time| self.facts().now.duration_since(time) < span)
    }

    /// The groups of nodes that the goal is about, or restarts.
    pub fn groups(&self) -> Vec<&'a Group<'a>> {
        let mut groups = Vec::new();
        for group in self.cluster.iter().flat_map(|cluster| &cluster.groups) {
            let prefix = format!("{}-", group.spec.workload);
            let is_restarted = self.goal.restarts().iter().any(|restart| restart.pod.starts_with(&prefix));
            if self.resource.id == self.reporter.id || self.owns(group) || is_restarted {
                groups.push(group);
            }
        }
        groups
    }

    /// A pool's own pending change is no part of our edit to its Kafka.
    pub fn owns(&self, group: &Group) -> bool {
        group.resource().id == self.resource.id || self.goal.covers_pools()
    }

    pub fn workload(&self, group: &Group) -> Option<&'a Workload> {
        self.facts().workload(&self.reporter.id, &group.spec.workload)
    }

    pub fn has_workers(&self) -> bool {
        matches!(self.resource.id.kind, Kind::Connect | Kind::MirrorMaker2)
    }

    /// Those of the groups, or the workers', as far as they could be read.
    pub fn workloads(&self) -> Vec<&'a Workload> {
        let id = &self.resource.id;
        if self.has_workers() {
            return Vec::from_iter(self.facts().workload(id, &workers_workload(id)));
        }
        self.groups().iter().filter_map(|group| self.workload(group)).collect()
    }

    pub fn wanted_pods(&self) -> usize {
        match Component::stateless(self.resource.id.kind) {
            Some(component) => component.replicas(self.resource) as usize,
            None => self.groups().iter().map(|group| group.wanted.len()).sum(),
        }
    }

    /// Why the pods cannot be read, if they cannot.
    pub fn why_no_pods(&self) -> Option<String> {
        self.facts().pods(&self.reporter.id.namespace).err()
    }

    /// The reporter's pods by name, without those that have ended for good.
    pub fn pods(&self) -> Vec<(&'a str, &'a Pod)> {
        let mut own = Vec::new();
        for (name, pod) in self.facts().pods(&self.reporter.id.namespace).into_iter().flatten() {
            if pod.owner == self.reporter.id && !pod.has_ended {
                own.push((name.as_str(), pod));
            }
        }
        own
    }

    /// The pods of `workloads`.
    pub fn members(&self) -> Vec<(&'a str, &'a Pod)> {
        let workloads = self.workloads();
        let mut pods = self.pods();
        pods.retain(|(name, _)| workloads.iter().any(|workload| workload.runs(name)));
        pods
    }

    /// The pods of one of the Deployments beside a Kafka, such as `entity-operator`.
    pub fn pods_of_component(&self, component: &str) -> Vec<(&'a str, &'a Pod)> {
        let prefix = self.prefix_of(component);
        let mut pods = self.pods();
        pods.retain(|(name, _)| name.starts_with(&prefix));
        pods
    }

    pub fn has_seen_component(&self, component: &str) -> bool {
        let prefix = self.prefix_of(component);
        self.memory.pods.iter().flatten().any(|(name, _)| name.starts_with(&prefix))
    }

    fn prefix_of(&self, component: &str) -> String {
        format!("{}-{component}-", self.reporter.id.name)
    }

    pub fn is_rewritten(&self, group: &Group) -> bool {
        let gist = |workload: &Workload| (workload.generation, workload.storage.clone());
        self.workload(group).map(gist) != self.goal.workloads.get(&group.spec.workload).map(gist)
    }

    pub fn is_any_rewritten(&self) -> bool {
        self.groups().iter().any(|group| self.is_rewritten(group))
    }

    /// A pod set has pods that are missing, unready or outdated.
    pub fn is_moving(&self) -> bool {
        self.workloads().iter().any(|workload| workload.has_status && !workload.is_settled)
    }

    /// How many pods have been made anew under their old name during the wait.
    pub fn replaced_pods(&self) -> usize {
        self.pods().iter().filter(|(name, pod)| self.memory.is_replaced(name, pod)).count()
    }

    /// How many of the certain restarts have happened, of those that can be followed pod by pod.
    pub fn restarts(&self) -> Restarts {
        let mut restarts = Restarts { done: 0, predicted: 0 };
        let (Some(before), Ok(now)) = (&self.memory.pods, self.facts().pods(&self.reporter.id.namespace))
        else {
            return restarts;
        };
        for restart in self.goal.restarts().iter().filter(|restart| restart.certain) {
            let name = &restart.pod;
            if !before.contains_key(name) || self.memory.have_had_their_turn.contains(name) {
                continue;
            }
            restarts.predicted += 1;
            if now.get(name).is_some_and(|pod| self.memory.is_replaced(name, pod)) {
                restarts.done += 1;
            }
        }
        restarts
    }

    /// The pods that carry a request for a restart themselves. The operator never drops such a request.
    pub fn marked_pods(&self) -> Vec<&'a str> {
        self.members()
            .into_iter()
            .filter(|(_, pod)| pod.is_marked_for_restart)
            .map(|(name, _)| name)
            .collect()
    }

    /// A request for a restart stays on the workload until the operator has seen to it.
    pub fn awaits_restart(&self, workload: &Workload) -> bool {
        let has_marked_pod = self.marked_pods().iter().any(|name| workload.runs(name));
        has_marked_pod || (workload.is_marked_for_restart && !self.restarts().are_seen_through())
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Restarts {
    pub done: usize,
    pub predicted: usize,
}

impl Restarts {
    pub fn are_pending(self) -> bool {
        self.done < self.predicted
    }

    /// Some were followed, and all of those have happened.
    pub fn are_seen_through(self) -> bool {
        self.predicted > 0 && !self.are_pending()
    }
}
