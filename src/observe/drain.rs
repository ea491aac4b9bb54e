//! The next step of a rebalance, and of the scale around one.
//!
//! The state is in the cluster, so carrying on after a crash means asking again.

use serde_json::{Value, json};

use crate::base::failure::{Failure, Result};
use crate::base::words::shortened;
use crate::model::kind::KAFKA_GROUP;
use crate::model::rebalance::RebalanceState;
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::Snapshot;
use crate::model::{Component, Kind, NodeIds, Resource, ResourceId, Resources, annotations, record};
use crate::operator::auto_rebalance::{ADD_BROKERS, AutoRebalance, REMOVE_BROKERS};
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
        let metadata = json!({"name": self.name, "namespace": self.kafka.namespace, "labels": {CLUSTER_LABEL: self.kafka.name}});
        Resource::new(
            json!({"apiVersion": format!("{KAFKA_GROUP}/{api_version}"), "kind": "KafkaRebalance", "metadata": metadata, "spec": self.spec}),
        )
    }

    fn does_the_same(&self, rebalance: &Resource) -> bool {
        let gist = |spec: &Value| {
            let mode = spec["mode"].as_str().unwrap_or("full").to_owned();
            (
                mode,
                NodeIds::from_json(&spec["brokers"]),
                spec["moveReplicasOffVolumes"].clone(),
                spec["rebalanceDisk"] == true,
            )
        };
        gist(&rebalance.body["spec"]) == gist(&self.spec)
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
        let (Snapshot { resources, facts }, kafka) = (snapshot, wanted.reconciled_with());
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
        let (leaving, joined) =
            (group.leaving(), last.as_ref().map(|entry| entry.node_ids.without(&entry.previous_node_ids)));
        let joining = joined.filter(|joined| !joined.is_empty()).unwrap_or(group.joining());

        let is_checked = cluster
            .kafka
            .is_some_and(|kafka| !kafka.annotation_is(annotations::SKIP_SCALE_DOWN_CHECK, "true"));
        let is_automatic = |mode| cluster.auto_rebalance(mode, Some(resources)) == AutoRebalance::Runs;
        // The generation that has the new count, whether or not it is written yet.
        let generation = last.map_or(live.generation() + i64::from(!is_written), |entry| entry.generation);
        let movement = |mode, brokers| {
            let plain = Movement::of_brokers(&kafka, mode, brokers);
            let uid = live.uid().split('-').next().unwrap_or_default();
            Movement {
                name: format!("{}-{}-{generation}", plain.name, &uid[..uid.len().min(4)]),
                is_done_once: true,
                ..plain
            }
        };
        match (leaving.is_empty(), joining.is_empty()) {
            (true, true) => Self::Plain,
            (false, _) if is_automatic(REMOVE_BROKERS) && is_checked => Self::Automatic,
            // With the operator's check off, nothing would catch partitions that came after an old drain.
            (false, _) => Self::DrainFirst(
                Movement { is_done_once: is_checked || is_written, ..movement(REMOVE_BROKERS, &leaving) },
                leaving,
            ),
            (true, false) if is_automatic(ADD_BROKERS) => Self::Automatic,
            (true, false) => Self::FillAfter(movement(ADD_BROKERS, &joining)),
        }
    }
}
