//! One cluster at a glance: what is wanted, what was accepted and what exists.

use std::collections::BTreeSet;
use std::fmt;

use k8s_openapi::jiff::SignedDuration;
use serde::Serialize;
use serde_json::Value;

use super::connect::ConnectOverview;
use super::health::Health;
use super::system::{AuthorityOverview, KafkaOverview, NodeOverview, OperatorOverview, Upgrade};
use crate::base::json::Json;
use crate::model::entrance::Probe;
use crate::model::outcome::Outcome;
use crate::model::rebalance::is_rebalancing;
use crate::model::snapshot::{Facts, Snapshot};
use crate::model::volume::VolumeId;
use crate::model::{Component, Kind, NodeId, NodeIds, Resource, ResourceId, record};
use crate::operator::Behaviour;
use crate::operator::detect::{Detected, detect};
use crate::operator::running::Evidence;
use crate::operator::storage;
use crate::operator::storage::Volume;
use crate::operator::topology::{Cluster, Group};

/// Pods that are unready later than this after a scale have some other problem.
const RECENT: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub resource: ResourceId,
    pub release: Detected,
    pub state: Health,
    pub reason: Option<String>,
    /// Where the cluster keeps its metadata.
    pub metadata: Option<&'static str>,
    #[serde(rename = "pools")]
    pub groups: Vec<GroupOverview>,
    pub kafka_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<Upgrade>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connect: Option<ConnectOverview>,
    pub listeners: Vec<Listener>,
    pub nodes: Vec<NodeOverview>,
    pub authorities: Vec<AuthorityOverview>,
    /// The operator's Deployment or pod, where it was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<OperatorOverview>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka: Option<KafkaOverview>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listener {
    pub name: String,
    pub bootstrap_servers: Option<String>,
    /// What came of trying it from this machine.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub probes: Vec<Probe>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupOverview {
    pub name: String,
    pub component: Component,
    pub roles: Vec<&'static str>,
    pub replicas: u32,
    pub node_ids: NodeIds,
    pub ready_pods: Option<usize>,
    #[serde(rename = "acceptedStorageKnown")]
    pub is_accepted_storage_known: bool,
    pub volumes: Vec<VolumeOverview>,
    pub scale: Option<ScaleInFlight>,
}

#[derive(Debug, Serialize)]
pub struct VolumeOverview {
    pub id: Option<VolumeId>,
    pub wanted: Option<VolumeState>,
    pub accepted: Option<VolumeState>,
    /// The distinct states among the real claims. None when those could not be read.
    pub actual: Option<BTreeSet<VolumeState>>,
    /// Those of the running nodes, as the operator has accepted them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<ClassOverride>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClassOverride {
    pub node: NodeId,
    pub class: String,
    /// None when the node's PVC was not seen.
    pub actual_class: Option<String>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct VolumeState {
    /// `ephemeral` for a volume that has no claim, and `pending` for a claim that has no volume.
    pub size: String,
    pub class: Option<String>,
    /// The nodes whose class comes from an override.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overrides: Option<Overridden>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Overridden {
    Some,
    All,
}

impl fmt::Display for VolumeState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.size)?;
        match (&self.class, self.overrides) {
            (_, Some(Overridden::All)) => f.write_str(" by override"),
            (Some(class), Some(Overridden::Some)) => write!(f, " {class}/override"),
            (None, Some(Overridden::Some)) => f.write_str(" default/override"),
            (Some(class), None) => write!(f, " {class}"),
            (None, None) => Ok(()),
        }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScaleInFlight {
    pub previous_replicas: u32,
    pub replicas: u32,
    pub added_node_ids: NodeIds,
    pub removed_node_ids: NodeIds,
    pub stage: &'static str,
}

impl Overview {
    /// A Connect cluster or a connector has one too, without pools.
    pub fn of(kafka: &Resource, snapshot: &Snapshot) -> Self {
        let Snapshot { resources, facts } = snapshot;
        let release = detect(&kafka.id, &[resources], facts);
        let cluster = Cluster::new(&kafka.id, resources, resources, facts, release.behaviour());
        let is_kafka = kafka.id.kind == Kind::Kafka;
        let own_groups = if is_kafka { &cluster.groups[..] } else { &[] };
        let groups = own_groups
            .iter()
            .map(|group| GroupOverview::of(group, kafka, facts, cluster.behaviour))
            .collect();
        let failure = kafka.failure();
        let is_behind = |resource: &Resource| {
            resource.observed_generation() > 0 && resource.observed_generation() < resource.generation()
        };
        let state = match failure {
            _ if kafka.is_paused() || kafka.reports_pause() => Health::Paused,
            Some(_) => Health::NotReady,
            None if kafka.conditions().any(|condition| condition.is_creating()) => Health::Creating,
            None if !kafka.is_ready() => Health::Unknown,
            // That Ready is older than the last edit.
            None if is_behind(kafka) || cluster.pools().any(|pool| is_behind(pool.resource())) => {
                Health::Reconciling
            }
            None => Health::Ready,
        };
        let metadata = (kafka.id.kind == Kind::Kafka).then_some(if cluster.uses_zookeeper {
            "ZooKeeper"
        } else {
            "KRaft"
        });
        let mut listeners = listeners(kafka);
        for listener in &mut listeners {
            let probes = facts.probes.get(&kafka.id).and_then(|all| all.get(&listener.name));
            listener.probes = probes.cloned().unwrap_or_default();
        }
        Self {
            resource: kafka.id.clone(),
            release,
            state,
            reason: failure.map(|failure| failure.summary()),
            metadata,
            groups,
            kafka_version: kafka
                .at("status.kafkaVersion")
                .as_str()
                .or(kafka.at("spec.kafka.version").as_str())
                .map(str::to_owned),
            upgrade: Upgrade::of(kafka, &cluster, facts),
            connect: ConnectOverview::of(kafka, snapshot),
            listeners,
            nodes: if is_kafka { NodeOverview::all(&cluster, facts) } else { Vec::new() },
            authorities: if is_kafka { AuthorityOverview::all(kafka, facts) } else { Vec::new() },
            operator: facts.operator_for(&kafka.id.namespace).map(OperatorOverview::of),
            kafka: facts.state_of(&kafka.id).map(KafkaOverview::of),
        }
    }
}

impl GroupOverview {
    fn of(group: &Group, kafka: &Resource, facts: &Facts, behaviour: Behaviour) -> Self {
        let workload = facts.workload(&kafka.id, &group.spec.workload);
        let wanted = storage::volumes(group.spec.storage);
        let accepted =
            workload.and_then(|found| found.storage.as_ref()).map(storage::volumes).unwrap_or_default();
        let volume = |id: Option<VolumeId>| {
            let state = |volumes: &[Volume], nodes: &NodeIds| {
                let volume = volumes.iter().find(|volume| volume.id == id)?;
                let size =
                    if volume.is_persistent() { volume.size_text() } else { volume.json["type"].text() };
                Some(VolumeState {
                    size: size.to_owned(),
                    class: volume.json["class"].as_str().map(str::to_owned),
                    overrides: overridden(volume, nodes).filter(|_| behaviour.overrides.are_honoured()),
                })
            };
            let names = wanted.iter().chain(&accepted).filter(|volume| volume.id == id).flat_map(|volume| {
                group.running.nodes.iter().map(|node| volume.claim_name(&group.pod(node)))
            });
            let actual = facts.claims(&kafka.id.namespace).ok().map(|claims| {
                names
                    .filter_map(|name| claims.get(&name))
                    .map(|claim| VolumeState {
                        size: if claim.is_pending { "pending" } else { claim.actual() }.to_owned(),
                        class: claim.class.clone(),
                        overrides: None,
                    })
                    .collect()
            });
            let in_use = accepted.iter().chain(&wanted).find(|volume| volume.id == id);
            let overrides = in_use.map(|volume| class_overrides(volume, group, facts, behaviour));
            VolumeOverview {
                id,
                overrides: overrides.unwrap_or_default(),
                wanted: state(&wanted, &group.wanted),
                accepted: state(&accepted, &group.running.nodes),
                actual,
            }
        };
        let ids: BTreeSet<_> = wanted.iter().chain(&accepted).map(|volume| volume.id).collect();
        Self {
            name: group.spec.name.to_owned(),
            component: group.spec.component,
            roles: group.spec.roles.names(),
            replicas: group.spec.replicas,
            node_ids: group.running.nodes.clone(),
            ready_pods: workload.map(|found| found.ready_pods),
            is_accepted_storage_known: !accepted.is_empty(),
            volumes: ids.into_iter().map(volume).collect(),
            scale: scale_in_flight(group, kafka, facts),
        }
    }
}

fn class_overrides(
    volume: &Volume,
    group: &Group,
    facts: &Facts,
    behaviour: Behaviour,
) -> Vec<ClassOverride> {
    let mut overrides = Vec::new();
    if !behaviour.overrides.are_honoured() {
        return overrides;
    }
    let claims = facts.claims(&group.resource().id.namespace).ok();
    for node in listed_nodes(volume).shared_with(&group.running.nodes).iter() {
        let Some(class) = volume.class_for(node, behaviour) else { continue };
        let claim = claims.and_then(|claims| claims.get(&volume.claim_name(&group.pod(node))));
        let actual_class = claim.and_then(|claim| claim.class.clone());
        overrides.push(ClassOverride { node, class: class.to_owned(), actual_class });
    }
    overrides
}

fn listed_nodes(volume: &Volume) -> NodeIds {
    volume.overrides().iter().filter_map(storage::overrides::node_of).collect()
}

fn overridden(volume: &Volume, nodes: &NodeIds) -> Option<Overridden> {
    let listed = listed_nodes(volume);
    if nodes.shared_with(&listed).is_empty() {
        return None;
    }
    Some(if nodes.without(&listed).is_empty() { Overridden::All } else { Overridden::Some })
}

fn scale_in_flight(group: &Group, kafka: &Resource, facts: &Facts) -> Option<ScaleInFlight> {
    let scale = |from: &NodeIds, stage| ScaleInFlight {
        previous_replicas: from.len() as u32,
        replicas: group.spec.replicas,
        added_node_ids: group.wanted.without(from),
        removed_node_ids: from.without(&group.wanted),
        stage,
    };
    if group.running.evidence != Evidence::NeverReconciled && group.running.nodes != group.wanted {
        let is_held = kafka.conditions().any(|condition| {
            condition.held_back() == Some(group.spec.name) || condition.refuses_scale_down()
        });
        let stage = if is_rebalancing(kafka) {
            "rebalancing"
        } else if is_held {
            "held back"
        } else {
            "requested"
        };
        return Some(scale(&group.running.nodes, stage));
    }
    let workload = facts.workload(&kafka.id, &group.spec.workload)?;
    if workload.nodes != group.wanted {
        return Some(scale(&workload.nodes, "starting"));
    }
    let record =
        record::applied(group.resource(), group.spec.component, Some(kafka), &facts.records).pop()?;
    let is_current = record.entry.replicas == group.spec.replicas && record.outcome != Some(Outcome::Done);
    let is_recent = facts.now.duration_since(record.entry.time) < RECENT;
    let stage = if is_rebalancing(kafka) {
        Some("rebalancing")
    } else {
        (!workload.is_settled && is_recent).then_some("starting")
    };
    if is_current { Some(scale(&record.previous_nodes(), stage?)) } else { None }
}

/// A failing Kafka has no addresses in its status, but still has its listeners.
pub fn listeners(kafka: &Resource) -> Vec<Listener> {
    let reported = kafka.at("status.listeners").items();
    let listener = |own: &Value| {
        let status = reported.iter().find(|status| status["name"] == own["name"]).unwrap_or(&Value::Null);
        let addresses = status["addresses"]
            .items()
            .iter()
            .map(|address| format!("{}:{}", address["host"].text(), address["port"]));
        let inside =
            || format!("{}-kafka-bootstrap.{}.svc:{}", kafka.id.name, kafka.id.namespace, own["port"]);
        let known = status["bootstrapServers"]
            .as_str()
            .map(str::to_owned)
            .or(addresses.reduce(|all, next| format!("{all},{next}")));
        Listener {
            name: own["name"].text().to_owned(),
            bootstrap_servers: known.or((own["type"] == "internal").then(inside)),
            probes: Vec::new(),
        }
    };
    kafka.at("spec.kafka.listeners").items().iter().map(listener).collect()
}
