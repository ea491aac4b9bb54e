//! The parts of a chart or a kustomization that it is rendered without.

use std::path::Path;

use serde_json::{Value, json};

use super::deployment::Deployment;
use super::helm_release::leaves_crds;
use super::operator;
use super::remote::RemoteChart;
use super::scene::Scene;
use crate::base::json::{Json, scalar_text};
use crate::files::paths::tidied;
use crate::files::render::Recipe;
use crate::files::render::helm::{Chart, DESCRIPTION};
use crate::files::render::kustomize::{Build, is_the_operator};
use crate::files::render::values::{Layer, Values};
use crate::files::tree::Place;
use crate::files::walk::kustomization_in;
use crate::model::origin::Origin;

/// Those of the scene's parent.
pub fn parts_of(scene: &Scene) -> Vec<Deployment> {
    match &scene.parent.recipe {
        Recipe::Helm(chart) => dependencies(scene, chart),
        Recipe::Kustomize(build, _) => {
            let charts =
                build.charts.iter().map(|(folder, entry)| inflated_chart(scene, build, folder, entry));
            charts.chain(remote_operator(scene, build)).collect()
        }
        _ => Vec::new(),
    }
}

fn dependencies(scene: &Scene, chart: &Chart) -> Vec<Deployment> {
    let mut parts = Vec::new();
    for dependency in &chart.files.absent {
        let Some(given) = chart.values_for(scene.tree, dependency) else { continue };
        let mut values = Values::default();
        values.add_inline(&given);
        let remote = RemoteChart {
            name: dependency.entry["name"].text(),
            repository: dependency.entry["repository"].text(),
            version: &dependency.version,
            values,
            namespace: scene.parent.namespace.as_deref(),
            declared_in: &chart.files.folder.join(DESCRIPTION),
            lacks_values: scene.parent.lacks_values,
        };
        let mut part = remote.deploy(scene);
        if let Recipe::Operator(install) = &mut part.recipe {
            install.leaves_crds = scene.parent.deployer.as_deref().is_some_and(leaves_crds);
        }
        parts.push(part);
    }
    parts
}

fn inflated_chart(scene: &Scene, build: &Build, folder: &Path, entry: &Value) -> Deployment {
    let mut values = Values::default();
    let files = [&entry["valuesFile"]].into_iter().chain(entry["additionalValuesFiles"].items());
    for file in files.filter_map(Value::as_str) {
        values.layers.push(Layer::File(tidied(&folder.join(file))));
    }
    values.add_inline(&entry["valuesInline"]);
    let name = entry["name"].text();
    let outermost = build.kustomizations.get(&build.folder).map_or(&Value::Null, |own| &own["namespace"]);
    let namespace = outermost.as_str().or(entry["namespace"].as_str()).or(scene.parent.namespace.as_deref());
    let home = tidied(&folder.join(entry["chartHome"].as_str().unwrap_or("charts")).join(name));
    let mut part = match scene.tree.place(&home) {
        Place::Folder(home) if scene.tree.is_file(&home.join(DESCRIPTION)) => {
            let release = entry["releaseName"].as_str().unwrap_or("release-name");
            let chart = Chart::new(scene.shelf.chart(scene.tree, &home), release, values);
            Deployment::new(scene.tree, &home, Recipe::Helm(chart))
        }
        _ => RemoteChart {
            name,
            repository: entry["repo"].text(),
            version: &scalar_text(&entry["version"]).unwrap_or_default(),
            values,
            namespace,
            declared_in: &kustomization_in(folder).unwrap_or(folder.to_owned()),
            lacks_values: !build.patches.is_empty(),
        }
        .deploy(scene),
    };
    part.namespace = namespace.map(str::to_owned);
    if part.signs.strimzi {
        let patches = build.patches.iter().map(|patch| {
            json!([patch.inline, patch.target, patch.file.as_ref().map(|file| scene.tree.text(file))])
        });
        let edits = json!([patches.collect::<Value>(), build.prefixes, build.suffixes, entry["valuesMerge"]]);
        part.note_unmodelled("what the kustomization does to the chart", &edits);
    }
    part
}

fn remote_operator(scene: &Scene, build: &Build) -> Option<Deployment> {
    let address = build.addresses.iter().find(|address| is_the_operator(address))?;
    let mut images = build.kustomizations.values().flat_map(|kustomization| kustomization["images"].items());
    let image = images.find(|image| image["name"].text().ends_with("strimzi/operator"));
    let file = kustomization_in(&build.folder).unwrap_or(build.folder.clone());
    let place = Origin::whole_file(&scene.tree.name(&file)).start();
    let install = operator::from_address(address, image.and_then(|image| image["newTag"].as_str()), place);
    Some(Deployment::new(scene.tree, &file, Recipe::Operator(install)))
}
