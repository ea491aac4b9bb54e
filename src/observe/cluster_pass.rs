//! The wait for a Kafka or one of its pools.

use std::time::Duration;

use k8s_openapi::jiff::SignedDuration;

use super::pass::{Pass, Progress, ended, held_back_message, unproven, waiting};
use super::proof::{Unmet, progress_on};
use crate::base::json::Json;
use crate::base::words;
use crate::model::conditions::Condition;
use crate::model::outcome::Outcome;
use crate::model::quantity::Quantity;
use crate::model::rebalance::{RebalanceState, describe_move, describe_rebalance_failure, is_rebalancing};
use crate::model::snapshot::Snapshot;
use crate::model::workload::Workload;
use crate::model::{Kind, Resource};
use crate::operator::auto_rebalance::{ADD_BROKERS, AutoRebalance, REMOVE_BROKERS};
use crate::operator::claims;
use crate::operator::detect::detect;
use crate::operator::restarts::pod_labels;
use crate::operator::topology::{Cluster, Group};

/// A finished auto-rebalance and a failed one look alike until the next reconciliation.
const AFTER_REBALANCE: Duration = Duration::from_secs(10);

/// The operator writes a pool's status just before it rewrites the pool's pods, and an edit that
/// changes no pod leaves no other trace. The longest gap that was measured is 1.1 seconds.
const PODS_FOLLOW_POOL: Duration = Duration::from_secs(8);
const PODS_FOLLOW_POOL_AT_LEAST: Duration = Duration::from_millis(1500);
/// A pool's status that is older than this has had its consequences.
const RECENT: SignedDuration = SignedDuration::from_mins(2);

impl<'a> Pass<'a> {
    pub fn of_cluster(&mut self) -> Progress {
        let Snapshot { resources, facts } = self.snapshot;
        let kafka = self.reporter;
        let cluster = Cluster::new(
            &kafka.id,
            resources,
            resources,
            facts,
            detect(&kafka.id, &[resources], facts).behaviour(),
        );
        let restarts_there = |group: &Group| {
            self.goal
                .restarts()
                .iter()
                .any(|restart| restart.pod.starts_with(&format!("{}-", group.spec.workload)))
        };
        let is_concerned =
            |group: &&Group| self.resource.id == kafka.id || self.owns(group) || restarts_there(group);
        let groups: Vec<&Group> = cluster.groups.iter().filter(is_concerned).collect();
        if groups.is_empty() && self.resource.id.kind == Kind::NodePool {
            return waiting(format!("{} does not use node pools", kafka.id));
        }
        let workloads: Vec<_> = groups.iter().filter_map(|group| self.workload(group)).collect();
        let so_far = self.describe_pods(&workloads, groups.iter().map(|group| group.wanted.len()).sum());
        let is_busy = !groups.iter().all(|group| self.is_finished(group));
        let has_moved = groups.iter().any(|group| self.is_rewritten(group));
        let is_visibly_busy =
            groups.iter().any(|group| self.workload(group).is_some() && !self.is_finished(group));
        self.seen.was_busy |= has_moved || is_visibly_busy;
        self.seen.has_acted = self.evidence.is_seen
            && (self.seen.has_acted || workloads.iter().any(|workload| workload.outdated_pods > 0));
        self.seen.was_rebalancing |= is_rebalancing(kafka);
        self.seen.was_growing |=
            groups.iter().any(|group| group.diff.allowed().any(|change| change.field == "size"));

        let is_moving = workloads.iter().any(|workload| workload.has_status && !workload.is_settled);
        if let Some(failure) =
            self.failure(is_moving.then_some(&so_far)).or_else(|| self.failed_auto_rebalance())
        {
            return failure;
        }
        if let Some(refusal) =
            groups.iter().filter(|group| self.owns(group)).find_map(|group| self.refusal(&cluster, group))
        {
            return refusal;
        }
        if let Some(refusal) = self.dropped_restart().or_else(|| self.refused_by_kafka(&cluster)) {
            return refusal;
        }
        if !self.evidence.is_seen && !has_moved && !is_moving {
            return waiting("waiting for the operator");
        }
        let mut unmet = self.unmet(&cluster, &groups);
        if is_busy {
            unmet.insert(0, Unmet::Open(so_far.clone()));
        } else if let Some(unfinished) =
            self.resizing(&groups).or_else(|| self.rebalancing(&cluster, &groups))
        {
            self.seen.was_busy |= unfinished.outcome.is_none();
            return unfinished;
        } else if !self.evidence.is_seen || !kafka.is_ready() || self.evidence.is_pass_open {
            unmet.push(Unmet::Open(format!("{so_far}; waiting for the reconciliation to end")));
        }
        if let Some(progress) = progress_on(&unmet) {
            return progress;
        }
        if let Some(group) = groups.iter().find(|group| self.lacks_labels(group)) {
            return unproven(format!("the labels of {} have not reached its pods", group.resource().id));
        }
        if self.awaits_cruise_control(&groups) {
            return unproven(format!("{so_far}; waiting for a new pod of Cruise Control"));
        }
        let end = self.conclude(&so_far);
        if end.outcome == Some(Outcome::Done) && self.may_be_about_to_roll(&groups) {
            return Progress { shortest_hold: PODS_FOLLOW_POOL_AT_LEAST, ..end.after(PODS_FOLLOW_POOL) };
        }
        end
    }

    /// The Kafka stays Ready through these refusals, and only a warning tells of them.
    fn refused_by_kafka(&self, cluster: &Cluster) -> Option<Progress> {
        let is_about_the_goal = |warning: &Condition| match warning.reason() {
            "MetadataUpdateFailed" => {
                self.goal.concerns("metadataVersion") || self.goal.concerns("kafka.version")
            }
            "KafkaMetadataStateWarning" => {
                self.pending_migration_step(cluster).is_some()
                    && warning.message().contains("strimzi.io/kraft")
            }
            _ => false,
        };
        let refusal = self.reporter.conditions().find(is_about_the_goal)?;
        self.evidence.is_answered.then(|| ended(Outcome::NotReady, refusal.summary()))
    }

    /// Someone else's edit of a pool cannot be told from one that the operator has finished with,
    /// until its pods have had the time to change.
    fn may_be_about_to_roll(&self, groups: &[&Group]) -> bool {
        let is_fresh = |pool: &&Group| {
            let written = pool.resource().written_at("/f:status");
            pool.spec.is_pool()
                && written.is_none_or(|time| self.snapshot.facts.now.duration_since(time) < RECENT)
        };
        self.goal.write.is_none() && !self.seen.has_acted && groups.iter().any(is_fresh)
    }

    /// A pool's own pending change is no part of our edit to its Kafka.
    fn owns(&self, group: &Group) -> bool {
        group.resource().id == self.resource.id || self.goal.covers_pools()
    }

    pub fn workload(&self, group: &Group) -> Option<&'a Workload> {
        self.snapshot.facts.workload(&self.reporter.id, &group.spec.workload)
    }

    fn is_rewritten(&self, group: &Group) -> bool {
        let gist = |workload: &Workload| (workload.generation, workload.storage.clone());
        self.workload(group).map(gist) != self.goal.workloads.get(&group.spec.workload).map(gist)
    }

    /// A label raises no generation, so only the pods can show that one from elsewhere is pending.
    fn lacks_labels(&self, group: &Group) -> bool {
        let lacks = |workload: &Workload| {
            pod_labels(group.resource()).iter().any(|(key, value)| workload.labels[key] != **value)
        };
        self.goal.write.is_none()
            && group.spec.is_pool()
            && !self.is_rewritten(group)
            && self.workload(group).is_some_and(lacks)
    }

    fn is_finished(&self, group: &Group) -> bool {
        // The Kafka's status comes last in a pass, so it can speak for workloads that we cannot see.
        let Some(workload) = self.workload(group) else {
            return self.evidence.is_answered || group.wanted.is_empty();
        };
        let (restarted, predicted) = self.restarts();
        let must_be_rewritten = self
            .goal
            .restarts()
            .iter()
            .any(|restart| restart.rewrites.as_ref() == Some(&group.spec.workload));
        let is_still_to_roll =
            must_be_rewritten && !self.is_rewritten(group) && (predicted == 0 || restarted < predicted);
        let is_as_wanted =
            !self.owns(group) || (workload.nodes == group.wanted && group.diff.allowed().next().is_none());
        workload.is_settled && is_as_wanted && !is_still_to_roll && !self.awaits_restart(workload)
    }

    fn auto_rebalances(&self) -> impl Iterator<Item = &Resource> {
        let names = [REMOVE_BROKERS, ADD_BROKERS]
            .map(|mode| format!("{}-auto-rebalancing-{mode}", self.reporter.id.name));
        names
            .into_iter()
            .filter_map(|name| self.snapshot.resources.get(&self.reporter.id.sibling(Kind::Rebalance, &name)))
    }

    /// The KafkaRebalance with the cause lives for one pass only.
    fn failed_auto_rebalance(&self) -> Option<Progress> {
        let failure = self
            .auto_rebalances()
            .find_map(Resource::failure)
            .filter(|failure| !failure.is_passing() && self.evidence.is_seen)?;
        Some(ended(
            Outcome::RebalanceFailed,
            format!("the auto-rebalance failed: {}", describe_rebalance_failure(failure)),
        ))
    }

    fn describe_auto_rebalance(&self) -> String {
        let moving = self
            .auto_rebalances()
            .find(|rebalance| rebalance.rebalance_state() == RebalanceState::Rebalancing);
        moving
            .map(|rebalance| format!(" ({})", describe_move(rebalance, &self.snapshot.facts)))
            .unwrap_or_default()
    }

    /// The operator's word that it will not do, or is not yet doing, what the group asks.
    fn refusal(&self, cluster: &Cluster, group: &Group) -> Option<Progress> {
        if !self.evidence.is_seen {
            return None;
        }
        let name = Some(group.spec.name);
        let retiring = group.retiring_brokers();
        let is_unfinished = !group.spec.is_pool() || !retiring.is_empty();
        // While nodes are held, dropping their overrides is rejected too; the hold is the cause.
        let held =
            self.reporter.conditions().find(|condition| condition.held_back() == name && is_unfinished);
        if is_rebalancing(self.reporter) && (held.is_some() || !retiring.is_empty()) {
            return Some(waiting(format!(
                "rebalancing partitions off {}{}",
                retiring.named("broker"),
                self.describe_auto_rebalance()
            )));
        }
        if let Some(held) = held {
            let all = if self.snapshot.facts.why_unlisted(&[Kind::Rebalance]).is_none() {
                Some(&self.snapshot.resources)
            } else {
                None
            };
            let held_back = ended(Outcome::HeldBack, held_back_message(held.message()));
            return Some(match cluster.auto_rebalance(REMOVE_BROKERS, all) {
                AutoRebalance::Runs if self.seen.was_rebalancing => ended(
                    Outcome::RebalanceFailed,
                    "the auto-rebalance has ended, but the brokers still hold partitions",
                )
                .after(AFTER_REBALANCE),
                AutoRebalance::Runs => held_back.after(AFTER_REBALANCE),
                // Whoever has just drained the brokers knows that this word is old.
                _ if self.goal.write.as_ref().is_some_and(|write| !write.raised_generation)
                    && !self.evidence.is_status_new =>
                {
                    held_back.at_timeout()
                }
                _ => held_back,
            });
        }
        if group.spec.is_pool() && !retiring.is_empty() {
            return Some(waiting(format!("waiting for the operator to remove {}", retiring.named("broker"))));
        }
        let reporters = [Some(group.resource()), self.evidence.is_answered.then_some(self.reporter)];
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
        let real = match self.snapshot.facts.claims(&self.reporter.id.namespace) {
            Ok(real) => real,
            Err(reason) => {
                let grows =
                    self.seen.was_growing || self.goal.write.as_ref().is_some_and(|write| write.grows_claims);
                let message = format!(
                    "the operator has taken the new size, but {reason}, so the disks' sizes are unknown"
                );
                return grows.then(|| ended(Outcome::Unproven, message).after(AFTER_REBALANCE));
            }
        };
        let wanted = groups.iter().flat_map(|group| claims::wanted(group));
        let existing: Vec<_> = wanted
            .filter_map(|(name, _, volume)| {
                Some((real.get_key_value(&name)?, Quantity::parse(volume.size_text())))
            })
            .collect();
        let short: Vec<_> =
            existing.iter().filter(|((_, claim), size)| Quantity::parse(claim.actual()) < *size).collect();
        let was_never_asked =
            short.iter().any(|((_, claim), size)| Quantity::parse(&claim.requested) < *size);
        let is_current = self.evidence.is_answered || (self.evidence.is_seen && !self.evidence.is_pass_open);
        let skipped = self
            .reporter
            .conditions()
            .find(|condition| condition.reason() == "PvcResizingWarning" && was_never_asked && is_current);
        let says = short
            .iter()
            .find_map(|((name, claim), _)| Some(format!("; {name}: {}", claim.resize.as_ref()?.message)));
        (!short.is_empty()).then(|| match skipped {
            Some(warning) => ended(Outcome::ResizeSkipped, warning.message()),
            None => waiting(format!(
                "PVCs resized {} of {}{}",
                existing.len() - short.len(),
                existing.len(),
                says.unwrap_or_default()
            )),
        })
    }

    fn rebalancing(&self, cluster: &Cluster, groups: &[&Group]) -> Option<Progress> {
        let Snapshot { resources, facts } = self.snapshot;
        if is_rebalancing(self.reporter) {
            return Some(waiting(format!("rebalancing{}", self.describe_auto_rebalance())));
        }
        let is_for_whole_cluster = self.goal.write.is_none() && self.resource.id == self.reporter.id;
        let mut manual = resources.members(&self.reporter.id, Kind::Rebalance).into_iter();
        if let Some(rebalance) = manual.find(|rebalance| {
            is_for_whole_cluster && rebalance.rebalance_state() == RebalanceState::Rebalancing
        }) {
            return Some(waiting(format!("{} is {}", rebalance.id, describe_move(rebalance, facts))));
        }
        let has_grown = |group: &&Group| {
            let earlier = self.goal.workloads.get(&group.spec.workload);
            group.spec.roles.broker
                && earlier.map_or(!self.goal.workloads.is_empty(), |earlier| {
                    !group.wanted.without(&earlier.nodes).is_empty()
                })
        };
        let unlisted = facts.why_unlisted(&[Kind::Rebalance]);
        let fills = cluster.auto_rebalance(ADD_BROKERS, unlisted.is_none().then_some(resources))
            == AutoRebalance::Runs
            && groups.iter().any(has_grown);
        let is_left_over = self
            .reporter
            .at("status.autoRebalance.modes")
            .items()
            .iter()
            .any(|left| left["mode"] == ADD_BROKERS);
        match (self.seen.was_rebalancing, unlisted) {
            (true, _) if is_left_over => Some(
                ended(
                    Outcome::RebalanceFailed,
                    "the auto-rebalance has ended without filling the new brokers",
                )
                .after(AFTER_REBALANCE),
            ),
            (true, Some(reason)) if fills => Some(ended(
                Outcome::Unproven,
                format!("the auto-rebalance has ended, but {reason}, so its result is unknown"),
            )),
            // It starts only once the pods are ready.
            (false, _) if fills && (is_left_over || !self.evidence.is_answered) => {
                Some(unproven("the new brokers run, but the auto-rebalance has not started"))
            }
            _ => None,
        }
    }
}
