//! A resource as a set holds it. Topics and users stay text until someone looks inside, which
//! takes a tenth of the memory.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::Value;

use super::kind::Kind;
use super::origin::Origin;
use super::resource::{CLUSTER_LABEL, Resource, ResourceId};
use crate::base::json::Json;

#[derive(Debug, Clone)]
pub struct Stored(Arc<Form>);

#[derive(Debug)]
struct Form {
    id: ResourceId,
    summary: Summary,
    origin: Option<Arc<Origin>>,
    json: Box<str>,
    whole: OnceLock<Box<Resource>>,
}

/// What the checks of other resources need to know about each of thousands.
#[derive(Debug, PartialEq)]
pub struct Summary {
    pub version: Box<str>,
    pub cluster_label: Option<Box<str>>,
    pub topic_name: Option<Box<str>>,
    /// The larger of a topic's replicas and its minimum ISR.
    pub brokers_needed: Option<i64>,
}

/// The fields behind an ID and a gist, read without building the rest.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head {
    api_version: String,
    metadata: HeadMetadata,
    spec: HeadSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HeadMetadata {
    name: String,
    namespace: String,
    labels: HeadLabels,
}

#[derive(Default, Deserialize)]
struct HeadLabels {
    #[serde(rename = "strimzi.io/cluster")]
    cluster: Option<Box<str>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HeadSpec {
    topic_name: Option<Box<str>>,
    replicas: Value,
    config: HeadConfig,
}

#[derive(Default, Deserialize)]
struct HeadConfig {
    #[serde(default, rename = "min.insync.replicas")]
    minimum_isr: Value,
}

/// Text with fewer maps and lists than serde's limit on depth is sure to parse later.
fn is_shallow(json: &str) -> bool {
    json.bytes().filter(|byte| matches!(byte, b'{' | b'[')).count() < 120
}

impl Stored {
    pub fn packed(resource: Resource) -> Self {
        let json = resource.id.kind.is_numerous().then(|| resource.body.to_string());
        let id = resource.id.clone();
        let summary = Summary::of(&resource);
        let origin = resource.origin.clone();
        match json.filter(|json| is_shallow(json)) {
            Some(json) => Self(Arc::new(Form {
                id,
                summary,
                origin,
                json: json.as_str().into(),
                whole: OnceLock::new(),
            })),
            None => resource.into(),
        }
    }

    /// An item of a list from the API server.
    pub fn from_json(kind: Kind, json: &str) -> serde_json::Result<Self> {
        let head = (kind.is_numerous() && is_shallow(json)).then(|| serde_json::from_str(json));
        let Some(Ok(Head { api_version, metadata, spec })) = head else {
            return Ok(Resource::of_kind(kind, serde_json::from_str(json)?).into());
        };
        let summary = Summary {
            version: api_version.rsplit('/').next().unwrap_or_default().into(),
            cluster_label: metadata.labels.cluster,
            topic_name: spec.topic_name,
            brokers_needed: spec.replicas.number().max(spec.config.minimum_isr.number()),
        };
        let id = ResourceId { kind, namespace: metadata.namespace, name: metadata.name, within: None };
        Ok(Self(Arc::new(Form { id, summary, origin: None, json: json.into(), whole: OnceLock::new() })))
    }

    pub fn id(&self) -> &ResourceId {
        &self.0.id
    }

    /// Tells this definition from any other of the same resource. Clones share it.
    pub fn handle(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn summary(&self) -> &Summary {
        &self.0.summary
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_deref()
    }

    pub fn kafka_id(&self) -> Option<ResourceId> {
        self.id().kafka(self.summary().cluster_label.as_deref())
    }

    /// The resource that its label names: its Kafka or, for a connector, its KafkaConnect.
    pub fn owner(&self) -> Option<ResourceId> {
        match (self.id().kind, &self.summary().cluster_label) {
            (Kind::Connector, label) => Some(self.id().sibling(Kind::Connect, label.as_ref()?)),
            _ => self.kafka_id(),
        }
    }

    fn unpack(&self) -> Resource {
        let body = serde_json::from_str(&self.0.json).unwrap_or_default();
        Resource { id: self.id().clone(), body, submitted: None, origin: self.0.origin.clone() }
    }

    /// The resource, which stays unpacked from then on.
    pub fn parse_cached(&self) -> &Resource {
        self.0.whole.get_or_init(|| self.unpack().into())
    }

    /// The resource for a moment. A loop over a fleet uses this.
    pub fn parse(&self) -> Cow<'_, Resource> {
        self.0.whole.get().map_or_else(|| Cow::Owned(self.unpack()), |whole| Cow::Borrowed(&**whole))
    }

    /// False only when the text is certainly nowhere in the resource.
    pub fn may_mention(&self, text: &str) -> bool {
        self.0.json.is_empty() || self.0.json.contains(text)
    }

    pub fn has_same_body(&self, other: &Self) -> bool {
        (!self.0.json.is_empty() && self.0.json == other.0.json) || self.parse().body == other.parse().body
    }
}

impl Summary {
    fn of(resource: &Resource) -> Self {
        let minimum_isr = resource.at("spec.config")["min.insync.replicas"].number();
        Self {
            version: resource.version().into(),
            cluster_label: resource.label(CLUSTER_LABEL).map(Into::into),
            topic_name: resource.at("spec.topicName").as_str().map(Into::into),
            brokers_needed: resource.at("spec.replicas").number().max(minimum_isr),
        }
    }
}

impl From<Resource> for Stored {
    fn from(resource: Resource) -> Self {
        let id = resource.id.clone();
        let summary = Summary::of(&resource);
        let origin = resource.origin.clone();
        Self(Arc::new(Form { id, summary, origin, json: Box::default(), whole: Box::new(resource).into() }))
    }
}

/// Sets order these by their ID alone.
impl Ord for Stored {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.id().cmp(other.id())
    }
}

impl PartialOrd for Stored {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Stored {}

impl std::borrow::Borrow<ResourceId> for Stored {
    fn borrow(&self) -> &ResourceId {
        self.id()
    }
}
