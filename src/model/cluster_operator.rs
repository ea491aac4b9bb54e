//! The Cluster Operator, as its pods and its Deployment show it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::kind::SERVICE_ACCOUNT;
use super::pod::Pod;
use super::release::NamedRelease;
use super::{Resource, ResourceId};
use crate::base::json::Json;

pub const LABEL: &str = "strimzi.io/kind";
pub const LABEL_VALUE: &str = "cluster-operator";

#[derive(Debug, Clone)]
pub struct ClusterOperator {
    /// Its Deployment, or a pod where that could not be read.
    pub id: ResourceId,
    /// Its service account. None where it names none, as no installation of Strimzi does.
    pub account: Option<ResourceId>,
    pub pods: BTreeMap<String, Pod>,
    /// None for an image that is not Strimzi's own, whose tag may mean something else.
    pub release: Option<NamedRelease>,
    /// None for all namespaces, or where the list cannot be read.
    pub watched: Option<Vec<String>>,
    /// Empty when they cannot be read.
    pub kafka_versions: BTreeSet<String>,
    /// None when they cannot be read.
    pub feature_gates: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Operators {
    pub found: Vec<ClusterOperator>,
    /// Whether pods could be listed in every namespace.
    pub are_all_seen: bool,
}

impl ClusterOperator {
    /// `pod` is a pod, or the template of one.
    pub fn of(id: &ResourceId, pod: &Value) -> Self {
        let container = &pod.at("spec.containers")[0];
        let variable = |name: &str| container["env"].items().iter().find(|variable| variable["name"] == name);
        let watched = variable("STRIMZI_NAMESPACE").and_then(|variable| {
            match variable.at("valueFrom.fieldRef.fieldPath").text() {
                "metadata.namespace" => Some(id.namespace.as_str()),
                "metadata.annotations['olm.targetNamespaces']" => {
                    pod.at("metadata.annotations")["olm.targetNamespaces"].as_str()
                }
                _ => variable["value"].as_str(),
            }
        });
        let is_a_list = |list: &&str| !["", "*"].contains(&list.trim()) && !list.contains("$(");
        let images = variable("STRIMZI_KAFKA_IMAGES").map_or("", |variable| variable["value"].text());
        let feature_gates = match variable("STRIMZI_FEATURE_GATES") {
            Some(variable) if variable["valueFrom"].is_null() => Some(variable["value"].text().to_owned()),
            None if container["envFrom"].is_blank() => Some(String::new()),
            _ => None,
        };
        let tag = container["image"]
            .text()
            .split_once("strimzi/operator:")
            .and_then(|(_, tag)| tag.split('@').next());
        let account = pod.at("spec.serviceAccountName").as_str().filter(|name| *name != "default");
        Self {
            id: id.clone(),
            account: account.map(|name| id.sibling(SERVICE_ACCOUNT, name)),
            pods: BTreeMap::new(),
            release: tag.and_then(|tag| tag.parse().ok()),
            watched: watched
                .filter(is_a_list)
                .map(|list| list.split(',').map(|name| name.trim().to_owned()).collect()),
            kafka_versions: images
                .split([',', '\n', ' '])
                .filter_map(|entry| Some(entry.split_once('=')?.0.to_owned()))
                .collect(),
            feature_gates,
        }
    }

    pub fn watches(&self, namespace: &str) -> bool {
        self.watched.as_ref().is_none_or(|watched| watched.iter().any(|name| name == namespace))
    }

    /// None when the gates cannot be read.
    pub fn has_gate(&self, name: &str, by_default: bool) -> Option<bool> {
        let mut settings = self.feature_gates.as_ref()?.split(',').map(str::trim);
        Some(
            settings
                .find(|setting| setting.get(1..) == Some(name))
                .map_or(by_default, |setting| setting.starts_with('+')),
        )
    }

    pub fn is_running(&self) -> bool {
        self.pods.values().any(|pod| !pod.is_down())
    }
}

impl Operators {
    pub fn of(pods: &[&Resource], deployments: &[&Resource], are_all_seen: bool) -> Self {
        let mut found: Vec<ClusterOperator> = Vec::new();
        // The pod that runs has the last word on the settings, so those that are up come first.
        let mut pods: Vec<_> =
            pods.iter().map(|pod| (pod, Pod::of(pod))).filter(|(_, pod)| !pod.has_ended).collect();
        pods.sort_by_key(|(_, pod)| pod.is_down());
        let own: Vec<_> = deployments
            .iter()
            .filter(|one| one.at("spec.template.metadata.labels")[LABEL] == LABEL_VALUE)
            .collect();
        for (resource, pod) in pods {
            let is_its_own = |id: &&ResourceId| {
                id.namespace == resource.id.namespace && resource.id.name.starts_with(&id.name)
            };
            let id = own
                .iter()
                .map(|deployment| &deployment.id)
                .filter(is_its_own)
                .max_by_key(|id| id.name.len())
                .unwrap_or(&resource.id);
            if found.iter().all(|known| known.id != *id) {
                found.push(ClusterOperator::of(id, &resource.body));
            }
            if let Some(operator) = found.iter_mut().find(|known| known.id == *id) {
                operator.pods.insert(resource.id.name.clone(), pod);
            }
        }
        for deployment in own {
            if found.iter().all(|known| known.id != deployment.id) {
                found.push(ClusterOperator::of(&deployment.id, deployment.at("spec.template")));
            }
        }
        Self { found, are_all_seen }
    }

    /// Of those that watch it, one that runs.
    pub fn serving(&self, namespace: &str) -> Option<&ClusterOperator> {
        self.found
            .iter()
            .filter(|operator| operator.watches(namespace))
            .min_by_key(|operator| !operator.is_running())
    }
}
