//! What is known beside the Strimzi resources themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::claim::Claim;
use super::class::Class;
use super::cluster_operator::{ClusterOperator, Operators};
use super::contents::Contents;
use super::deployment::{Deployment, wanted_deployments};
use super::entrance::{Entrance, Probe};
use super::event::Event;
use super::partitions::KafkaState;
use super::pod::Pod;
use super::record::Record;
use super::release::{NamedRelease, Pin};
use super::right::Right;
use super::schema::{Schema, Schemas};
use super::workload::Workload;
use super::{Kind, Resource, ResourceId, Resources};
use crate::base::json::Json;

/// A value, or the reason why it could not be read.
pub type Known<T> = Result<T, String>;

pub const LEFT_ALONE: &str = "this command is only for Strimzi's kinds";
pub const NEEDS_RECURSIVE: &str = "nested folders need -R";
pub const NO_CLUSTER: &str = "no cluster was read";

#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub resources: Resources,
    pub facts: Facts,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Source {
    Cluster,
    /// Files that stand for what is running.
    Baseline,
    /// Files that may never have been applied, and may be only part of a cluster.
    #[default]
    Files,
}

#[derive(Debug, Clone, Default)]
pub struct Facts {
    pub source: Source,
    /// When the snapshot was taken.
    pub now: Timestamp,
    pub release_flag: Option<NamedRelease>,
    pub pin: Option<Pin>,
    pub operators: Option<Operators>,
    /// By namespace, oldest first.
    pub events: BTreeMap<String, Known<Vec<Event>>>,
    /// What each Kafka said of itself. Empty without `--kafka`.
    pub kafka: BTreeMap<ResourceId, Known<Arc<KafkaState>>>,
    /// The facts before an edit, where the edit changes them too.
    pub earlier: Option<Arc<Facts>>,
    /// The Kafkas and Connect clusters that other environments define, by name.
    pub elsewhere: Arc<BTreeSet<(Kind, String)>>,
    /// All of those in the repository, when the whole of it was read.
    pub in_repository: Arc<BTreeSet<(Kind, String)>>,
    /// Some files were not read, so what is not found may still exist.
    pub has_unread_files: bool,
    pub served: Served,
    pub schemas: Option<Known<Schemas>>,
    /// Kinds that could not be listed, with the reason.
    pub unlisted: BTreeMap<Kind, String>,
    /// The names and labels of stored resources that could not be parsed.
    pub unreadable: Resources,
    /// By namespace and name.
    pub workloads: BTreeMap<(String, String), Workload>,
    /// By namespace, then name.
    pub claims: BTreeMap<String, Known<BTreeMap<String, Claim>>>,
    /// The storage classes.
    pub classes: Option<Known<BTreeMap<String, Class>>>,
    pub causes: Causes,
    /// By Kafka, then by outside listener. Empty without `status --kafka`.
    pub probes: BTreeMap<ResourceId, BTreeMap<String, Vec<Probe>>>,
    /// The `storedVersions` of each CRD, by its name.
    pub stored_versions: Option<Known<BTreeMap<String, Vec<String>>>>,
    /// The Secrets and ConfigMaps that were asked for by name. None for one that does not exist.
    pub contents: BTreeMap<ResourceId, Known<Option<Contents>>>,
    pub platform: Option<Platform>,
    /// By namespace, then name.
    pub pods: BTreeMap<String, Known<BTreeMap<String, Pod>>>,
    /// By namespace, then name. Read only where one of them seems to lack a pod.
    pub deployments: BTreeMap<String, Known<BTreeMap<String, Deployment>>>,
    /// The objects of other kinds in the files of an `apply`, which it neither compares nor writes.
    pub left_in_files: BTreeSet<ResourceId>,
    /// The files are known to be only a part of what runs.
    pub is_partial: bool,
    /// The release is a stop on the route of an upgrade, and does not run yet.
    pub is_on_route: bool,
    /// Applied records from the local database.
    pub records: Vec<Record>,
}

/// What is read only to find out why something does not work, or will not.
#[derive(Debug, Clone, Default)]
pub struct Causes {
    /// By pod, the line of its log that tells why it crashed. None for a log that does not tell.
    pub crashes: BTreeMap<ResourceId, Known<Option<String>>>,
    /// Whether each is granted.
    pub rights: BTreeMap<Right, Known<bool>>,
    pub entrances: BTreeMap<Kind, Known<Vec<Entrance>>>,
    pub ingress_classes: Option<Known<BTreeMap<String, Class>>>,
    /// By namespace and the kind that they are about, oldest first.
    pub events: BTreeMap<(String, Kind), Known<Vec<Event>>>,
}

impl Causes {
    pub fn add(&mut self, more: Self) {
        self.crashes.extend(more.crashes);
        self.rights.extend(more.rights);
        self.entrances.extend(more.entrances);
        self.ingress_classes = more.ingress_classes.or(self.ingress_classes.take());
        self.events.extend(more.events);
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Platform {
    /// The x of Kubernetes 1.x.
    pub kubernetes: Option<u32>,
    pub is_openshift: bool,
}

fn read<T>(known: Option<&Known<T>>) -> Known<&T> {
    known.ok_or(NO_CLUSTER)?.as_ref().map_err(String::clone)
}

impl Facts {
    pub fn schema(&self, kind: Kind, version: &str) -> Option<&Schema> {
        self.schemas.as_ref()?.as_ref().ok()?.get(kind, version)
    }

    /// The reason for the first of these kinds that could not be listed.
    pub fn why_unlisted<'k>(&self, kinds: impl IntoIterator<Item = &'k Kind>) -> Option<&str> {
        kinds.into_iter().find_map(|kind| self.unlisted.get(kind)).map(String::as_str)
    }

    /// Why a resource that is not in the snapshot may exist all the same.
    pub fn why_absent(&self, id: &ResourceId) -> Option<String> {
        let unreadable =
            self.unreadable.get(id).map(|_| format!("{id} is stored in a form that cannot be parsed"));
        unreadable.or(self.unlisted.get(&id.kind).cloned())
    }

    /// Why the Kafka or one of its pools may be missing from the snapshot.
    pub fn why_incomplete(&self, kafka: &ResourceId) -> Option<String> {
        let pool = self.unreadable.members(kafka, Kind::NodePool).first().map(|pool| pool.id.clone());
        self.why_absent(kafka).or_else(|| self.why_absent(&pool.unwrap_or(kafka.sibling(Kind::NodePool, ""))))
    }

    pub fn claims(&self, namespace: &str) -> Known<&BTreeMap<String, Claim>> {
        read(self.claims.get(namespace))
    }

    pub fn contents(&self, object: &ResourceId) -> Known<Option<&Contents>> {
        read(self.contents.get(object)).map(Option::as_ref)
    }

    pub fn platform(&self) -> Known<Platform> {
        Ok(self.platform.ok_or(NO_CLUSTER)?)
    }

    pub fn pods(&self, namespace: &str) -> Known<&BTreeMap<String, Pod>> {
        read(self.pods.get(namespace))
    }

    pub fn deployments(&self, namespace: &str) -> Known<&BTreeMap<String, Deployment>> {
        read(self.deployments.get(namespace))
    }

    /// The names of the resource's Deployments that have fewer pods than its spec asks for.
    pub fn short_deployments(&self, owner: &Resource) -> Vec<String> {
        let Ok(pods) = self.pods(&owner.id.namespace) else { return Vec::new() };
        // The operator turns to these only once a Kafka has its nodes.
        if owner.id.kind == Kind::Kafka && pods.values().all(|pod| pod.owner != owner.id) {
            return Vec::new();
        }
        let mut short = Vec::new();
        for (deployment, wanted) in wanted_deployments(owner) {
            let prefix = format!("{deployment}-");
            let is_its_own = |(name, pod): &(&String, &Pod)| {
                pod.owner == owner.id && name.starts_with(&prefix) && !pod.has_ended && !pod.is_terminating
            };
            if pods.iter().filter(is_its_own).count() < wanted {
                short.push(deployment);
            }
        }
        short
    }

    pub fn operator_for(&self, namespace: &str) -> Option<&ClusterOperator> {
        self.operators.as_ref()?.serving(namespace)
    }

    /// None when it was not asked, or did not answer.
    pub fn state_of(&self, kafka: &ResourceId) -> Option<&KafkaState> {
        self.kafka.get(kafka)?.as_deref().ok()
    }

    /// Why Kafka's answer lacks some or all of its partitions. None when it was not asked.
    pub fn why_partitions_unknown(&self, kafka: &ResourceId) -> Option<String> {
        match self.kafka.get(kafka)? {
            Ok(state) => state.why_incomplete(),
            Err(reason) => Some(reason.clone()),
        }
    }

    /// The same for one KafkaTopic, to which an error for another topic does not matter.
    pub fn why_topic_unknown(&self, topic: &Resource) -> Option<String> {
        let kafka = topic.kafka_id()?;
        if self.state_of(&kafka).is_some_and(|state| state.knows(topic.topic_name())) {
            return None;
        }
        self.why_partitions_unknown(&kafka)
    }

    /// The latest first.
    pub fn events_of<'a>(
        &'a self,
        namespace: &str,
        pod: &'a str,
    ) -> impl Iterator<Item = &'a Event> + use<'a> {
        self.events
            .get(namespace)
            .into_iter()
            .flatten()
            .flatten()
            .rev()
            .filter(move |event| event.object == pod)
    }

    pub fn classes(&self) -> Known<&BTreeMap<String, Class>> {
        read(self.classes.as_ref())
    }

    pub fn ingress_classes(&self) -> Known<&BTreeMap<String, Class>> {
        read(self.causes.ingress_classes.as_ref())
    }

    pub fn entrances(&self, kind: Kind) -> Known<&Vec<Entrance>> {
        read(self.causes.entrances.get(&kind))
    }

    pub fn events_about(&self, namespace: &str, kind: Kind) -> Known<&Vec<Event>> {
        read(self.causes.events.get(&(namespace.to_owned(), kind)))
    }

    pub fn stored_versions(&self) -> Known<&BTreeMap<String, Vec<String>>> {
        read(self.stored_versions.as_ref())
    }

    pub fn workload(&self, beside: &ResourceId, name: &str) -> Option<&Workload> {
        self.workloads.get(&(beside.namespace.clone(), name.to_owned()))
    }

    /// Takes in a StrimziPodSet or a StatefulSet. Where both exist, the PodSet counts.
    pub fn add_workload(&mut self, resource: &Resource) {
        let key = (resource.id.namespace.clone(), resource.id.name.clone());
        if resource.id.kind == Kind::PodSet || !self.workloads.contains_key(&key) {
            self.workloads.insert(key, Workload::of(resource));
        }
    }
}

/// The API versions of each kind, in the order in which to use them.
#[derive(Debug, Clone, Default)]
pub struct Served(BTreeMap<Kind, Vec<String>>);

impl Served {
    /// v1beta2 comes before v1: where both are served there is no conversion, so reading or
    /// writing through v1 would silently drop the fields that only v1beta2 has.
    pub const PREFERENCE: [&str; 4] = ["v1beta2", "v1", "v1beta1", "v1alpha1"];

    pub fn add(&mut self, kind: Kind, version: &str) {
        let versions = self.0.entry(kind).or_default();
        versions.push(version.to_owned());
        versions.sort_by_key(|version| {
            Self::PREFERENCE.iter().position(|known| known == version).unwrap_or(usize::MAX)
        });
        versions.dedup();
    }

    pub fn versions(&self, kind: Kind) -> &[String] {
        self.0.get(&kind).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.0.contains_key(&kind)
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> + '_ {
        self.0.keys().copied()
    }
}

/// A CRD's name, and the API versions in which objects may still be stored.
pub fn stored_versions(crd: &Value) -> (String, Vec<String>) {
    let versions = crd.at("status.storedVersions").items().iter().map(|version| version.text().to_owned());
    (crd.at("metadata.name").text().to_owned(), versions.collect())
}
