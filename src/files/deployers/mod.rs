//! What Flux, Argo CD and helmfile deploy, given one of their objects as its parent built it.

mod application_set;
mod argo;
pub mod deployment;
mod flux;
mod go_template;
mod helm_release;
pub mod helmfile;
pub mod operator;
pub mod parts;
mod remote;
pub mod scene;
mod settings;

use serde_json::Value;

use self::deployment::Deployment;
use self::scene::Scene;
pub use self::settings::files_of;
use crate::base::json::Json;
use crate::model::Resource;

type Deploy = fn(&Scene, &Resource) -> Vec<Deployment>;

/// By API group and kind.
const DEPLOYERS: [(&str, &str, Deploy); 4] = [
    ("kustomize.toolkit.fluxcd.io/", "Kustomization", flux::deploy),
    ("helm.toolkit.fluxcd.io/", "HelmRelease", helm_release::deploy),
    ("argoproj.io/", "Application", argo::deploy),
    ("argoproj.io/", "ApplicationSet", application_set::deploy),
];

/// None for an object that deploys nothing.
pub fn deployer_for(object: &Resource) -> Option<Deploy> {
    let api_version = object.at("apiVersion").text();
    let is_its_own = |(group, kind, _): &&(&str, &str, Deploy)| {
        api_version.starts_with(group) && object.id.kind.name() == *kind
    };
    DEPLOYERS.iter().find(is_its_own).map(|(.., deploy)| *deploy)
}

/// The fields of a section that are neither modelled nor known to be harmless.
fn fields_beyond<'a>(section: &'a Value, known: &[&str]) -> Vec<(&'a String, &'a Value)> {
    section.entries().filter(|(name, value)| !known.contains(&name.as_str()) && !value.is_blank()).collect()
}
