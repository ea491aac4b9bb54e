//! Flux's Kustomizations and HelmReleases, and its variables.

use std::collections::BTreeMap;

use regex_lite::Captures;
use serde_json::{Value, json};

use super::environment::{Environment, Overlay, Recipe, Unread};
use super::helm::Chart;
use super::{Declaration, Deployed};
use crate::base::json::{Json, scalar_text};
use crate::base::path::FieldPath;
use crate::files::documents::split_documents;
use crate::model::origin::PathHash;
use crate::model::variables::VARIABLE;

pub fn add(declaration: &Declaration, all: &[Declaration], deployed: &mut Deployed) {
    if declaration.is("kustomize.toolkit.fluxcd.io/", "Kustomization") {
        add_kustomization(declaration, all, deployed);
    } else if declaration.is("helm.toolkit.fluxcd.io/", "HelmRelease") {
        add_release(declaration, all, deployed);
    }
}

fn config_map<'a>(reference: &Value, all: &'a [Declaration]) -> Option<&'a Value> {
    let is_it = |other: &&Declaration| {
        reference["kind"] == "ConfigMap" && other.is("v1", "ConfigMap") && reference["name"] == other.name()
    };
    let mut found = all.iter().filter(is_it).map(|found| &found.body["data"]);
    let first = found.next()?;
    // Each cluster of a repository can have its own.
    found.all(|other| other == first).then_some(first)
}

fn add_kustomization(declaration: &Declaration, all: &[Declaration], deployed: &mut Deployed) {
    let spec = &declaration.body["spec"];
    let path = spec["path"].text();
    // Every repository has a top, so that path alone does not show that this one is meant.
    let is_elsewhere = path.trim_matches(['.', '/']).is_empty() && spec.at("sourceRef.name") != "flux-system";
    let located = if is_elsewhere { None } else { declaration.locate(path) };
    let Some((folder, _)) = located.filter(|(folder, _)| folder.is_dir()) else {
        if !spec["sourceRef"].is_null() {
            let reason =
                format!("the Flux Kustomization {} takes its files from another source", declaration.name());
            deployed.note_remote(declaration, &format!("{} {path}", declaration.name()), reason);
        }
        return;
    };
    let fields = json!({
        "namespace": spec["targetNamespace"],
        "namePrefix": spec["namePrefix"],
        "nameSuffix": spec["nameSuffix"],
        "components": spec["components"],
        "patches": spec["patches"],
        "labels": match spec.at("commonMetadata.labels") {
            Value::Object(pairs) => json!([{"pairs": pairs}]),
            _ => json!([]),
        },
        "commonAnnotations": spec.at("commonMetadata.annotations"),
    });
    let marks = declaration.marks.child(PathHash::of_key("spec")).unwrap_or(&declaration.marks);
    let mut overlay = Overlay::wrapped(&folder, fields, declaration, marks, &|_| true);
    if spec["postBuild"].is_object() {
        let from_maps =
            spec.at("postBuild.substituteFrom").items().iter().filter_map(|from| config_map(from, all));
        let entries = from_maps.chain([spec.at("postBuild.substitute")]).flat_map(Json::entries);
        overlay.variables = Some(
            entries
                .filter_map(|(name, value)| Some((name.clone(), scalar_text(value)?.into_owned())))
                .collect(),
        );
    }
    deployed.environments.push(Environment::declared(
        &folder,
        Recipe::Kustomize(overlay.into()),
        declaration,
        None,
    ));
}

fn add_release(declaration: &Declaration, all: &[Declaration], deployed: &mut Deployed) {
    let spec = &declaration.body["spec"];
    let source = spec.at("chart.spec");
    let name = source["chart"].as_str().or(spec.at("chartRef.name").as_str()).unwrap_or_default();
    let located = if source.at("sourceRef.kind") == "HelmRepository" || name.is_empty() {
        None
    } else {
        declaration.locate(name)
    };
    let Some((folder, root)) = located.filter(|(folder, _)| folder.join("Chart.yaml").is_file()) else {
        return deployed.note_remote(
            declaration,
            name,
            format!("the chart {name} is not in this repository"),
        );
    };
    let mut chart = Chart::at(&folder, spec["releaseName"].as_str().unwrap_or(declaration.name()));
    chart.value_files = source["valuesFiles"].items().iter().map(|file| root.join(file.text())).collect();
    for reference in spec["valuesFrom"].items() {
        let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
        match (
            config_map(reference, all).and_then(|data| data[key].as_str()),
            reference["targetPath"].as_str(),
        ) {
            (Some(text), Some(path)) => {
                chart.inline_values.push(FieldPath::dotted(path).patch(text.into()).to_string())
            }
            (Some(text), None) => chart.inline_values.push(text.to_owned()),
            (None, _) => chart.lacks_values |= reference["optional"] != true,
        }
    }
    if spec["values"].is_object() {
        chart.inline_values.push(spec["values"].to_string());
    }
    if !spec["postRenderers"].is_blank() && chart.may_hold_strimzi(&folder) {
        let reason = format!("the post-renderers of the HelmRelease {} are not applied", declaration.name());
        let fingerprint = Some(super::environment::fingerprint([], &spec["postRenderers"].to_string()));
        deployed.unread.push(Unread { fingerprint, ..Unread::of_declaration(declaration, reason) });
        chart.lacks_values = true;
    }
    let namespace = spec["targetNamespace"].as_str().or(declaration.body.at("metadata.namespace").as_str());
    deployed.environments.push(Environment::declared(&folder, Recipe::Helm(chart), declaration, namespace));
}

/// Flux substitutes in the text, so that a variable can become a number. One with no value and no
/// default stays as it is, and makes its field unknown.
pub fn substitute(text: &str, variables: &BTreeMap<String, String>) -> String {
    let value_of = |found: &Captures| {
        let given = variables.get(&found["name"]).map(String::as_str);
        let default = found.name("default").map(|default| default.as_str());
        match (given, default) {
            _ if found[0].starts_with("$$") => found[0].to_owned(),
            (Some("") | None, Some(default)) => default.to_owned(),
            (Some(value), _) => value.to_owned(),
            (None, None) => found[0].to_owned(),
        }
    };
    let mut result = String::new();
    for piece in split_documents(text) {
        if piece.text.contains("kustomize.toolkit.fluxcd.io/substitute: disabled") {
            result += piece.text;
        } else {
            result += &VARIABLE.replace_all(piece.text, value_of);
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_takes_its_value_then_its_default_and_otherwise_stays() {
        let variables = BTreeMap::from([("A".to_owned(), "1".to_owned())]);
        let text = "${A} ${A:=2} ${B:=3} ${B:-4} ${B} $${A} ${env:A} ${secrets:n/s:k}";
        assert_eq!(substitute(text, &variables), "1 1 3 4 ${B} $${A} ${env:A} ${secrets:n/s:k}");
    }
}
