//! What lies around a Kafka, for its overview: its pods, its authorities, its operator and its data.

use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use crate::catalog::references::{AUTHORITIES, authority_secret};
use crate::model::certificate::{expiry_of, old_authorities};
use crate::model::cluster_operator::ClusterOperator;
use crate::model::kafka_version::KafkaVersion;
use crate::model::partitions::{Disk, KafkaState, Partition, Quorum};
use crate::model::pod::Pod;
use crate::model::snapshot::Facts;
use crate::model::{Component, Kind, NodeId, NodeIds, Resource, ResourceId};
use crate::operator::topology::Cluster;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeOverview {
    pub id: NodeId,
    pub pod: String,
    /// None when the pod is missing, or the kubelet has not said.
    pub ready: Option<bool>,
    pub kubernetes_node: Option<String>,
    pub last_restart: Option<Timestamp>,
    pub reason: Option<String>,
}

impl NodeOverview {
    pub fn all(cluster: &Cluster, facts: &Facts) -> Vec<Self> {
        let Ok(pods) = facts.pods(&cluster.id.namespace) else { return Vec::new() };
        let mut nodes = Vec::new();
        for group in &cluster.groups {
            for id in group.running.nodes.iter() {
                let name = group.pod(id);
                let pod = pods.get(&name);
                let (last_restart, reason) =
                    pod.map(|pod| last_restart(pod, &name, facts)).unwrap_or_default();
                nodes.push(Self {
                    id,
                    ready: pod.and_then(|pod| pod.is_ready),
                    kubernetes_node: pod.and_then(|pod| pod.host.clone()),
                    last_restart,
                    reason,
                    pod: name,
                });
            }
        }
        nodes
    }
}

/// The operator writes its Event as it deletes the old pod. Kubernetes keeps Events for about an hour.
fn last_restart(pod: &Pod, name: &str, facts: &Facts) -> (Option<Timestamp>, Option<String>) {
    if let Some((time, why)) = &pod.last_crash {
        return (Some(*time), Some(why.clone()));
    }
    let is_its_cause = |time: Option<Timestamp>| {
        time.zip(pod.created).is_some_and(|(time, created)| created.duration_since(time).as_mins().abs() <= 5)
    };
    let event = facts
        .events_of(&pod.owner.namespace, name)
        .find(|event| event.is_from_operator && is_its_cause(event.time));
    (pod.created, event.map(|event| format!("{}: {}", event.reason, event.message)))
}

/// A change of the Kafka version that has not reached every node.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Upgrade {
    pub kafka_version: String,
    pub nodes_there: usize,
    pub nodes: usize,
}

impl Upgrade {
    pub fn of(kafka: &Resource, cluster: &Cluster, facts: &Facts) -> Option<Self> {
        let pods = facts.pods(&kafka.id.namespace).ok().filter(|_| kafka.id.kind == Kind::Kafka)?;
        let mut nodes = 0;
        let mut running = Vec::new();
        for group in cluster.groups.iter().filter(|group| group.spec.component != Component::ZooKeeper) {
            nodes += group.running.nodes.len();
            running.extend(
                group
                    .running
                    .nodes
                    .iter()
                    .filter_map(|node| pods.get(&group.pod(node))?.kafka_version.as_deref()),
            );
        }
        // With no version in the spec, a new operator moves the nodes to its own default.
        let newest = running.iter().copied().max_by_key(|version| KafkaVersion::parse(version));
        let target = kafka.at("spec.kafka.version").as_str().or(newest)?;
        let nodes_there = running.iter().filter(|version| **version == target).count();
        (nodes_there < running.len()).then(|| Self { kafka_version: target.to_owned(), nodes_there, nodes })
    }
}

#[derive(Debug, Serialize)]
pub struct AuthorityOverview {
    pub name: &'static str,
    pub expires: Timestamp,
    /// The Secret's keys for earlier CAs.
    #[serde(rename = "stillTrusted", skip_serializing_if = "Vec::is_empty")]
    pub still_trusted: Vec<String>,
}

impl AuthorityOverview {
    pub fn all(kafka: &Resource, facts: &Facts) -> Vec<Self> {
        let read = |(_, name): &(&str, &'static str)| {
            let contents = facts.contents(&authority_secret(&kafka.id, name)).ok()??;
            let expires = expiry_of(&contents.text("ca.crt")?)?;
            Some(Self { name, expires, still_trusted: old_authorities(contents) })
        };
        AUTHORITIES.iter().filter_map(read).collect()
    }
}

#[derive(Debug, Serialize)]
pub struct OperatorOverview {
    pub resource: ResourceId,
    pub running: bool,
}

impl OperatorOverview {
    pub fn of(operator: &ClusterOperator) -> Self {
        Self { resource: operator.id.clone(), running: operator.is_running() }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KafkaOverview {
    pub brokers: Vec<BrokerOverview>,
    /// The counts are None unless every partition was read.
    pub partitions: Option<usize>,
    pub under_replicated: Option<usize>,
    pub under_min_isr: Option<usize>,
    pub offline: Option<usize>,
    pub moving: Option<usize>,
    pub quorum: Option<Quorum>,
}

#[derive(Debug, Serialize)]
pub struct BrokerOverview {
    pub id: NodeId,
    pub replicas: Option<usize>,
    pub leaders: Option<usize>,
    /// None when the broker did not answer.
    pub bytes: Option<u64>,
    pub volumes: Vec<Disk>,
}

impl KafkaOverview {
    pub fn of(state: &KafkaState) -> Self {
        let ids: NodeIds = state
            .registered
            .iter()
            .chain(state.silent.keys().copied())
            .chain(state.disks.keys().copied())
            .collect();
        let is_complete = state.why_incomplete().is_none();
        let count =
            |test: &dyn Fn(&Partition) -> bool| is_complete.then(|| state.partitions_where(test).len());
        let broker = |id: NodeId| BrokerOverview {
            id,
            replicas: is_complete.then(|| state.replicas_on(id)),
            leaders: count(&|partition| partition.leader == Some(id)),
            bytes: state.bytes_on(id),
            volumes: state.disks.get(&id).cloned().unwrap_or_default(),
        };
        Self {
            brokers: ids.iter().map(broker).collect(),
            partitions: is_complete.then_some(state.partitions.len()),
            under_replicated: count(&Partition::is_under_replicated),
            under_min_isr: count(&Partition::is_under_minimum),
            offline: count(&Partition::is_offline),
            moving: state.moving.as_ref().ok().map(Vec::len),
            quorum: state.quorum.clone().and_then(Result::ok),
        }
    }
}
