//! Argo CD's ApplicationSets, as far as their Applications follow from the repository.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use serde_json::{Value, json};

use super::argo::{FINALIZER, matching};
use super::deployment::{Deployment, Pruning};
use super::flux::plain_revision;
use super::go_template::{UNKNOWN, filled_in, normalized};
use super::scene::Scene;
use crate::base::json::{Json, merged};
use crate::files::paths::{file_name, folder_of, relative_to};
use crate::files::render::{Recipe, Unread};
use crate::files::tree::digest;
use crate::files::walk::every_file_under;
use crate::model::Resource;
use crate::model::gitops::Tool;

const MOST_APPLICATIONS: usize = 10_000;

struct Generation<'a> {
    scene: &'a Scene<'a>,
    /// The files that generators have read.
    inputs: BTreeSet<PathBuf>,
    /// The generators, or parts of them, whose elements are not known.
    unmodelled: Vec<Value>,
}

pub fn deploy(scene: &Scene, set: &Resource) -> Vec<Deployment> {
    let spec = &set.body["spec"];
    let mut generation = Generation { scene, inputs: BTreeSet::new(), unmodelled: Vec::new() };
    let mut applications = Vec::new();
    for generator in spec["generators"].items() {
        let mut template = spec["template"].clone();
        for (_, options) in generator.entries().filter(|(_, options)| options["template"].is_object()) {
            template = merged(&template, &without_blanks(&options["template"]));
        }
        for element in generation.elements(generator) {
            applications.push(application(set, &template, &element));
        }
    }
    let recipe = if applications.len() > MOST_APPLICATIONS {
        let reason = format!("it makes more than {MOST_APPLICATIONS} Applications");
        Recipe::Unread(Unread::because(reason), digest(spec))
    } else {
        Recipe::Generated(applications)
    };
    let mut deployment = Deployment::new(scene.tree, &scene.file_of(set), recipe);
    deployment.inputs = generation.inputs;
    deployment.note_unmodelled("a generator", &json!(generation.unmodelled));
    #[rustfmt::skip]
    deployment.note_fields_beyond(spec, "spec", &[
        "generators", "template", "templatePatch", "goTemplate", "goTemplateOptions", "syncPolicy", "strategy",
        "preservedFields", "ignoreApplicationDifferences",
    ]);
    deployment.id.cluster = scene.parent.id.cluster.clone();
    let policy = spec.at("syncPolicy.applicationsSync").text();
    deployment.pruning = Pruning {
        tool: Some(Tool::ArgoCd),
        keeps_leavers: ["create-only", "create-update"].contains(&policy),
        ..Pruning::default()
    };
    vec![deployment]
}

/// The schema makes a generator's template spell out fields that it does not mean to set.
fn without_blanks(value: &Value) -> Value {
    if !value.is_object() {
        return value.clone();
    }
    let fields = value.entries().map(|(key, inner)| (key.clone(), without_blanks(inner)));
    fields.filter(|(_, inner)| !inner.is_blank()).collect()
}

fn application(set: &Resource, template: &Value, element: &Value) -> Resource {
    let filled = filled_in(template, element);
    let mut body = merged(&filled, &json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}));
    let patch = set.at("spec.templatePatch");
    let deployed = json!([body.at("spec.source"), body.at("spec.sources")]);
    if deployed.to_string().contains(UNKNOWN) || !patch.is_blank() {
        // No list knows this field, so a change to it is unread.
        let spec = template["spec"].clone();
        body = merged(&body, &json!({"spec": {"generatedFrom": digest((element, spec, patch))}}));
    }
    let is_preserved = set.at("spec.syncPolicy.preserveResourcesOnDeletion") == true;
    if !is_preserved && body.at("metadata.finalizers").is_blank() {
        body = merged(&body, &json!({"metadata": {"finalizers": [FINALIZER]}}));
    }
    body = merged(&body, &json!({"metadata": {"namespace": set.id.namespace}}));
    Resource { origin: set.origin.clone(), ..Resource::new(body) }
}

impl Generation<'_> {
    fn elements(&mut self, generator: &Value) -> Vec<Value> {
        let list = &generator["list"];
        let halves = generator.at("matrix.generators").items();
        let mut elements = if list["elements"].is_array() && list["elementsYaml"].is_blank() {
            list["elements"].items().to_vec()
        } else if generator["git"].is_object() {
            self.found_in_git(&generator["git"])
        } else if let [first, second] = halves {
            self.matrix(first, second)
        } else {
            return self.one_unknown(generator);
        };
        for (_, options) in generator.entries().filter(|(_, options)| options["values"].is_object()) {
            for element in &mut elements {
                *element = merged(element, &json!({"values": filled_in(&options["values"], element)}));
            }
        }
        elements.retain(|element| is_selected(&generator["selector"], element));
        elements
    }

    /// One element stands for all of those that only Argo CD can list, such as its clusters.
    fn one_unknown(&mut self, generator: &Value) -> Vec<Value> {
        self.unmodelled.push(generator.clone());
        let values = filled_in(generator.at("clusters.values"), &json!({}));
        vec![json!({"values": values})]
    }

    fn matrix(&mut self, first: &Value, second: &Value) -> Vec<Value> {
        let mut elements = Vec::new();
        for outer in self.elements(first) {
            // The second generator can use the values of the first, beside those that it makes itself.
            let mut own = second.clone();
            for field in ["/git/directories", "/git/files", "/git/repoURL", "/git/revision", "/list/elements"]
            {
                if let Some(slot) = own.pointer_mut(field) {
                    *slot = filled_in(slot, &outer);
                }
            }
            for inner in self.elements(&own) {
                elements.push(merged(&inner, &outer));
            }
            if elements.len() > MOST_APPLICATIONS {
                break;
            }
        }
        elements
    }

    fn found_in_git(&mut self, git: &Value) -> Vec<Value> {
        let patterns = [git["directories"].items(), git["files"].items()].concat();
        let start_of = |pattern: &Value| {
            let steps =
                pattern["path"].text().split('/').take_while(|step| !step.contains(['*', '?', '[', '$']));
            steps.collect::<Vec<_>>().join("/")
        };
        let located =
            patterns.iter().find_map(|one| self.scene.locate(git["repoURL"].as_str(), &start_of(one)));
        let has_unknowns = json!(patterns).to_string().contains(UNKNOWN);
        let Some(top) = located.map(|local| local.top).filter(|_| !has_unknowns) else {
            // A pattern that matches nothing in this repository gives no element.
            let is_here = self.scene.locate(git["repoURL"].as_str(), ".").is_some();
            return if is_here && !has_unknowns { Vec::new() } else { self.one_unknown(git) };
        };
        if !plain_revision(git["revision"].text()).is_empty() {
            self.unmodelled.push(git["revision"].clone());
        }
        let mut elements = Vec::new();
        for folder in folders(&top, git["directories"].items()) {
            elements.push(path_values(&folder, None));
        }
        for file in files(&top, git["files"].items()) {
            let within = relative_to(&top, &file);
            let path = path_values(folder_of(&within), Some(file_name(&file)));
            match self.scene.tree.documents(&file).map(|mut documents| documents.pop()) {
                Ok(Some(document)) if document.value.is_array() => {
                    elements.extend(document.value.items().iter().map(|item| merged(item, &path)));
                }
                Ok(document) => elements.push(merged(&document.map_or(json!({}), |one| one.value), &path)),
                Err(_) => elements.extend(self.one_unknown(&json!(self.scene.tree.text(&file)))),
            }
            self.inputs.insert(file);
        }
        match git["pathParamPrefix"].as_str() {
            Some(prefix) => {
                elements.iter().map(|one| merged(one, &json!({prefix: {"path": one["path"]}}))).collect()
            }
            None => elements,
        }
    }
}

fn is_match(pattern: &Value, path: &Path) -> bool {
    let glob =
        GlobBuilder::new(pattern["path"].text().trim_start_matches("./")).literal_separator(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
}

/// From the top of the repository.
fn folders(top: &Path, patterns: &[Value]) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::new();
    if patterns.is_empty() {
        return folders;
    }
    for file in every_file_under(top) {
        folders.extend(relative_to(top, &file).ancestors().skip(1).map(Path::to_owned));
    }
    let mut chosen = BTreeSet::new();
    for pattern in patterns.iter().filter(|pattern| pattern["exclude"] != true) {
        let glob =
            GlobBuilder::new(pattern["path"].text().trim_start_matches("./")).literal_separator(true).build();
        let Ok(glob) = glob.map(|glob| glob.compile_matcher()) else { continue };
        chosen.extend(folders.iter().filter(|folder| glob.is_match(folder)).cloned());
    }
    chosen.retain(|folder| {
        let is_excluded =
            patterns.iter().any(|pattern| pattern["exclude"] == true && is_match(pattern, folder));
        !is_excluded && !file_name(folder).is_empty() && !folder.to_string_lossy().starts_with('.')
    });
    chosen
}

fn files(top: &Path, patterns: &[Value]) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for pattern in patterns.iter().filter(|pattern| pattern["exclude"] != true) {
        files.extend(matching(&top.join(pattern["path"].text().trim_start_matches(['.', '/']))));
    }
    files.retain(|file| {
        let within = relative_to(top, file);
        file.is_file()
            && !patterns.iter().any(|pattern| pattern["exclude"] == true && is_match(pattern, &within))
    });
    files
}

fn path_values(folder: &Path, file: Option<&str>) -> Value {
    let path = folder.to_string_lossy();
    json!({"path": {
        "path": if path.is_empty() { "." } else { &path },
        "basename": file_name(folder),
        "basenameNormalized": normalized(file_name(folder)),
        "segments": path.split('/').collect::<Vec<_>>(),
        "filename": file,
        "filenameNormalized": file.map(normalized),
    }})
}

fn is_selected(selector: &Value, element: &Value) -> bool {
    let value_of = |key: &str| filled_in(&json!(format!("{{{{{key}}}}}")), element);
    let holds = |expression: &Value| {
        let value = value_of(expression["key"].text());
        match expression["operator"].text() {
            "In" => expression["values"].items().contains(&value),
            "NotIn" => !expression["values"].items().contains(&value),
            "Exists" => value != UNKNOWN,
            _ => value == UNKNOWN,
        }
    };
    selector["matchLabels"].entries().all(|(key, wanted)| value_of(key) == *wanted)
        && selector["matchExpressions"].items().iter().all(holds)
}
