//! One Strimzi resource, and a set of them.

use std::fmt;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::kind::FILE;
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
    /// Only in a report that covers several: which of them it is in.
    #[serde(flatten, skip_deserializing)]
    pub within: Option<Arc<Within>>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Within {
    Overlay(String),
    /// Of a resource that several files define.
    File(String),
    Context(String),
}

impl Within {
    pub fn name(&self) -> &str {
        let (Self::Overlay(name) | Self::File(name) | Self::Context(name)) = self;
        name
    }
}

impl ResourceId {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned(), within: None }
    }

    pub(super) fn kafka(&self, label: Option<&str>) -> Option<Self> {
        let name = match self.kind {
            Kind::Kafka => &self.name,
            Kind::NodePool => label.unwrap_or_default(),
            Kind::Topic | Kind::User | Kind::Rebalance => label?,
            _ => return None,
        };
        Some(self.sibling(Kind::Kafka, name))
    }

    pub fn sibling(&self, kind: Kind, name: &str) -> Self {
        Self::new(kind, &self.namespace, name)
    }
}

/// Spelled so that it can be pasted into a command.
impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == FILE { f.write_str(&self.name) } else { write!(f, "{}/{}", self.kind, self.name) }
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

    /// The field managers that own something under this JSON pointer into `managedFields`.
    pub fn writers_of(&self, pointer: &str) -> Vec<&str> {
        let entries = self.at("metadata.managedFields").items().iter();
        entries
            .filter(|entry| entry["fieldsV1"].pointer(pointer).is_some())
            .map(|entry| entry["manager"].text())
            .collect()
    }

    /// When the fields under this JSON pointer into `managedFields` were last written, to the second.
    pub fn written_at(&self, pointer: &str) -> Option<Timestamp> {
        let entries = self.at("metadata.managedFields").items().iter();
        let owners = entries.filter(|entry| entry["fieldsV1"].pointer(pointer).is_some());
        owners.filter_map(|entry| entry["time"].text().parse().ok()).max()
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
        self.id.kafka(self.label(CLUSTER_LABEL))
    }

    /// The KafkaConnect that a connector is labelled for.
    pub fn connect_id(&self) -> Option<ResourceId> {
        if self.id.kind != Kind::Connector {
            return None;
        }
        let label = self.label(CLUSTER_LABEL)?;
        Some(self.id.sibling(Kind::Connect, label))
    }

    /// The name that a KafkaTopic's topic has in Kafka.
    pub fn topic_name(&self) -> &str {
        self.at("spec.topicName").as_str().unwrap_or(&self.id.name)
    }

    /// The resource whose reconciliation covers this one.
    pub fn reconciled_with(&self) -> ResourceId {
        let kafka = if self.id.kind == Kind::NodePool { self.kafka_id() } else { None };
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
