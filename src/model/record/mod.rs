//! One change of a replica count, and its three places. docs/scaling-record.md says why there are three.

pub mod annotation;
pub mod condition;

use std::fmt;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::kind::Kind;
use super::outcome::Outcome;
use super::resources::Resources;
use super::volume::Override;
use super::workload::Workload;
use super::{Component, NodeIds, Resource, ResourceId};
use crate::base::json::Json;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// About to be sent, or sent with no answer.
    Pending,
    Applied,
    NotApplied,
    /// The resource no longer shows whether the write arrived.
    Unknown,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(serde_json::json!(self).text())
    }
}

/// Where a record was read, fullest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Database,
    Annotation,
    Condition,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Database => "the local history",
            Self::Annotation => "the annotation",
            Self::Condition => "the status condition",
        })
    }
}

/// What all three places can hold. This is the annotation's format, so fields are only added.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub id: String,
    pub time: Timestamp,
    pub user: String,
    pub command: String,
    pub uid: String,
    pub component: Component,
    pub previous_replicas: u32,
    pub replicas: u32,
    #[serde(default)]
    pub previous_node_ids: NodeIds,
    #[serde(default)]
    pub node_ids: NodeIds,
    /// The generation that the write produced.
    pub generation: i64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed_overrides: Vec<Override>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<String>,
    /// It was stored just before the write that it describes, so it is no proof of that write.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ahead: bool,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub resource: ResourceId,
    /// The name of the Kafka that the nodes belong to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    #[serde(flatten)]
    pub entry: Entry,
    pub state: State,
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_after: Option<Value>,
    #[serde(rename = "readFrom")]
    pub place: Place,
}

impl Record {
    /// A record that the cluster holds, which proves that its write arrived.
    pub fn applied(resource: &Resource, entry: Entry, place: Place) -> Self {
        Self {
            resource: resource.id.clone(),
            cluster: resource.kafka_id().map(|kafka| kafka.name),
            entry,
            state: State::Applied,
            outcome: None,
            storage_before: None,
            storage_after: None,
            place,
        }
    }

    /// Whether the nodes that this scale asked for are the ones that run now.
    pub fn has_completed(&self, live: &Resources) -> bool {
        let Some(resource) = live.get(&self.resource).filter(|resource| resource.uid() == self.entry.uid)
        else {
            return false;
        };
        let pod_set = || {
            live.get(&resource.id.sibling(Kind::PodSet, &format!("{}-kafka", resource.id.name)))
                .map(|found| Workload::of(found).nodes)
        };
        let running = NodeIds::from_json(resource.at("status.nodeIds")).or_else(pod_set);
        self.entry.component.replicas(resource) == self.entry.replicas
            && running.is_some_and(|nodes| nodes.len() == self.entry.replicas as usize)
    }

    pub fn previous_nodes(&self) -> NodeIds {
        let Entry { previous_node_ids: ids, previous_replicas: count, .. } = &self.entry;
        if ids.is_empty() { NodeIds::first(*count) } else { ids.clone() }
    }
}

/// The applied records of one component from all three places, oldest first.
pub fn applied(
    resource: &Resource,
    component: Component,
    kafka: Option<&Resource>,
    local: &[Record],
) -> Vec<Record> {
    let own =
        local.iter().filter(|record| record.state == State::Applied && record.entry.uid == resource.uid());
    let mut records: Vec<Record> = own.cloned().collect();
    records.extend(annotation::records(resource));
    records.extend(condition::records(resource, kafka.unwrap_or(resource)));
    records.retain(|record| record.entry.component == component && record.state == State::Applied);
    records.sort_by_key(|record| (record.entry.generation, record.place));
    records.dedup_by_key(|record| record.entry.generation);
    records
}

/// The applied records whose generation the operator has not yet reported on, oldest first.
pub fn unobserved(
    resource: &Resource,
    component: Component,
    kafka: Option<&Resource>,
    local: &[Record],
) -> Vec<Record> {
    let mut records = applied(resource, component, kafka, local);
    records.retain(|record| record.entry.generation > resource.observed_generation());
    records
}
