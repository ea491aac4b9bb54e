//! One Strimzi resource, and a set of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::origin::Origin;
use super::{Kind, annotations};
use crate::base::json::Json;
use crate::base::path::FieldPath;

pub const CLUSTER_LABEL: &str = "strimzi.io/cluster";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResourceId {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl ResourceId {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn sibling(&self, kind: Kind, name: &str) -> Self {
        Self::new(kind, &self.namespace, name)
    }
}

/// Spelled so that it can be pasted into a command.
impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

#[derive(Debug, Clone)]
pub struct Resource {
    pub id: ResourceId,
    /// What the operator reads. Untyped, so that writing it back drops no field.
    pub body: Value,
    /// What the user wrote, where the server has since pruned or completed it.
    pub submitted: Option<Arc<Value>>,
    pub origin: Option<Arc<Origin>>,
}

impl Resource {
    pub fn new(body: Value) -> Self {
        Self::of_kind(Kind::named(body["kind"].text()), body)
    }

    pub fn of_kind(kind: Kind, body: Value) -> Self {
        let id = ResourceId::new(kind, body.at("metadata.namespace").text(), body.at("metadata.name").text());
        Self { id, body, submitted: None, origin: None }
    }

    pub fn with_body(&self, body: Value) -> Self {
        Self { id: self.id.clone(), body, submitted: None, origin: self.origin.clone() }
    }

    pub fn as_written(&self) -> &Value {
        self.submitted.as_deref().unwrap_or(&self.body)
    }

    pub fn at(&self, dotted: &str) -> &Value {
        self.body.at(dotted)
    }

    /// The version part of `apiVersion`.
    pub fn version(&self) -> &str {
        self.body["apiVersion"].text().rsplit('/').next().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.at("metadata.uid").text()
    }

    pub fn generation(&self) -> i64 {
        self.at("metadata.generation").as_i64().unwrap_or(0)
    }

    pub fn observed_generation(&self) -> i64 {
        self.at("status.observedGeneration").as_i64().unwrap_or(0)
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.at("metadata.annotations")[name].as_str()
    }

    /// The operator ignores letter case in the values of its switches.
    pub fn annotation_is(&self, name: &str, value: &str) -> bool {
        self.annotation(name).is_some_and(|set| set.eq_ignore_ascii_case(value))
    }

    /// The manifest that `kubectl apply` last sent, before the server pruned it.
    pub fn last_applied(&self) -> Option<Value> {
        serde_json::from_str(self.annotation(LAST_APPLIED)?).ok().filter(Value::is_object)
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.at("metadata.labels")[name].as_str()
    }

    pub fn cluster_label_path() -> FieldPath {
        FieldPath::dotted("metadata.labels").key(CLUSTER_LABEL)
    }

    pub fn cluster_name(&self) -> Option<&str> {
        if self.id.kind == Kind::Kafka { Some(&self.id.name) } else { self.label(CLUSTER_LABEL) }
    }

    /// The Kafka that this resource is, or is labelled for. A pool with no label belongs to a
    /// nameless one, so that its storage is still judged.
    pub fn kafka_id(&self) -> Option<ResourceId> {
        let label = self.label(CLUSTER_LABEL);
        let name = match self.id.kind {
            Kind::Kafka => &self.id.name,
            Kind::NodePool => label.unwrap_or_default(),
            Kind::Topic | Kind::User | Kind::Rebalance => label?,
            _ => return None,
        };
        Some(self.id.sibling(Kind::Kafka, name))
    }

    /// The resource whose reconciliation covers this one.
    pub fn reconciled_with(&self) -> ResourceId {
        let kafka = self.kafka_id().filter(|_| self.id.kind == Kind::NodePool);
        kafka.unwrap_or_else(|| self.id.clone())
    }

    /// Unlike the other switches, this one is compared in its exact letter case.
    pub fn is_managed(&self) -> bool {
        self.annotation(annotations::MANAGED) != Some("false")
    }

    pub fn is_paused(&self) -> bool {
        self.id.kind != Kind::NodePool && self.annotation_is(annotations::PAUSE, "true")
    }
}

/// Resources by ID. Cheap to clone, since an edit is judged as two sets that mostly agree.
#[derive(Debug, Clone, Default)]
pub struct Resources {
    by_id: BTreeMap<ResourceId, Arc<Resource>>,
    by_kafka: BTreeMap<ResourceId, BTreeSet<ResourceId>>,
}

impl Resources {
    pub fn insert(&mut self, resource: Resource) {
        self.remove(&resource.id);
        if let Some(kafka) = resource.kafka_id() {
            self.by_kafka.entry(kafka).or_default().insert(resource.id.clone());
        }
        self.by_id.insert(resource.id.clone(), Arc::new(resource));
    }

    pub fn remove(&mut self, id: &ResourceId) {
        let kafka = self.by_id.remove(id).and_then(|resource| resource.kafka_id());
        if let Some(members) = kafka.and_then(|kafka| self.by_kafka.get_mut(&kafka)) {
            members.remove(id);
        }
    }

    pub fn get(&self, id: &ResourceId) -> Option<&Resource> {
        self.by_id.get(id).map(Arc::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Resource> {
        self.by_id.values().map(Arc::as_ref)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Resource> {
        self.starting_at(ResourceId::new(kind, "", "")).take_while(move |found| found.id.kind == kind)
    }

    pub fn in_namespace<'a>(&'a self, kind: Kind, namespace: &'a str) -> impl Iterator<Item = &'a Resource> {
        self.starting_at(ResourceId::new(kind, namespace, ""))
            .take_while(move |found| found.id.kind == kind && found.id.namespace == namespace)
    }

    fn starting_at(&self, first: ResourceId) -> impl Iterator<Item = &Resource> {
        self.by_id.range(first..).map(|(_, resource)| resource.as_ref())
    }

    /// The resources of one kind that are labelled for a Kafka, by name.
    pub fn members(&self, kafka: &ResourceId, kind: Kind) -> Vec<&Resource> {
        let members = self.by_kafka.get(kafka).into_iter();
        let from_kind = members.flat_map(|ids| ids.range(kafka.sibling(kind, "")..));
        from_kind.take_while(|id| id.kind == kind).filter_map(|id| self.get(id)).collect()
    }

    /// Every Kafka that exists or that a pool names.
    pub fn clusters(&self) -> BTreeSet<ResourceId> {
        let nodes = self.of_kind(Kind::Kafka).chain(self.of_kind(Kind::NodePool));
        nodes.filter_map(Resource::kafka_id).collect()
    }
}

impl Extend<Resource> for Resources {
    fn extend<I: IntoIterator<Item = Resource>>(&mut self, resources: I) {
        for resource in resources {
            self.insert(resource);
        }
    }
}

impl FromIterator<Resource> for Resources {
    fn from_iter<I: IntoIterator<Item = Resource>>(resources: I) -> Self {
        let mut set = Self::default();
        set.extend(resources);
        set
    }
}
