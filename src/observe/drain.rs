//! The next step of a rebalance, and of the scale around one.
//!
//! The state is in the cluster, so carrying on after a crash means asking again.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::base::words::shortened;
use crate::model::conditions::Condition;
use crate::model::kind::KAFKA_GROUP;
use crate::model::rebalance::RebalanceState;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::Snapshot;
use crate::model::{Component, Kind, NodeIds, Resource, ResourceId, Resources, annotations, record};
use crate::operator::auto_rebalance::{ADD_BROKERS, AutoRebalance, REMOVE_BROKERS};
use crate::operator::behaviour::PartitionCheck;
use crate::operator::detect::detect;
use crate::operator::topology::Cluster;

#[derive(Debug, Clone)]
pub struct Movement {
    pub kafka: ResourceId,
    /// The KafkaRebalance's name, unless one with the same spec is already under way.
    pub name: String,
    pub spec: Value,
    /// A finished one of this name counts, since the name ties it to one state of the cluster.
    pub is_done_once: bool,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Create,
    /// It was made ahead of time, paused, and its turn has come.
    Resume(ResourceId),
    Refresh(ResourceId),
    /// Show the proposal, and approve it if the user does.
    Confirm(ResourceId),
    Wait(ResourceId),
    Finished(ResourceId),
}

/// How a scale is to be rebalanced.
#[derive(Debug)]
pub enum ScalePlan {
    /// No broker comes or goes.
    Plain,
    /// The operator makes and approves the rebalance itself.
    Automatic,
    DrainFirst(Movement, NodeIds),
    FillAfter(Movement),
}

/// A spec without its defaults, and with its brokers in order.
fn meaning(spec: &Value) -> BTreeMap<&str, Value> {
    let mut fields = BTreeMap::new();
    for (key, value) in spec.entries() {
        if key == "brokers" {
            fields.insert("brokers", json!(NodeIds::from_json(value)));
        } else if !value.is_blank() && *value != false && *value != 0 && *value != "full" {
            fields.insert(key.as_str(), value.clone());
        }
    }
    fields
}

impl Movement {
    pub fn of_brokers(kafka: &ResourceId, mode: &str, brokers: &NodeIds) -> Self {
        let verb = if mode == REMOVE_BROKERS { "drain" } else { "fill" };
        let ids =
            shortened(&brokers.to_string().replace(',', "-"), 20).trim_end_matches(['.', '-']).to_owned();
        Self::new(kafka, &format!("{verb}-{ids}"), json!({"mode": mode, "brokers": brokers}))
    }

    pub fn new(kafka: &ResourceId, ending: &str, spec: Value) -> Self {
        Self { kafka: kafka.clone(), name: format!("{}-{ending}", kafka.name), spec, is_done_once: false }
    }

    pub fn manifest(&self, api_version: &str) -> Resource {
        Resource::new(json!({
            "apiVersion": format!("{KAFKA_GROUP}/{api_version}"),
            "kind": "KafkaRebalance",
            "metadata": {
                "name": self.name,
                "namespace": self.kafka.namespace,
                "labels": {CLUSTER_LABEL: self.kafka.name},
            },
            "spec": self.spec,
        }))
    }

    /// Other goals or excluded topics make it someone else's rebalance, which is never taken over.
    fn does_the_same(&self, rebalance: &Resource) -> bool {
        meaning(&rebalance.body["spec"]) == meaning(&self.spec)
            && !rebalance.annotation_is(annotations::REBALANCE_TEMPLATE, "true")
    }

    /// `followed` is the one that this run has already waited for, so that its end is news.
    pub fn next(&self, resources: &Resources, followed: Option<&ResourceId>) -> Result<Next> {
        let is_under_way = |rebalance: &&Resource| rebalance.rebalance_state().is_under_way();
        let mut alike = resources
            .members(&self.kafka, Kind::Rebalance)
            .into_iter()
            .filter(|rebalance| self.does_the_same(rebalance));
        let own = resources.get(&self.kafka.sibling(Kind::Rebalance, &self.name));
        let Some(rebalance) = followed.and_then(|id| resources.get(id)).or(alike.find(is_under_way)).or(own)
        else {
            return Ok(Next::Create);
        };
        let id = rebalance.id.clone();
        if !self.does_the_same(rebalance) {
            return Err(Failure::new(format!("{id} exists, but is for something else"))
                .hint("Delete it once it is not running, and try again."));
        }
        let is_pending = rebalance.annotation(annotations::REBALANCE).is_some()
            && !rebalance.conditions().any(|warning| warning.reason() == "InvalidAnnotation");
        Ok(match rebalance.rebalance_state() {
            _ if rebalance.is_paused() && rebalance.id.name == self.name && followed.is_none() => {
                Next::Resume(id)
            }
            _ if is_pending || rebalance.observed_generation() < rebalance.generation() => Next::Wait(id),
            RebalanceState::Ready if followed.is_some() || self.is_done_once => Next::Finished(id),
            RebalanceState::Ready | RebalanceState::Stopped | RebalanceState::NotReady
                if followed.is_none() =>
            {
                Next::Refresh(id)
            }
            RebalanceState::ProposalReady if !rebalance.annotation_is(annotations::AUTO_APPROVAL, "true") => {
                Next::Confirm(id)
            }
            _ => Next::Wait(id),
        })
    }
}

impl ScalePlan {
    /// `wanted` is the resource as the scale would leave it, which it may already be.
    pub fn of(snapshot: &Snapshot, wanted: &Resource, component: Component) -> Self {
        let Snapshot { resources, facts } = snapshot;
        let kafka = wanted.reconciled_with();
        let mut after = resources.clone();
        after.insert(wanted.clone());
        let cluster =
            Cluster::new(&kafka, resources, &after, facts, detect(&kafka, &[resources], facts).behaviour());
        let Some((live, group)) = resources
            .get(&wanted.id)
            .zip(cluster.group(&wanted.id, component))
            .filter(|(_, group)| group.spec.roles.broker)
        else {
            return Self::Plain;
        };
        let is_written = component.replicas(live) == group.spec.replicas;
        let last = record::applied(live, component, resources.get(&kafka), &facts.records)
            .pop()
            .map(|record| record.entry);
        let last = last.filter(|entry| is_written && entry.replicas == group.spec.replicas);
        let is_checked = cluster.behaviour.partition_check != PartitionCheck::Absent
            && cluster
                .kafka
                .is_some_and(|kafka| !kafka.annotation_is(annotations::SKIP_SCALE_DOWN_CHECK, "true"));
        let is_automatic = |mode| cluster.auto_rebalance(mode, Some(resources)) == AutoRebalance::Runs;
        // The generation that has the new count, whether or not it is written yet.
        let generation =
            last.as_ref().map_or(live.generation() + i64::from(!is_written), |entry| entry.generation);
        let uid: String = live.uid().chars().take(4).collect();
        let ending = format!("-{uid}-{generation}");
        let movement = |mode, brokers: &NodeIds, is_done_once| {
            let plain = Movement::of_brokers(&kafka, mode, brokers);
            Movement { name: plain.name.clone() + &ending, is_done_once, ..plain }
        };

        let leaving = group.leaving();
        if !leaving.is_empty() {
            if is_checked && is_automatic(REMOVE_BROKERS) {
                return Self::Automatic;
            }
            // A finished drain counts only where the operator will check it, and has not found partitions
            // since.
            let is_held = |condition: Condition| {
                condition.held_back() == Some(group.spec.name) || condition.refuses_scale_down()
            };
            let has_refilled =
                is_written && cluster.kafka.is_some_and(|kafka| kafka.conditions().any(is_held));
            let drain = movement(REMOVE_BROKERS, &leaving, (is_checked || is_written) && !has_refilled);
            return Self::DrainFirst(drain, leaving);
        }

        // Once new brokers run, only the history or an earlier run's rebalance says which they are.
        let recorded = last.map(|entry| entry.node_ids.without(&entry.previous_node_ids));
        let rebalances = resources.members(&kafka, Kind::Rebalance);
        let is_ours = |one: &&Resource| {
            let is_unfinished =
                one.id.name.contains(&format!("-{uid}-")) && one.rebalance_state() != RebalanceState::Ready;
            one.at("spec.mode") == ADD_BROKERS
                && (one.id.name.ends_with(&ending) || (is_written && is_unfinished))
        };
        for begun in rebalances.into_iter().filter(is_ours) {
            if let Some(brokers) = NodeIds::from_json(begun.at("spec.brokers"))
                && brokers.without(&group.wanted).is_empty()
            {
                return Self::FillAfter(Movement {
                    name: begun.id.name.clone(),
                    ..movement(ADD_BROKERS, &brokers, true)
                });
            }
        }
        let joining = recorded.filter(|joined| !joined.is_empty()).unwrap_or(group.joining());
        if joining.is_empty() {
            Self::Plain
        } else if is_automatic(ADD_BROKERS) {
            Self::Automatic
        } else {
            Self::FillAfter(movement(ADD_BROKERS, &joining, true))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::json::merged;

    fn step(state: &str, patch: Value, is_done_once: bool, is_followed: bool) -> String {
        let kafka = ResourceId::new(Kind::Kafka, "n", "c");
        let movement = Movement { is_done_once, ..Movement::new(&kafka, "full", json!({"mode": "full"})) };
        let status = json!({"status": {"conditions": [{"type": state, "status": "True"}]}});
        let existing = Resource::new(merged(&merged(&movement.manifest("v1").body, &status), &patch));
        let followed = is_followed.then(|| existing.id.clone());
        match movement.next(&Resources::from_iter([existing]), followed.as_ref()) {
            Ok(next) => format!("{next:?}").split('(').next().unwrap().to_owned(),
            Err(_) => "Refuse".to_owned(),
        }
    }

    #[test]
    fn the_next_step_follows_from_the_clusters_state() {
        let annotated = |name: &str, value: &str| json!({"metadata": {"annotations": {name: value}}});
        let theirs = json!({"metadata": {"name": "theirs"}});
        let other_goals = json!({"spec": {"goals": ["RackAwareGoal"]}});
        for (state, patch, is_done_once, is_followed, expected) in [
            ("ProposalReady", json!({}), false, false, "Confirm"),
            ("ProposalReady", json!({}), false, true, "Confirm"),
            ("ProposalReady", annotated(annotations::REBALANCE, "approve"), false, true, "Wait"),
            ("ProposalReady", theirs.clone(), false, false, "Confirm"),
            ("ProposalReady", merged(&theirs, &other_goals), false, false, "Create"),
            ("ProposalReady", other_goals, false, false, "Refuse"),
            ("Rebalancing", json!({"spec": {"mode": null, "rebalanceDisk": false}}), false, false, "Wait"),
            ("Ready", json!({}), false, false, "Refresh"),
            ("Ready", json!({}), true, false, "Finished"),
            ("Ready", json!({}), false, true, "Finished"),
            ("Stopped", json!({}), true, false, "Refresh"),
            ("ReconciliationPaused", annotated(annotations::PAUSE, "true"), true, false, "Resume"),
        ] {
            assert_eq!(step(state, patch.clone(), is_done_once, is_followed), expected, "{state} {patch}");
        }
    }
}
