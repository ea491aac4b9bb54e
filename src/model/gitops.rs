//! Other tools that own what a write changes, and will change it back.

use serde::Serialize;
use serde_json::{Value, json};

use super::Resource;
use crate::base::json::{Json, merged};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Manager {
    pub tool: &'static str,
    /// Its application, release or object, where the resource names it.
    pub name: Option<String>,
}

pub const HELM_HOOK: &str = "helm.sh/hook";
pub const AUTOSCALER: &str = "HPA";

/// The names under which deployment tools write fields.
const FIELD_MANAGERS: [(&str, &str); 5] = [
    ("argocd-controller", "Argo CD"),
    ("argocd-application-controller", "Argo CD"),
    ("kustomize-controller", "Flux"),
    ("helm-controller", "Flux"),
    ("helm", "Helm"),
];

/// The labels and annotations that deployment tools put on what they deploy, to find it again.
const MARKS: [(&str, &str); 11] = [
    ("annotations", "argocd.argoproj.io/tracking-id"),
    ("annotations", "argocd.argoproj.io/installation-id"),
    ("annotations", "meta.helm.sh/release-name"),
    ("annotations", "meta.helm.sh/release-namespace"),
    ("labels", "app.kubernetes.io/instance"),
    ("labels", "app.kubernetes.io/managed-by"),
    ("labels", "argocd.argoproj.io/instance"),
    ("labels", "helm.toolkit.fluxcd.io/name"),
    ("labels", "helm.toolkit.fluxcd.io/namespace"),
    ("labels", "kustomize.toolkit.fluxcd.io/name"),
    ("labels", "kustomize.toolkit.fluxcd.io/namespace"),
];

/// Gives `body` the marks of the deployed resource that it lacks, as the tool's next sync would.
pub fn keep_marks(deployed: &Resource, body: &mut Value) {
    for (map, name) in MARKS {
        let mark = &deployed.body["metadata"][map][name];
        if mark.is_null() || !body["metadata"][map][name].is_null() {
            continue;
        }
        // People write these two by hand as well.
        let is_a_tools = match name {
            "app.kubernetes.io/instance" => managers(deployed).iter().any(|one| one.tool == "Argo CD"),
            "app.kubernetes.io/managed-by" => mark == "Helm",
            _ => true,
        };
        if is_a_tools {
            *body = merged(body, &json!({"metadata": {map: {name: mark}}}));
        }
    }
}

/// The deployment tool behind an entry of `managedFields`.
pub fn tool_of(entry: &Value) -> Option<&'static str> {
    FIELD_MANAGERS.iter().find(|(manager, _)| entry["manager"] == *manager).map(|(_, tool)| *tool)
}

pub fn managers(resource: &Resource) -> Vec<Manager> {
    let has_written =
        |tool| resource.at("metadata.managedFields").items().iter().any(|entry| tool_of(entry) == Some(tool));
    let argo = resource.annotation("argocd.argoproj.io/tracking-id").and_then(|id| id.split(':').next());
    let argo = argo.or(resource.label("argocd.argoproj.io/instance"));
    let flux =
        resource.label("kustomize.toolkit.fluxcd.io/name").or(resource.label("helm.toolkit.fluxcd.io/name"));
    let helm = resource.annotation("meta.helm.sh/release-name");
    let candidates = [
        ("Argo CD", argo, has_written("Argo CD")),
        ("Flux", flux, has_written("Flux")),
        ("Helm", helm, resource.label("app.kubernetes.io/managed-by") == Some("Helm") || has_written("Helm")),
    ];
    let found = candidates.into_iter().filter(|(_, name, is_marked)| name.is_some() || *is_marked);
    found.map(|(tool, name, _)| Manager { tool, name: name.map(str::to_owned) }).collect()
}

/// The HorizontalPodAutoscalers among `autoscalers` that set this resource's count.
pub fn autoscalers_of(resource: &Resource, autoscalers: &[Resource]) -> Vec<Manager> {
    let targets = |autoscaler: &&Resource| {
        let target = autoscaler.at("spec.scaleTargetRef");
        autoscaler.id.namespace == resource.id.namespace
            && target["kind"] == resource.id.kind.name()
            && target["name"] == resource.id.name
    };
    autoscalers
        .iter()
        .filter(targets)
        .map(|autoscaler| Manager { tool: AUTOSCALER, name: Some(autoscaler.id.name.clone()) })
        .collect()
}

/// A tool that deletes what leaves its files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Flux,
    Helm,
    ArgoCd,
}

/// Why a tool would delete a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    LeavesTheFiles,
    DeployerGoes,
}

impl Tool {
    /// Whether the resource has a mark that this tool obeys.
    pub fn keeps(self, resource: &Resource, occasion: Occasion) -> bool {
        const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
        let has_helms_mark = resource.annotation_is("helm.sh/resource-policy", "keep");
        let options = resource.annotation("argocd.argoproj.io/sync-options").unwrap_or_default();
        let has_option = |wanted| options.split(',').any(|option| option.trim() == wanted);
        match (self, occasion) {
            (Self::Helm, _) => has_helms_mark,
            (Self::ArgoCd, Occasion::LeavesTheFiles) => has_option("Prune=false"),
            (Self::ArgoCd, Occasion::DeployerGoes) => has_option("Delete=false") || has_helms_mark,
            (Self::Flux, _) => {
                resource.annotation(FLUX_PRUNE).or(resource.label(FLUX_PRUNE)) == Some("disabled")
                    || resource.annotation_is("kustomize.toolkit.fluxcd.io/reconcile", "disabled")
                    || resource.annotation_is("kustomize.toolkit.fluxcd.io/ssa", "Ignore")
            }
        }
    }
}

/// For a resource whose tool is not known: whether it tells any of them not to delete it.
pub fn is_kept(resource: &Resource) -> bool {
    [Tool::Flux, Tool::Helm, Tool::ArgoCd].iter().any(|tool| tool.keeps(resource, Occasion::LeavesTheFiles))
}
