//! Whether the operator has finished with a write, as a pure function of a snapshot.
//!
//! No single field says so. `observedGeneration` advances on failures too, a pool has no Ready
//! condition, and editing a pool leaves its Kafka's Ready in place.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::base::json::Json;
use crate::base::words;
use crate::model::outcome::Outcome;
use crate::model::size::Size;
use crate::model::snapshot::{Snapshot, Workload};
use crate::model::{Component, Kind, Resource, record};
use crate::operator::auto_rebalance::{AutoRebalance, REMOVE_BROKERS};
use crate::operator::claims;
use crate::operator::detect::detect;
use crate::operator::topology::{Cluster, Group};

/// How long everything must look finished when nothing proves that a reconciliation has run.
const QUIET_PERIOD: Duration = Duration::from_secs(20);
/// A finished auto-rebalance and a failed one look alike until the next reconciliation.
const AFTER_REBALANCE: Duration = Duration::from_secs(10);

/// What was true right after a write.
#[derive(Debug, Clone)]
pub struct Expectation {
    pub written: Resource,
    /// Only this proves that the status which follows is about our write.
    pub raised_generation: bool,
    /// The conditions of the resource that reports the outcome. None when nothing was written.
    pub earlier_conditions: Option<Value>,
    pub earlier_workloads: BTreeMap<String, Workload>,
    pub grows_claims: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Progress {
    pub message: String,
    pub outcome: Option<Outcome>,
    /// How long the outcome must hold before it counts.
    pub after: Duration,
}

fn waiting(message: impl Into<String>) -> Progress {
    Progress { message: message.into(), outcome: None, after: Duration::ZERO }
}

fn ended(outcome: Outcome, message: impl Into<String>) -> Progress {
    Progress { outcome: Some(outcome), ..waiting(message) }
}

impl Expectation {
    /// A status written before the operator has seen a pool's edit ends some earlier reconciliation.
    pub fn discount_earlier_pass(&mut self, snapshot: &Snapshot) {
        let is_unseen = snapshot
            .resources
            .get(&self.written.id)
            .is_some_and(|live| live.observed_generation() < self.written.generation());
        let holder = snapshot.resources.get(&self.written.reconciled_with()).filter(|_| is_unseen);
        if let Some((holder, earlier)) = holder.zip(self.earlier_conditions.as_mut()) {
            earlier.clone_from(holder.at("status.conditions"));
        }
    }

    pub fn progress(&self, snapshot: &Snapshot, has_rebalanced: bool) -> Progress {
        let Some(resource) =
            snapshot.resources.get(&self.written.id).filter(|live| live.uid() == self.written.uid())
        else {
            return ended(Outcome::Superseded, "the resource was deleted");
        };
        let Some(holder) = snapshot.resources.get(&resource.reconciled_with()) else {
            return waiting(format!("accepted; waiting for {} to exist", resource.reconciled_with()));
        };
        let components = [Component::Kafka, Component::ZooKeeper, Component::Pool];
        if components
            .iter()
            .any(|component| component.replicas(resource) != component.replicas(&self.written))
        {
            return ended(Outcome::Superseded, "someone else has changed the count since");
        }
        // The condition of a pause that this very write ends stays until the next reconciliation.
        let is_news = self.earlier_conditions.as_ref() != Some(holder.at("status.conditions"));
        if holder.is_paused() || (is_news && holder.reports_pause()) {
            return ended(
                Outcome::Paused,
                format!(
                    "{} is paused; the change waits until strimzi.io/pause-reconciliation is removed",
                    holder.id
                ),
            );
        }
        let pass = Pass { expectation: self, snapshot, resource, holder };
        if let Some(failure) = holder.failure().filter(|_| pass.has_reported()) {
            return match failure.refuses_scale_down() {
                true => ended(Outcome::HeldBack, held_back_message(&failure.summary())),
                false => ended(Outcome::NotReady, failure.summary()),
            };
        }
        if holder.id.kind == Kind::Kafka {
            pass.of_cluster(has_rebalanced)
        } else {
            pass.of_single_resource()
        }
    }
}

pub fn is_rebalancing(kafka: &Resource) -> bool {
    kafka.at("status.autoRebalance.state").text().starts_with("RebalanceOn")
}

fn held_back_message(detail: &str) -> String {
    format!(
        "brokers still hold partitions ({detail}). The scale-down stays pending, and happens as soon as they are moved"
    )
}

struct Pass<'a> {
    expectation: &'a Expectation,
    snapshot: &'a Snapshot,
    resource: &'a Resource,
    /// The resource whose status says how the reconciliation ended.
    holder: &'a Resource,
}

impl Pass<'_> {
    fn is_observed(&self) -> bool {
        self.resource.observed_generation() >= self.expectation.written.generation()
    }

    fn has_our_condition(&self) -> bool {
        self.holder.conditions().any(|condition| condition.is(record::condition::TYPE))
    }

    /// Whether the holder's status was written after our write.
    fn has_reported(&self) -> bool {
        let Some(earlier) = &self.expectation.earlier_conditions else {
            return self.is_observed();
        };
        if self.resource.id == self.holder.id && self.expectation.raised_generation {
            return self.is_observed();
        }
        !self.has_our_condition() && self.holder.at("status.conditions") != earlier
    }

    /// The operator does not rewrite a status that is unchanged, so proof may never come.
    fn done(&self, workloads_changed: bool, so_far: &str) -> Progress {
        match (self.has_reported(), self.has_our_condition()) {
            (false, true) => waiting(format!("{so_far}; waiting for the reconciliation to end")),
            (false, false) if !workloads_changed => {
                Progress { after: QUIET_PERIOD, ..ended(Outcome::Done, "nothing is left to do") }
            }
            _ => ended(Outcome::Done, format!("{so_far}, and {} is Ready", self.holder.id)),
        }
    }

    fn of_single_resource(&self) -> Progress {
        let is_at_rest = |state| self.holder.conditions().any(|condition| condition.is(state));
        let suffix = if self.holder.id.kind == Kind::Connect { "connect" } else { "mirrormaker2" };
        let workload =
            self.snapshot.facts.workload(&self.holder.id, &format!("{}-{suffix}", self.holder.id.name));
        let is_template = self.holder.annotation_is("strimzi.io/rebalance-template", "true");
        match (Component::stateless(self.holder.id.kind), workload) {
            _ if self.is_observed() && is_at_rest("ProposalReady") => ended(
                Outcome::Done,
                "the proposal is ready, and nothing has moved. To approve it, annotate it with strimzi.io/rebalance=approve",
            ),
            _ if is_template => ended(Outcome::Done, "a template is not reconciled"),
            _ if self.is_observed()
                && ["Ready", "ProposalReady", "Stopped", "Unmanaged"].into_iter().any(is_at_rest) =>
            {
                self.done(false, "the change was seen")
            }
            (Some(component), Some(workload)) => {
                waiting(format!("pods ready {} of {}", workload.ready_pods, component.replicas(self.holder)))
            }
            _ => waiting("accepted; waiting for the operator"),
        }
    }

    fn of_cluster(&self, has_rebalanced: bool) -> Progress {
        let Snapshot { resources, facts } = self.snapshot;
        let behaviour = detect(&self.holder.id, &[resources], facts).behaviour();
        let cluster = Cluster::new(&self.holder.id, resources, resources, facts, behaviour);
        let groups: Vec<&Group> = cluster
            .groups
            .iter()
            .filter(|group| self.resource.id == self.holder.id || group.resource().id == self.resource.id)
            .collect();
        if groups.is_empty() && self.resource.id.kind == Kind::NodePool {
            return waiting(format!("accepted, but {} does not use node pools", self.holder.id));
        }
        if let Some(refusal) = groups
            .iter()
            .filter(|group| group.resource().id == self.resource.id)
            .find_map(|group| self.refusal(&cluster, group, has_rebalanced))
        {
            return refusal;
        }

        let workload = |group: &Group| facts.workload(&self.holder.id, &group.spec.workload);
        let is_rewritten = |group: &&Group| {
            let earlier = self.expectation.earlier_workloads.get(&group.spec.workload);
            workload(group).map(|now| (now.generation, &now.storage))
                != earlier.map(|then| (then.generation, &then.storage))
        };
        if !self.is_observed() && !groups.iter().any(is_rewritten) {
            return waiting("accepted; waiting for the operator");
        }
        let is_finished = |group: &&Group| match workload(group) {
            // A pool's own pending change is no part of an edit to its Kafka.
            Some(found) if group.resource().id != self.resource.id => found.is_settled,
            Some(found) => {
                found.is_settled && found.nodes == group.wanted && group.diff.allowed().next().is_none()
            }
            // The Kafka's status comes last in a pass, so it can speak for workloads that we cannot see.
            None => (self.has_reported() && self.is_observed()) || group.wanted.is_empty(),
        };
        let ready: Option<usize> =
            groups.iter().filter_map(|group| Some(workload(group)?.ready_pods)).reduce(|a, b| a + b);
        let wanted: usize = groups.iter().map(|group| group.wanted.len()).sum();
        let so_far =
            ready.map_or("the change was seen".to_owned(), |ready| format!("pods ready {ready} of {wanted}"));
        if !groups.iter().all(is_finished) {
            return waiting(so_far);
        }
        if let Some(resizing) = self.resizing(&groups) {
            return resizing;
        }
        if is_rebalancing(self.holder) {
            return waiting("rebalancing");
        }
        if !self.is_observed() || !self.holder.is_ready() {
            return waiting(format!("{so_far}; waiting for the reconciliation to end"));
        }
        // An auto-rebalance starts only after the pods are ready.
        let may_rebalance = !self.holder.at("spec.cruiseControl.autoRebalance").is_blank();
        self.done(groups.iter().any(is_rewritten) && !may_rebalance, &so_far)
    }

    /// The operator's word that it will not do, or is not yet doing, what the group asks.
    fn refusal(&self, cluster: &Cluster, group: &Group, has_rebalanced: bool) -> Option<Progress> {
        if !self.is_observed() {
            return None;
        }
        let name = Some(group.spec.name);
        let is_unfinished = !group.spec.is_pool() || !group.retiring_brokers().is_empty();
        let held = self.holder.conditions().find(|condition| condition.held_back() == name && is_unfinished);
        // While nodes are held, dropping their overrides is rejected too; the hold is the cause.
        if let Some(held) = held {
            if is_rebalancing(self.holder) {
                return Some(waiting(format!(
                    "rebalancing partitions off {}",
                    group.retiring_brokers().named("broker")
                )));
            }
            let is_sure = cluster.auto_rebalance(REMOVE_BROKERS, None) != AutoRebalance::Runs
                || (self.has_reported() && !has_rebalanced);
            let after = if is_sure { Duration::ZERO } else { AFTER_REBALANCE };
            return Some(Progress { after, ..ended(Outcome::HeldBack, held_back_message(held.message())) });
        }
        if group.spec.is_pool() && !group.retiring_brokers().is_empty() {
            let step = if is_rebalancing(self.holder) {
                "rebalancing partitions off"
            } else {
                "waiting for the operator to remove"
            };
            return Some(waiting(format!("{step} {}", group.retiring_brokers().named("broker"))));
        }
        let reporters = [Some(group.resource()), self.has_reported().then_some(self.holder)];
        let is_rejected = reporters
            .into_iter()
            .flatten()
            .flat_map(Resource::conditions)
            .any(|condition| condition.rejected_storage() == name);
        let changes = words::list(group.diff.forbidden());
        let cause = if changes.is_empty() { changes } else { format!(", because of: {changes}") };
        is_rejected.then(|| {
            ended(Outcome::StorageRejected, format!("the operator discarded the storage edit{cause}"))
        })
    }

    fn resizing(&self, groups: &[&Group]) -> Option<Progress> {
        let real = self
            .snapshot
            .facts
            .claims(&self.holder.id.namespace)
            .ok()
            .filter(|_| self.expectation.grows_claims)?;
        let wanted = groups.iter().flat_map(|group| claims::wanted(group));
        let grown: Vec<bool> = wanted
            .filter_map(|(name, _, volume)| Some(Size::parse(real.get(&name)?.actual()) >= volume.size()))
            .collect();
        let resized = grown.iter().filter(|is_grown| **is_grown).count();
        let skipped = self
            .holder
            .conditions()
            .find(|condition| condition.reason() == "PvcResizingWarning" && self.has_reported());
        (resized < grown.len()).then(|| match skipped {
            Some(warning) => ended(Outcome::ResizeSkipped, warning.message()),
            None => waiting(format!("claims resized {resized} of {}", grown.len())),
        })
    }
}
