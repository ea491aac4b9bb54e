//! What a wait for a Kafka needs, beside nodes that run as they are wanted.

use super::goal::Renewal;
use super::pass::Pass;
use super::proof::Unmet;
use crate::base::json::Json;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::workload::Workload;
use crate::model::{Kind, annotations};
use crate::operator::metadata_mode::{KraftRequest, MetadataMode, Phase};
use crate::operator::topology::{Cluster, Group};

impl Pass<'_> {
    /// What must be true beside the pods that run, and is not.
    pub fn unmet(&self, cluster: &Cluster, groups: &[&Group]) -> Vec<Unmet> {
        let facts = &self.snapshot.facts;
        let mut unmet = Vec::from_iter(self.unseen_restart());
        unmet.extend(self.pending_renewal());
        unmet.extend(self.pods_on_their_way_out(groups));
        unmet.extend(self.pods_down_unseen(groups));
        if let Some(step) = self.pending_migration_step(cluster) {
            unmet.push(Unmet::Open(step));
        }
        if !self.goal.covers_pools() {
            return unmet;
        }
        // An edit of a pool leaves its Kafka's status as it is, so that status cannot speak for them.
        if let Some(reason) = facts.why_incomplete(&cluster.id) {
            unmet.push(Unmet::Unreadable(format!("{reason}, so a change to a pool would not show")));
        } else if cluster.uses_pools
            && !self.evidence.is_status_new
            && let Some(reason) = facts.why_unlisted(&[Kind::PodSet])
        {
            unmet.push(Unmet::Unreadable(format!("{reason}, so a roll would not show")));
        }
        let shows_pods = groups.iter().any(|group| self.workload(group).is_some());
        for pool in cluster.pools() {
            let id = &pool.resource().id;
            if pool.resource().at("status").is_blank() {
                unmet.push(Unmet::Open(format!("the operator has not seen {id}")));
            } else if shows_pods && self.workload(pool).is_none() && !pool.wanted.is_empty() {
                unmet.push(Unmet::Open(format!("{id} has no pods yet")));
            }
        }
        if facts.why_unlisted(&[Kind::NodePool]).is_none() {
            for orphan in facts.workloads.values().filter(|workload| is_orphan(workload, cluster)) {
                unmet.push(Unmet::Open(format!("{} still runs, although nothing asks for it", orphan.id)));
            }
        }
        unmet
    }

    /// A pod set stops counting a pod as soon as it is told to go.
    fn pods_on_their_way_out(&self, groups: &[&Group]) -> Vec<Unmet> {
        let mut unmet = Vec::new();
        let Ok(pods) = self.snapshot.facts.pods(&self.reporter.id.namespace) else { return unmet };
        for (name, pod) in pods {
            let is_ours = groups.iter().filter_map(|group| self.workload(group)).any(|set| set.runs(name));
            if is_ours && pod.is_terminating {
                unmet.push(Unmet::Open(format!("{name} is still shutting down")));
            }
        }
        unmet
    }

    /// The pods that no pod set speaks for: the Entity Operator's, and nodes whose set cannot be read.
    fn pods_down_unseen(&self, groups: &[&Group]) -> Vec<Unmet> {
        let mut prefixes = Vec::new();
        for group in groups.iter().filter(|group| self.workload(group).is_none()) {
            prefixes.push(format!("{}-", group.spec.workload));
        }
        if self.resource.id == self.reporter.id {
            prefixes.push(format!("{}-entity-operator-", self.reporter.id.name));
        }
        let mut unmet = Vec::new();
        for (name, pod) in self.snapshot.facts.pods(&self.reporter.id.namespace).into_iter().flatten() {
            let is_ours =
                pod.owner == self.reporter.id && prefixes.iter().any(|start| name.starts_with(start));
            if is_ours && pod.is_down() && !pod.has_ended && !pod.is_terminating {
                unmet.push(Unmet::Open(format!("{name} is not ready")));
            }
        }
        unmet
    }

    fn pending_renewal(&self) -> Option<Unmet> {
        let Renewal { annotation, old_generation } = self.goal.renewal.as_ref()?;
        let pods = match self.snapshot.facts.pods(&self.reporter.id.namespace) {
            Ok(pods) => pods,
            Err(reason) => {
                return Some(Unmet::Unreadable(format!("{reason}, so the renewal cannot be followed")));
            }
        };
        let own = pods.values().filter(|pod| pod.owner == self.reporter.id && !pod.has_ended);
        let generations: Vec<_> = own.filter_map(|pod| pod.generations.get(annotation)).collect();
        let renewed = generations.iter().filter(|generation| **generation > old_generation).count();
        let is_done = renewed > 0 && renewed == generations.len();
        (!is_done)
            .then(|| Unmet::Open(format!("{renewed} of {} pods have the new certificate", generations.len())))
    }

    /// Whether the change replaces Cruise Control, with no status yet to show that this is over.
    fn expects_new_cruise_control(&self, groups: &[&Group]) -> bool {
        if let Some(write) = &self.goal.write {
            return write.replaces_cruise_control && !self.evidence.is_answered;
        }
        // Of someone else's edit, we know only whether the brokers are to differ from those at the start.
        groups.iter().any(|group| {
            let earlier = self.goal.workloads.get(&group.spec.workload);
            group.spec.roles.broker && earlier.is_some_and(|earlier| earlier.nodes != group.wanted)
        })
    }

    /// The operator replaces Cruise Control at the end of a pass, which cuts short a rebalance that was
    /// started meanwhile. Where that pass writes no status, only the new pod shows it.
    pub fn awaits_cruise_control(&self, groups: &[&Group]) -> bool {
        let Some(before) = &self.seen.pods else { return false };
        let Ok(now) = self.snapshot.facts.pods(&self.reporter.id.namespace) else { return false };
        let prefix = format!("{}-cruise-control-", self.reporter.id.name);
        let mut is_replaced = false;
        for (name, pod) in now {
            if !name.starts_with(&prefix) || pod.has_ended {
                continue;
            }
            let is_new = !before.contains_key(name);
            let is_unready = pod.is_ready == Some(false) || (is_new && pod.is_ready.is_none());
            let is_starting = is_unready && !pod.is_terminating;
            if is_starting && self.goal.covers_pools() {
                return true;
            }
            if is_new && pod.is_ready == Some(true) {
                is_replaced = true;
            }
        }
        let did_run = before.keys().any(|name| name.starts_with(&prefix));
        did_run && !is_replaced && self.expects_new_cruise_control(groups)
    }

    /// Each step of a migration takes several reconciliations, and the Kafka is Ready between them.
    pub fn pending_migration_step(&self, cluster: &Cluster) -> Option<String> {
        if !cluster.behaviour.runs_zookeeper || !self.goal.concerns(annotations::KRAFT) {
            return None;
        }
        let state = MetadataMode::reported(self.reporter)?;
        let end = KraftRequest::of(self.reporter).leads_to();
        let has_begun = matches!(state, MetadataMode::Migrating(_))
            || (state == MetadataMode::ZooKeeper && end == MetadataMode::Migrating(Phase::PostMigration));
        (has_begun && state != end).then(|| format!("the migration is at {state}, and must reach {end}"))
    }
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
