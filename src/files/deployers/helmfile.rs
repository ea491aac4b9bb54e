//! A helmfile with no templating, read as data. helmfile itself is never run, since it runs hooks.

use std::path::Path;

use serde_json::Value;

use super::deployment::{Deployment, Pruning};
use super::fields_beyond;
use super::remote::RemoteChart;
use super::scene::Scene;
use crate::base::json::{Json, scalar_text};
use crate::files::paths::{file_name, folder_of, has_ending, tidied};
use crate::files::render::helm::{Chart, DESCRIPTION};
use crate::files::render::values::{Layer, Parameter, Values};
use crate::files::render::{Recipe, Unread};
use crate::files::tree::{Place, Tree, digest};
use crate::model::gitops::Tool;

#[rustfmt::skip]
const KNOWN_FIELDS: &[&str] = &[
    // Modelled.
    "name", "namespace", "chart", "version", "values", "set", "installed",
    // Harmless.
    "labels", "needs", "wait", "waitForJobs", "timeout", "atomic", "createNamespace", "historyMax",
    "cleanupOnFail", "disableValidation", "disableValidationOnInstall",
];

pub fn is_helmfile(file: &Path) -> bool {
    let is_named_so = file_name(file).starts_with("helmfile.") || folder_of(file).ends_with("helmfile.d");
    is_named_so && has_ending(file, &["yaml", "yml"])
}

/// None where it is a template.
pub fn state_of(tree: &Tree, file: &Path) -> Option<Value> {
    let text = tree.text(file);
    if !is_helmfile(file) || text.contains("{{") {
        return None;
    }
    let mut state = Value::Null;
    for document in tree.documents(file).ok()? {
        json_patch::merge(&mut state, &document.value);
    }
    state["releases"].is_array().then_some(state)
}

/// The releases of the scene's parent.
pub fn releases(scene: &Scene, state: &Value) -> Vec<Deployment> {
    let mut deployments = Vec::new();
    for release in state["releases"].items().iter().filter(|release| release["installed"] != false) {
        let mut deployment = deploy(scene, release);
        let has_a_template = deployment.inputs.iter().any(|file| has_ending(file, &["gotmpl"]));
        if has_a_template && (deployment.signs.strimzi || deployment.signs.operator) {
            let reason = format!("the values of the release {} are a template", release["name"].text());
            let contents = digest((deployment.key(scene.tree), release));
            deployment.replace_recipe(scene.tree, Recipe::Unread(Unread::because(reason), contents));
        }
        deployment.note_fields_beyond(release, "releases", KNOWN_FIELDS);
        deployment.lacks_values = !fields_beyond(release, KNOWN_FIELDS).is_empty();
        deployment.note_fields_beyond(state, "helmfile", &["releases", "repositories", "helmDefaults"]);
        deployment.note_unmodelled("its kubeContext", state.at("helmDefaults.kubeContext"));
        deployment.namespace = release["namespace"].as_str().map(str::to_owned);
        deployment.label = Some(release["name"].text().to_owned());
        deployment.id.owner = format!("release {}/{}", release["namespace"].text(), release["name"].text());
        deployment.pruning = Pruning { tool: Some(Tool::Helm), ..Pruning::default() };
        deployments.push(deployment);
    }
    deployments
}

fn deploy(scene: &Scene, release: &Value) -> Deployment {
    let file = &scene.parent.path;
    let folder = folder_of(file);
    let mut values = Values::default();
    for entry in release["values"].items() {
        match entry.as_str() {
            Some(name) => values.layers.push(Layer::File(tidied(&folder.join(name)))),
            None => values.add_inline(entry),
        }
    }
    for entry in release["set"].items() {
        let list = || {
            let items: Vec<_> = entry["values"].items().iter().filter_map(scalar_text).collect();
            format!("{{{}}}", items.join(","))
        };
        let value = scalar_text(&entry["value"]).map_or_else(list, String::from);
        values.parameters.push(Parameter { name: entry["name"].text().to_owned(), value, is_string: false });
    }
    let name = release["chart"].text();
    if let Place::Folder(home) = scene.tree.place(&tidied(&folder.join(name)))
        && home.join(DESCRIPTION).is_file()
    {
        let chart = Chart::new(scene.shelf.chart(scene.tree, &home), release["name"].text(), values);
        return Deployment::new(scene.tree, &home, Recipe::Helm(chart));
    }
    let remote = RemoteChart {
        name,
        repository: "",
        version: &scalar_text(&release["version"]).unwrap_or_default(),
        values,
        namespace: release["namespace"].as_str(),
        declared_in: file,
        lacks_values: !release["secrets"].is_blank(),
    };
    remote.deploy(scene)
}
