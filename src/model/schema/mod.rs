//! CRD schemas, from CRD objects or from the server's OpenAPI document.

mod format;
pub mod shape;
pub mod validate;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::snapshot::Served;
use super::{Component, Kind};
use crate::base::json::Json;
use crate::base::path::{FieldPath, Step};

pub use validate::{Fault, Violation};

/// The part of OpenAPI that Strimzi's CRDs use.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    #[serde(rename = "type")]
    json_type: Option<String>,
    properties: BTreeMap<String, Arc<Schema>>,
    additional_properties: Option<Additional>,
    items: Option<Arc<Schema>>,
    required: Vec<String>,
    #[serde(rename = "enum")]
    choices: Vec<Value>,
    minimum: Option<f64>,
    maximum: Option<f64>,
    min_items: Option<usize>,
    pattern: Option<String>,
    nullable: bool,
    one_of: Vec<Schema>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    keeps_unknown: bool,
    #[serde(rename = "x-kubernetes-int-or-string")]
    int_or_string: bool,
    #[serde(rename = "x-kubernetes-validations")]
    rules: Vec<Arc<CelRule>>,
    #[serde(skip)]
    format: Option<format::TextFormat>,
    #[serde(skip)]
    compiled_pattern: OnceLock<Option<regex_lite::Regex>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
enum Additional {
    Allowed(bool),
    Typed(Arc<Schema>),
}

#[derive(Debug, Deserialize)]
struct CelRule {
    rule: String,
    message: Option<String>,
    #[serde(skip)]
    compiled: OnceLock<Option<cel::Program>>,
}

impl Schema {
    /// Adds what the API server enforces beyond the CRD's own schema.
    pub fn for_resource(mut self, kind: Kind) -> Self {
        // The count behind a scale subresource cannot be negative.
        let spec = if Component::stateless(kind).is_some() { self.properties.get_mut("spec") } else { None };
        if let Some(count) = spec.and_then(|spec| Arc::make_mut(spec).properties.get_mut("replicas")) {
            Arc::make_mut(count).minimum.get_or_insert(0.0);
        }
        let text = json!({"type": "string"});
        let labels = json!({"type": "object", "additionalProperties": {"type": "string", "nullable": true}});
        let free = json!({"x-kubernetes-preserve-unknown-fields": true});
        let envelope = json!({"apiVersion": text, "kind": text, "metadata": {"type": "object", "properties": {
            "name": text,
            "namespace": text, "generateName": text, "uid": text, "resourceVersion": text, "selfLink": text,
            "creationTimestamp": text, "deletionTimestamp": text, "labels": labels, "annotations": labels,
            "generation": free, "deletionGracePeriodSeconds": free, "finalizers": free,
            "ownerReferences": free, "managedFields": free,
        }}});
        self.properties.extend(serde_json::from_value::<BTreeMap<_, _>>(envelope).unwrap_or_default());
        if let Some(metadata) = self.properties.get_mut("metadata") {
            let name = Self {
                json_type: Some("string".to_owned()),
                format: Some(format::TextFormat::Name),
                ..Self::default()
            };
            Arc::make_mut(metadata).properties.insert("name".to_owned(), name.into());
        }
        self
    }

    /// Whether a field exists. None when it would sit where any field is allowed.
    pub fn declares(&self, dotted: &str) -> Option<bool> {
        let (parent, field) = dotted.rsplit_once('.')?;
        let parent = self.at(&FieldPath::dotted(parent)).filter(|parent| !parent.properties.is_empty())?;
        let declared = parent.properties.contains_key(field);
        (declared || !parent.keeps_unknown).then_some(declared)
    }

    pub fn at(&self, path: &FieldPath) -> Option<&Self> {
        path.0.iter().try_fold(self, |schema, step| match step {
            Step::Key(key) => schema.properties.get(key).map(Arc::as_ref),
            Step::Index(_) => schema.items.as_deref(),
        })
    }

    pub fn is_integer(&self) -> bool {
        self.json_type.as_deref() == Some("integer")
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.properties.keys().map(String::as_str)
    }

    /// Where a field of this name and value would be valid, nearest to where it was found.
    pub fn home_of(&self, found: &FieldPath, value: &Value) -> Option<String> {
        let mut homes = Vec::new();
        self.collect_homes(found.last_key(), &mut Vec::new(), &mut homes);
        homes.retain(|(path, schema)| {
            path.0.first() != Some(&Step::Key("status".to_owned()))
                && schema.violations(value).iter().all(|v| v.path.0.len() > 1)
        });
        let shared = |home: &FieldPath| {
            let same = |(a, b): &(&Step, &Step)| a == b || matches!((a, b), (Step::Index(_), Step::Index(_)));
            home.0.iter().zip(&found.0).take_while(same).count()
        };
        // The fewest steps up and down; among equals, the brokers' section before the others.
        let distance = |home: &FieldPath| {
            home.keys().count() + found.keys().count()
                - 2 * FieldPath(home.0[..shared(home)].to_vec()).keys().count()
        };
        let (home, _) = homes
            .into_iter()
            .min_by_key(|(home, _)| (distance(home), home.keys().nth(1) != Some("kafka")))?;
        let kept = FieldPath(found.0[..shared(&home)].to_vec());
        let rest = FieldPath(home.0[shared(&home)..].to_vec()).pattern();
        let dot = if kept.0.is_empty() || rest.starts_with('[') { "" } else { "." };
        Some(format!("{kept}{dot}{rest}"))
    }

    fn collect_homes<'a>(
        &'a self,
        name: &str,
        trail: &mut Vec<Option<&'a str>>,
        homes: &mut Vec<(FieldPath, &'a Self)>,
    ) {
        let fields = self.properties.iter().map(|(key, schema)| (Some(key.as_str()), schema.as_ref()));
        for (key, schema) in fields.chain(self.items.as_deref().map(|items| (None, items))) {
            trail.push(key);
            if key == Some(name) {
                let steps =
                    trail.iter().map(|key| key.map_or(Step::Index(0), |key| Step::Key(key.to_owned())));
                homes.push((FieldPath(steps.collect()), schema));
            }
            schema.collect_homes(name, trail, homes);
            trail.pop();
        }
    }
}

/// Kept as text until used: a command rarely needs more than two of a megabyte's worth.
#[derive(Debug)]
struct LazySchema {
    text: Box<RawValue>,
    parsed: OnceLock<Option<Schema>>,
}

#[derive(Debug, Clone, Default)]
pub struct Schemas(BTreeMap<Kind, BTreeMap<String, Arc<LazySchema>>>);

impl Schemas {
    fn add(&mut self, kind: Kind, version: &str, text: Box<RawValue>) {
        let schema = Arc::new(LazySchema { text, parsed: OnceLock::new() });
        self.0.entry(kind).or_default().insert(version.to_owned(), schema);
    }

    pub fn get(&self, kind: Kind, version: &str) -> Option<&Schema> {
        let lazy = self.0.get(&kind)?.get(version)?;
        lazy.parsed
            .get_or_init(|| {
                serde_json::from_str(lazy.text.get()).ok().map(|schema: Schema| schema.for_resource(kind))
            })
            .as_ref()
    }

    /// Takes in a CustomResourceDefinition, and notes the versions that it serves.
    pub fn add_crd(&mut self, crd: &Value, served: &mut Served) {
        let kind = Kind::named(crd.at("spec.names.kind").text());
        for version in crd.at("spec.versions").items().iter().filter(|version| version["served"] != false) {
            served.add(kind, version["name"].text());
            let schema = [version.at("schema.openAPIV3Schema"), crd.at("spec.validation.openAPIV3Schema")];
            let mut schema = schema.into_iter().find(|schema| schema.is_object()).cloned();
            let prunes = crd["apiVersion"] == "apiextensions.k8s.io/v1"
                || crd.at("spec.preserveUnknownFields") == false;
            if !prunes && let Some(schema) = schema.as_mut() {
                open_bare_maps(schema);
            }
            let text = schema.as_ref().map(serde_json::value::to_raw_value);
            if let Some(Ok(text)) = text {
                self.add(kind, version["name"].text(), text);
            }
        }
    }

    /// Takes in the document at `/openapi/v3/apis/<group>/<version>`.
    pub fn add_openapi(&mut self, document: &[u8]) -> serde_json::Result<()> {
        #[derive(Deserialize)]
        struct Document {
            components: Components,
        }
        #[derive(Deserialize)]
        struct Components {
            schemas: BTreeMap<String, Box<RawValue>>,
        }
        for (name, text) in serde_json::from_slice::<Document>(document)?.components.schemas {
            if let Some((version, kind)) =
                name.strip_prefix("io.strimzi.kafka.").and_then(|rest| rest.split_once('.'))
            {
                self.add(Kind::named(kind), version, text);
            }
        }
        Ok(())
    }
}

/// A CRD that does not prune has no need to mark a free-form map as one.
fn open_bare_maps(schema: &mut Value) {
    if schema["type"] == "object" && schema["properties"].is_null() {
        schema["x-kubernetes-preserve-unknown-fields"] = true.into();
    }
    for inner in schema.as_object_mut().into_iter().flat_map(Map::values_mut) {
        open_bare_maps(inner);
    }
}
