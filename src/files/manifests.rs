//! The documents of some files as resources, with the position of every field.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use serde_json::Value;

use super::documents::{DocumentText, split_documents};
use super::input::Unreadable;
use super::signs::Signs;
use super::tree::digest;
use super::yaml::Document;
use super::{input, placeholders, yaml};
use crate::base::failure::{Failure, Result};
use crate::base::json::Json;
use crate::base::parallel::map_chunks;
use crate::base::words;
use crate::model::claim::Claim;
use crate::model::cluster_operator::{LABEL, LABEL_VALUE};
use crate::model::contents::Contents;
use crate::model::install::OPERATOR_CHART;
use crate::model::kind::{CLAIM, CONFIG_MAP, CORE_GROUP, DEPLOYMENT, KAFKA_GROUP, SECRET, STATEFUL_SET};
use crate::model::origin::{Location, Origin};
use crate::model::resource::CLUSTER_LABEL;
use crate::model::snapshot::{Facts, Known};
use crate::model::stored::Stored;
use crate::model::variables::Mistake;
use crate::model::{Kind, Resource, ResourceId, Resources};

/// The other kinds that a check or a deployer reads. Of the rest, only the name is kept.
#[rustfmt::skip]
const EVIDENCE: &[&str] = &[
    "CustomResourceDefinition", "StatefulSet", "PersistentVolumeClaim", "Secret", "ConfigMap", "Certificate",
    "ExternalSecret", "SealedSecret", "Subscription", "Namespace", "OperatorGroup",
];

#[derive(Debug, Default, Clone)]
pub struct Manifests {
    /// In the order of the files. The same resource may come twice.
    pub strimzi: Vec<Stored>,
    pub others: Vec<Resource>,
    /// Documents with no `kind`, such as Helm values.
    pub(super) kindless: Vec<Location>,
    pub hidden: Vec<Hidden>,
    /// What Flux could not substitute in each object.
    pub mistakes: Vec<(ResourceId, Mistake)>,
}

/// A place that may give Strimzi resources which do not show among those that were read.
#[derive(Debug, Clone)]
pub struct Hidden {
    pub file: Arc<str>,
    pub reason: &'static str,
    /// Of all that is known to decide them.
    pub digest: u64,
}

/// Says where a rendered resource was written.
pub type Locate<'a> = &'a (dyn Fn(&Value) -> Origin + Sync);

impl Manifests {
    /// A resource that names no namespace is put into `namespace`.
    pub fn parse(
        name: &str,
        text: &str,
        namespace: &str,
        locate: Option<Locate>,
    ) -> Result<Self, Unreadable> {
        let file = Arc::from(name);
        let copied = AtomicUsize::new(0);
        let pieces = split_documents(text);
        let may_be_template = locate.is_none() && text.contains("{{");
        let read = |pieces: &[DocumentText]| {
            let mut manifests = Self::default();
            for piece in pieces {
                let (documents, held) =
                    yaml::parse(piece, &copied).map_err(|error| input::explain(name, text, &error))?;
                let mut stays_unpacked = false;
                for (_, Document { value, marks, duplicates }) in
                    documents.into_iter().flat_map(Document::into_items)
                {
                    let origin = locate.map_or_else(
                        || Origin { duplicates, ..Origin::of(marks.positions(&file)) },
                        |locate| locate(&value),
                    );
                    stays_unpacked |= manifests.add(value, origin, namespace, may_be_template)?;
                }
                if stays_unpacked {
                    held.keep();
                }
            }
            Ok::<_, Unreadable>(manifests)
        };
        let mut all = Self::default();
        for part in map_chunks(&pieces, read) {
            all.append(part?);
        }
        // Beside manifests, such a document is likely the second half of one.
        if let Some(place) = all.kindless.first()
            && !all.strimzi.is_empty()
        {
            return Err(Failure::new(format!("{place}: this document has no kind"))
                .hint("Add one, or remove a stray --- above it.")
                .into());
        }
        Ok(all)
    }

    /// Returns whether the document is kept whole.
    fn add(
        &mut self,
        mut value: Value,
        origin: Origin,
        namespace: &str,
        may_be_template: bool,
    ) -> Result<bool, Unreadable> {
        let is_strimzi = is_strimzi(&value).map_err(|failure| {
            if value["apiVersion"].text().contains(['{', '$']) {
                placeholders::unrendered(origin.start())
            } else {
                failure.during(origin.start()).into()
            }
        })?;
        let is_deployers = is_deployers(&value);
        if !is_strimzi && !is_deployers && wraps_strimzi(&value) {
            let reason = "it holds Strimzi resources, or what deploys them, inside a document that the plugin does not unpack";
            self.hidden.push(Hidden { file: origin.start().file, reason, digest: digest(&value) });
        }
        if value["kind"].text().is_empty() {
            self.kindless.push(origin.start());
            return Ok(false);
        }
        if value["metadata"].is_object() && value.at("metadata.namespace").is_blank() {
            value["metadata"]["namespace"] = namespace.into();
        }
        let mut resource = Resource { origin: Some(Arc::new(origin)), ..Resource::new(value) };
        let kind = resource.id.kind;
        if is_strimzi {
            if may_be_template {
                placeholders::refuse("{{", &resource)?;
            }
            self.strimzi.push(Stored::packed(resource));
            return Ok(!kind.is_numerous());
        }
        let is_evidence = is_deployers || EVIDENCE.contains(&kind.name()) || runs_the_operator(&resource);
        if !is_evidence {
            (resource.body, resource.origin) = (Value::Null, None);
        }
        self.others.push(resource);
        Ok(is_evidence && kind.name() != "CustomResourceDefinition")
    }

    pub fn append(&mut self, other: Self) {
        self.strimzi.extend(other.strimzi);
        self.others.extend(other.others);
        self.kindless.extend(other.kindless);
        self.hidden.extend(other.hidden);
    }

    /// For what is sent to a cluster, where nothing will fill a variable in.
    pub fn refuse_variables(&self) -> Result<(), Unreadable> {
        let mut with_variables = self.strimzi.iter().filter(|stored| stored.may_mention("${"));
        with_variables.try_for_each(|stored| placeholders::refuse("${", &stored.parse()))
    }

    /// As for Helm values: it has no object with a kind.
    pub fn is_only_data(&self) -> bool {
        self.strimzi.is_empty() && self.others.is_empty()
    }

    pub fn signs(&self) -> Signs {
        let has_other = |test: &dyn Fn(&Resource) -> bool| self.others.iter().any(test);
        Signs {
            strimzi: !self.strimzi.is_empty(),
            operator: has_other(&|other| {
                runs_the_operator(other)
                    || other.at("spec.name") == OPERATOR_CHART
                    || other.id.kind.name() == "OperatorGroup"
            }),
            deployers: has_other(&|other| is_deployers(&other.body)),
            settings: has_other(&|other| [SECRET, CONFIG_MAP].contains(&other.id.kind)),
            ..Signs::default()
        }
    }

    /// What there is beside Strimzi's resources.
    pub fn other_names(&self) -> impl Iterator<Item = String> {
        let kindless = (!self.kindless.is_empty())
            .then(|| format!("{} with no kind", words::count(self.kindless.len(), "document")));
        kindless.into_iter().chain(self.others.iter().map(|other| other.id.to_string()))
    }

    pub fn other_ids(&self) -> BTreeSet<ResourceId> {
        self.others.iter().map(|other| other.id.clone()).collect()
    }

    /// The resources that users write.
    pub fn definitions(&self) -> impl Iterator<Item = &Stored> {
        self.strimzi.iter().filter(|stored| stored.id().kind != Kind::PodSet)
    }

    /// The resources as one set, which a second, different definition would make ambiguous.
    pub fn to_set(&self) -> Result<Resources> {
        let mut set = Resources::default();
        for stored in self.definitions() {
            if let Some(first) = set.stored(stored.id()).filter(|first| !first.has_same_body(stored)) {
                return Err(defined_twice(first, stored));
            }
            set.insert(stored.clone());
        }
        Ok(set)
    }

    /// A dump of a namespace can hold the operator's own inputs.
    pub fn add_evidence(&self, facts: &mut Facts) {
        let pod_sets =
            self.strimzi.iter().filter(|stored| stored.id().kind == Kind::PodSet).map(Stored::parse_cached);
        for resource in pod_sets.chain(&self.others) {
            if [Kind::PodSet, STATEFUL_SET].contains(&resource.id.kind) {
                facts.add_workload(resource);
            } else if resource.id.kind == CLAIM && resource.label(CLUSTER_LABEL).is_some() {
                let claims = facts.claims.entry(resource.id.namespace.clone()).or_insert(Ok(BTreeMap::new()));
                if let Ok(claims) = claims {
                    claims.insert(resource.id.name.clone(), Claim::of(resource));
                }
            }
        }
    }

    /// The Secrets and ConfigMaps that come with these files, or that something in them will make.
    pub fn contents(&self) -> BTreeMap<ResourceId, Known<Option<Contents>>> {
        let provided = |other: &Resource| match other.id.kind.name() {
            "Secret" | "ConfigMap" => Some((other.id.clone(), Ok(Some(Contents::of(other))))),
            "Certificate" | "ExternalSecret" | "SealedSecret" => {
                let name = other.at("spec.secretName").as_str().or(other.at("spec.target.name").as_str());
                Some((
                    other.id.sibling(SECRET, name.unwrap_or(&other.id.name)),
                    Err(format!("{} makes one", other.id)),
                ))
            }
            _ => None,
        };
        let mut contents: BTreeMap<_, _> = self.others.iter().filter_map(provided).collect();
        for other in &self.others {
            if other.id.kind.name() == "Certificate" && other.body["apiVersion"] == "cert-manager.io/v1" {
                contents.insert(other.id.clone(), Ok(Some(Contents::of_certificate(other))));
            }
        }
        contents
    }
}

pub fn defined_twice(first: &Stored, second: &Stored) -> Failure {
    let places = [first, second].into_iter().filter_map(|twin| Some(twin.origin()?.start()));
    Failure::new(format!("{} is defined twice, at {}", first.id(), words::list(places)))
        .hint("Keep one, or give one environment's files at a time.")
}

fn is_deployers(document: &Value) -> bool {
    let group = document["apiVersion"].text().split('/').next().unwrap_or_default();
    let is_an_application = document["kind"].text().starts_with("Application");
    group.ends_with(".toolkit.fluxcd.io") || (group == "argoproj.io" && is_an_application)
}

pub fn runs_the_operator(resource: &Resource) -> bool {
    let containers = resource.at("spec.template.spec.containers");
    let is_labelled = resource.at("spec.template.metadata.labels")[LABEL] == LABEL_VALUE;
    let text = containers.to_string();
    // The Topic and User Operators run from the same image.
    let is_standalone = text.contains("topic_operator_run") || text.contains("user_operator_run");
    resource.id.kind == DEPLOYMENT && (is_labelled || Signs::of(&text).operator) && !is_standalone
}

/// A reference to a resource has no spec, and so does not count. Nor do values, which reach their chart.
fn wraps_strimzi(document: &Value) -> bool {
    let is_a_resource = |value: &Value| match value {
        Value::String(text) => text.contains(KAFKA_GROUP) && text.contains("spec") && Signs::of(text).strimzi,
        _ if !value["spec"].is_object() => false,
        _ if is_deployers(value) => value.to_string().to_lowercase().contains("kafka"),
        _ => value["apiVersion"].text().starts_with(KAFKA_GROUP),
    };
    let is_passive = ["CustomResourceDefinition", "ConfigMap", "Secret", "Kustomization", "Component"]
        .contains(&document["kind"].text());
    !is_passive && !document.paths_where(&is_a_resource).is_empty()
}

/// Other projects have kinds named `Kafka` too, so the group decides. A near miss is an error,
/// since skipping it would pass a broken manifest.
fn is_strimzi(document: &Value) -> Result<bool> {
    let api_version = document["apiVersion"].text();
    let kind = document["kind"].text();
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
