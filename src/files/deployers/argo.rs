//! Argo CD's Applications, and its ApplicationSets where their list is in the file.

use std::path::Path;

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use super::environment::{Environment, Overlay, Recipe, Unread};
use super::helm::Chart;
use super::{Declaration, Deployed};
use crate::base::json::{Json, scalar_text};
use crate::files::kustomize::kustomization_in;
use crate::files::manifests::holds_strimzi;
use crate::files::walk::{every_file_under, is_manifest};

pub fn add(declaration: &Declaration, deployed: &mut Deployed) {
    if declaration.is("argoproj.io/", "Application") {
        add_application(declaration, deployed);
    } else if declaration.is("argoproj.io/", "ApplicationSet") {
        add_set(declaration, deployed);
    }
}

pub fn sources_of(spec: &Value) -> impl Iterator<Item = &Value> {
    spec["sources"].items().iter().chain([&spec["source"]]).filter(|source| source.is_object())
}

fn add_application(declaration: &Declaration, deployed: &mut Deployed) {
    let spec = &declaration.body["spec"];
    for source in sources_of(spec) {
        if let Some(chart) = source["chart"].as_str() {
            deployed.note_remote(declaration, chart, format!("the chart {chart} is not in this repository"));
            continue;
        }
        let Some(path) = source["path"].as_str() else { continue };
        let Some((folder, root)) = declaration.locate(path).filter(|(folder, _)| folder.is_dir()) else {
            deployed.note_remote(declaration, path, format!("the path {path} is not in this repository"));
            continue;
        };
        if source["plugin"].is_object() {
            if has_strimzi_under(&folder) {
                let reason = format!(
                    "the Application {} is rendered by a plugin, which is not run",
                    declaration.name()
                );
                deployed.unread.push(Unread::of_declaration(declaration, reason));
            }
            continue;
        }
        let recipe = if folder.join("Chart.yaml").is_file() {
            Recipe::Helm(chart_of(&source["helm"], declaration.name(), &folder, &root))
        } else {
            Recipe::Kustomize(overlay_of(source, &folder, declaration).into())
        };
        deployed.environments.push(Environment::declared(
            &folder,
            recipe,
            declaration,
            spec.at("destination.namespace").as_str(),
        ));
    }
}

fn has_strimzi_under(folder: &Path) -> bool {
    every_file_under(folder).any(|file| is_manifest(&file) && holds_strimzi(&file))
}

fn chart_of(options: &Value, application: &str, folder: &Path, root: &Path) -> Chart {
    let mut chart = Chart::at(folder, options["releaseName"].as_str().unwrap_or(application));
    for name in options["valueFiles"].items().iter().map(Json::text) {
        // `$values/` and `/` both stand for the top of a repository.
        let file = match name.split_once('/') {
            Some((start, rest)) if start.is_empty() || start.starts_with('$') => root.join(rest),
            _ => folder.join(name),
        };
        if file.exists() || options["ignoreMissingValueFiles"] != true {
            chart.value_files.push(file);
        }
    }
    if options["valuesObject"].is_object() {
        chart.inline_values.push(options["valuesObject"].to_string());
    } else {
        chart.inline_values.extend(options["values"].as_str().map(str::to_owned));
    }
    for parameter in options["parameters"].items() {
        let flag = if parameter["forceString"] == true { "--set-string" } else { "--set" };
        let value = scalar_text(&parameter["value"]).unwrap_or_default();
        let value = if value.starts_with('{') { value.into_owned() } else { value.replace(',', "\\,") };
        chart.parameters.push(format!("{flag}={}={value}", parameter["name"].text()));
    }
    chart.lacks_values = !options["fileParameters"].is_blank();
    chart
}

fn overlay_of(source: &Value, folder: &Path, declaration: &Declaration) -> Overlay {
    let options = &source["kustomize"];
    let mut fields = json!({});
    if kustomization_in(folder).is_some() {
        for name in ["namespace", "namePrefix", "nameSuffix", "components", "patches", "commonAnnotations"] {
            fields[name] = options[name].clone();
        }
        fields["labels"] =
            json!(Vec::from_iter(options["commonLabels"].as_object().map(|pairs| json!({"pairs": pairs}))));
    }
    let directory = &source["directory"];
    let glob = |name: &str| Some(globset::Glob::new(directory[name].as_str()?).ok()?.compile_matcher());
    let included = glob("include");
    let excluded = glob("exclude");
    let is_included = |file: &Path| {
        (directory["recurse"] == true || file.components().count() == 1)
            && included.as_ref().is_none_or(|glob| glob.is_match(file))
            && !excluded.as_ref().is_some_and(|glob| glob.is_match(file))
    };
    Overlay::wrapped(folder, fields, declaration, &declaration.marks, &is_included)
}

fn add_set(declaration: &Declaration, deployed: &mut Deployed) {
    let template = declaration.body.at("spec.template");
    let mut is_whole = declaration.body.at("spec.templatePatch").is_null();
    for generator in declaration.body.at("spec.generators").items() {
        is_whole &= generator.at("list.elements").is_array();
        for element in generator.at("list.elements").items() {
            match filled_in(template, element) {
                Some(body) => {
                    let application = Declaration {
                        file: declaration.file.clone(),
                        body,
                        marks: declaration.marks.clone(),
                    };
                    add_application(&application, deployed);
                }
                None => is_whole = false,
            }
        }
    }
    let may_reach_strimzi = |source: &Value| {
        let Some(path) = source["path"].as_str() else { return false };
        let fixed_part = path
            .split_once("{{")
            .map_or(path, |(start, _)| start.rsplit_once('/').map_or("", |(folder, _)| folder));
        declaration.locate(fixed_part).is_some_and(|(folder, _)| has_strimzi_under(&folder))
    };
    if !is_whole && sources_of(&template["spec"]).any(may_reach_strimzi) {
        let reason =
            format!("the ApplicationSet {} does not list its Applications in the file", declaration.name());
        deployed.unread.push(Unread::of_declaration(declaration, reason));
    }
}

/// None when the template needs more than the element's own values.
fn filled_in(template: &Value, element: &Value) -> Option<Value> {
    let placeholder = Regex::new(r"\{\{\s*\.?([\w.-]+)\s*\}\}").expect("a valid pattern");
    let value_of = |found: &Captures| {
        let value = element.get(&found[1]).unwrap_or(element.at(&found[1]));
        match scalar_text(value) {
            Some(text) => {
                let quoted = json!(text).to_string();
                quoted[1..quoted.len() - 1].to_owned()
            }
            None => found[0].to_owned(),
        }
    };
    let text = placeholder.replace_all(&template.to_string(), value_of).into_owned();
    let filled: Value = serde_json::from_str(&text).ok()?;
    filled.paths_where(&|value| value.text().contains("{{")).is_empty().then_some(filled)
}
