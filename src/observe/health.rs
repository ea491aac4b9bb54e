//! Whether a resource is well. `Ready` needs everything that the verdict rests on to have been read.

use std::fmt;

use serde::Serialize;

use crate::model::snapshot::{Facts, Snapshot};
use crate::model::{Kind, Resource, ResourceId, annotations};
use crate::operator::detect::detect;
use crate::operator::storage::persistent_volumes;
use crate::operator::topology::Cluster;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Health {
    Ready,
    /// The operator says Ready, but something does not run as it should.
    Degraded,
    Unknown,
    NotReady,
    Creating,
    Reconciling,
    Paused,
}

impl Health {
    /// `reported` is what the resource's own status says. Only its `Ready` needs proof.
    pub fn of(reported: Self, is_troubled: bool, unread: &[&str]) -> Self {
        if reported != Self::Ready {
            reported
        } else if is_troubled {
            Self::Degraded
        } else if !unread.is_empty() {
            Self::Unknown
        } else {
            Self::Ready
        }
    }
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// What the resource's health rests on, and could not be read.
pub fn unread(resource: &Resource, snapshot: &Snapshot) -> Vec<&'static str> {
    let facts = &snapshot.facts;
    let id = &resource.id;
    let mut unread = Vec::new();
    if id.kind.has_pods() {
        unread.extend(unread_of_pods(resource, facts));
    }
    match id.kind {
        Kind::Kafka => unread.extend(unread_of_kafka(id, snapshot)),
        Kind::Connect if lacks_connectors(resource, facts) => unread.push("connectors"),
        Kind::Topic if facts.why_topic_unknown(resource).is_some() => unread.push("partitions"),
        _ => {}
    }
    unread
}

fn unread_of_pods(resource: &Resource, facts: &Facts) -> Vec<&'static str> {
    let owner = &resource.id;
    let mut unread = Vec::new();
    // A bridge runs as a Deployment.
    if owner.kind != Kind::Bridge && facts.why_unlisted(&[Kind::PodSet]).is_some() {
        unread.push("pod sets");
    }
    let Ok(pods) = facts.pods(&owner.namespace) else {
        unread.push("pods");
        return unread;
    };
    if facts.deployments(&owner.namespace).is_err() && !facts.short_deployments(resource).is_empty() {
        unread.push("deployments");
    }
    // Only an Event tells a pod that cannot get its volume from one that is starting.
    let has_unready_pod =
        pods.values().any(|pod| pod.owner == *owner && pod.is_ready == Some(false) && !pod.has_ended);
    if has_unready_pod && facts.events.get(&owner.namespace).is_some_and(Result::is_err) {
        unread.push("events");
    }
    unread
}

fn unread_of_kafka(kafka: &ResourceId, Snapshot { resources, facts }: &Snapshot) -> Vec<&'static str> {
    let behaviour = detect(kafka, &[resources], facts).behaviour();
    let cluster = Cluster::new(kafka, resources, resources, facts, behaviour);
    let mut unread = Vec::new();
    let may_have_pools = cluster.uses_pools || !cluster.uses_zookeeper;
    if may_have_pools && facts.why_incomplete(kafka).is_some() {
        unread.push("pools");
    }
    let has_claims =
        cluster.all_groups().any(|group| !persistent_volumes(group.effective_storage()).is_empty());
    if has_claims && facts.claims(&kafka.namespace).is_err() {
        unread.push("PVCs");
    }
    if facts.why_partitions_unknown(kafka).is_some() {
        unread.push("partitions");
    }
    if facts.state_of(kafka).is_some_and(|state| state.moving.is_err()) {
        unread.push("moves");
    }
    unread
}

/// A failed task shows only in its connector's status.
fn lacks_connectors(connect: &Resource, facts: &Facts) -> bool {
    if !connect.annotation_is(annotations::USE_CONNECTORS, "true") {
        return false;
    }
    let is_unlisted = facts.why_unlisted(&[Kind::Connector]).is_some();
    is_unlisted || !facts.unreadable.members(&connect.id, Kind::Connector).is_empty()
}
