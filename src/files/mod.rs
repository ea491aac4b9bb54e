//! Manifest files as resources, with the position of every field.

mod crds;
pub mod input;

mod placeholders;
mod scalar;
mod yaml;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::base::path::{FieldPath, Step};
use crate::base::words;
use crate::model::kind::{CORE_GROUP, KAFKA_GROUP};
use crate::model::origin::{Location, Origin};
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::{Claim, Facts};
use crate::model::{Kind, Resource, Resources};
use yaml::Document;

pub use crds::read_crds;

#[derive(Debug, Default)]
pub struct Manifests {
    /// In the order of the files. The same resource may come twice.
    pub strimzi: Vec<Resource>,
    pub others: Vec<Resource>,
    /// Documents with no `kind`, such as Helm values.
    kindless: Vec<Location>,
    names: Vec<String>,
}

impl Manifests {
    /// A resource that names no namespace is put into `namespace`.
    pub fn read(paths: &[PathBuf], recursive: bool, namespace: &str) -> Result<Self> {
        let mut manifests =
            Self { names: paths.iter().map(|path| input::name(path)).collect(), ..Self::default() };
        for path in input::expand(paths, recursive)? {
            let file = Arc::from(input::name(&path));
            let (strimzi, kindless) = (manifests.strimzi.len(), manifests.kindless.len());
            for document in input::read(&path)? {
                manifests.add(&file, document, namespace)?;
            }
            // Beside manifests, such a document is likely the second half of one.
            if let Some(place) =
                manifests.kindless.get(kindless).filter(|_| manifests.strimzi.len() > strimzi)
            {
                return Err(Failure::new(format!("{place}: this document has no kind"))
                    .hint("Add one, or remove a stray --- above it."));
            }
        }
        Ok(manifests)
    }

    fn add(&mut self, file: &Arc<str>, document: Document, namespace: &str) -> Result<()> {
        if document.value["kind"].text().ends_with("List") && document.value["items"].is_array() {
            return list_items(document).try_for_each(|item| self.add(file, item, namespace));
        }
        let Document { mut value, marks, duplicates } = document;
        let origin = Origin { file: file.clone(), marks, duplicates };
        let is_strimzi =
            is_strimzi(&value).map_err(|failure| failure.during(origin.locate(&FieldPath::default())))?;
        if value["kind"].text().is_empty() {
            self.kindless.push(origin.locate(&FieldPath::default()));
            return Ok(());
        }
        if value["metadata"].is_object() && value.at("metadata.namespace").is_blank() {
            value["metadata"]["namespace"] = namespace.into();
        }
        let resource = Resource { origin: Some(Arc::new(origin)), ..Resource::new(value) };
        if is_strimzi {
            placeholders::refuse(&resource)?;
            self.strimzi.push(resource);
        } else {
            self.others.push(resource);
        }
        Ok(())
    }

    /// Input with nothing to check must never pass for clean.
    pub fn require_strimzi(self) -> Result<Self> {
        if !self.strimzi.is_empty() {
            return Ok(self);
        }
        let found = self.describe_others().map(|others| format!(", only {others}")).unwrap_or_default();
        Err(Failure::new(format!(
            "no Strimzi resource in {}{found}; nothing was checked",
            words::list(&self.names)
        ))
        .hint("Check the path, add -R for nested folders, or render templates first."))
    }

    pub fn describe_others(&self) -> Option<String> {
        let others = self.others.iter().map(|other| other.id.to_string());
        let kindless = (!self.kindless.is_empty())
            .then(|| format!("{} with no kind", words::count(self.kindless.len(), "document")));
        Some(words::some_of(kindless.into_iter().chain(others), 12)).filter(|list| !list.is_empty())
    }

    /// The resources as one set, which a second, different definition would make ambiguous.
    pub fn to_set(&self) -> Result<Resources> {
        let mut set = Resources::default();
        for resource in self.strimzi.iter().filter(|resource| resource.id.kind != Kind::PodSet) {
            if let Some(first) = set.get(&resource.id).filter(|first| first.body != resource.body) {
                let places = [first, resource]
                    .map(|twin| twin.origin.as_ref().map(|origin| origin.locate(&FieldPath::default())));
                let problem =
                    format!("{} is defined twice, at {}", resource.id, words::list(places.iter().flatten()));
                return Err(
                    Failure::new(problem).hint("Keep one, or give one environment's files at a time.")
                );
            }
            set.insert(resource.clone());
        }
        Ok(set)
    }

    /// The resources in sets that can each be one cluster: all together, or file by file when a
    /// folder holds variants of the same resource.
    pub fn into_consistent_sets(self) -> Vec<Resources> {
        let mut ids = std::collections::HashSet::new();
        if self.strimzi.iter().all(|resource| ids.insert(&resource.id)) {
            return vec![self.strimzi.into_iter().collect()];
        }
        let mut sets: Vec<Resources> = Vec::new();
        let mut current_file = None;
        for resource in self.strimzi {
            let file = resource.origin.as_ref().map(|origin| origin.file.clone());
            match sets.last_mut().filter(|set| file == current_file && set.get(&resource.id).is_none()) {
                Some(set) => set.insert(resource),
                None => sets.push(Resources::from_iter([resource])),
            }
            current_file = file;
        }
        sets
    }

    /// A dump of a namespace can hold the operator's own inputs.
    pub fn add_evidence(&self, facts: &mut Facts) {
        for resource in self.strimzi.iter().chain(&self.others) {
            let kind = resource.id.kind.name();
            if resource.id.kind == Kind::PodSet || kind == "StatefulSet" {
                facts.add_workload(resource);
            } else if kind == "PersistentVolumeClaim" && resource.label(CLUSTER_LABEL).is_some() {
                let claims = facts.claims.entry(resource.id.namespace.clone()).or_insert(Ok(BTreeMap::new()));
                if let Ok(claims) = claims {
                    claims.insert(resource.id.name.clone(), Claim::of(resource));
                }
            }
        }
    }
}

fn list_items(list: Document) -> impl Iterator<Item = Document> {
    let Document { mut value, marks, duplicates } = list;
    let items = if let Value::Array(items) = value["items"].take() { items } else { Vec::new() };
    let items_key = Step::Key("items".to_owned());
    let item_marks =
        marks.children.into_iter().rfind(|(step, _)| *step == items_key).map(|(_, marks)| marks.children);
    items.into_iter().zip(item_marks.unwrap_or_default()).map(move |(value, (index, marks))| {
        let prefix = [items_key.clone(), index];
        let mut own: Vec<_> =
            duplicates.iter().filter(|duplicate| duplicate.path.0.starts_with(&prefix)).cloned().collect();
        for duplicate in own.iter_mut() {
            duplicate.path.0.drain(..prefix.len());
        }
        Document { value, marks, duplicates: own }
    })
}

/// Other projects have kinds named `Kafka` too, so the group decides. A near miss is an error,
/// since skipping it would pass a broken manifest.
fn is_strimzi(document: &Value) -> Result<bool> {
    let (api_version, kind) = (document["apiVersion"].text(), document["kind"].text());
    let (group, version) = api_version.split_once('/').unwrap_or((api_version, ""));
    let is_ours = [KAFKA_GROUP, CORE_GROUP].contains(&group) && !version.is_empty();
    let is_familiar = || Kind::familiar().any(|familiar| familiar.name() == kind);
    if is_ours && kind.is_empty() {
        Err(Failure::new("this Strimzi manifest has no kind").hint("Add one, such as kind: Kafka."))
    } else if !is_ours
        && is_familiar()
        && (version.is_empty() || words::nearest(group, [KAFKA_GROUP, "strimzi.io"]).is_some())
    {
        Err(Failure::new(format!("this {kind} has no usable apiVersion"))
            .hint(format!("Write apiVersion: {KAFKA_GROUP}/v1, or v1beta2 before Strimzi 0.49.")))
    } else {
        Ok(is_ours)
    }
}
