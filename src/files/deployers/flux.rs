//! Flux's Kustomizations, and the sources that they share with HelmReleases.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde_json::{Value, json};

use super::deployment::{Cluster, Cover, Deployment, Pruning};
use super::remote::folder_elsewhere;
use super::scene::{Local, OWN_SOURCE, Scene};
use super::settings::{Entry, files_of, may_be_shown, source_of, unseen_source};
use crate::base::json::{Json, scalar_text};
use crate::base::parallel::Memo;
use crate::base::path::FieldPath;
use crate::files::paths::{has_ending, tidied};
use crate::files::render::Recipe;
use crate::files::render::helm::DESCRIPTION;
use crate::files::render::kustomize::{Build, Edits};
use crate::files::render::variables::Variables;
use crate::files::tree::{Place, Tree, digest};
use crate::files::walk::{every_file_under, kustomization_in};
use crate::model::Resource;
use crate::model::gitops::Tool;
use crate::model::origin::{Location, Origin};

#[rustfmt::skip]
const KNOWN_FIELDS: &[&str] = &[
    // Modelled.
    "path", "sourceRef", "prune", "deletionPolicy", "suspend", "kubeConfig", "targetNamespace", "namePrefix",
    "nameSuffix", "commonMetadata", "components", "ignoreMissingComponents", "images", "patches", "postBuild",
    // Harmless.
    "interval", "retryInterval", "timeout", "wait", "dependsOn", "healthChecks", "healthCheckExprs",
    "decryption", "serviceAccountName", "force", "validation",
];

/// A GitRepository or its like.
pub struct Source {
    /// None where the repository does not hold the object.
    pub address: Option<String>,
    pub revision: String,
    pub files: Vec<Arc<str>>,
    ignore: String,
    /// What else decides its files.
    rest: Value,
}

/// The files of a source that never reach a build.
pub struct Ignored<'a> {
    tree: &'a Tree,
    top: &'a Path,
    own_rules: Gitignore,
    by_folder: Memo<PathBuf, Arc<Gitignore>>,
}

/// The branch that the work tree stands for has several names.
pub fn plain_revision(revision: &str) -> &str {
    let branch = revision.trim_start_matches("refs/heads/");
    if ["HEAD", "main", "master"].contains(&branch) { "" } else { branch }
}

impl Source {
    pub fn of(scene: &Scene, deployer: &Resource, reference: &Value) -> Self {
        let namespace = reference["namespace"].as_str().unwrap_or(&deployer.id.namespace);
        let name = reference["name"].text();
        let kind = reference["kind"].as_str().unwrap_or("GitRepository");
        let Some(object) = scene.find(kind, namespace, name) else {
            let rest = if name == OWN_SOURCE { Value::Null } else { json!(name) };
            return Self {
                address: None,
                revision: String::new(),
                files: Vec::new(),
                ignore: String::new(),
                rest,
            };
        };
        let spec = &object.body["spec"];
        let rest = [&spec["include"], &spec["sparseCheckout"]];
        let strongest = ["commit", "digest", "name", "semver", "tag", "branch"];
        let revision = strongest.iter().find_map(|field| scalar_text(&spec["ref"][field]));
        Self {
            address: Some(spec["url"].text().to_owned()),
            revision: plain_revision(&revision.unwrap_or_default()).to_owned(),
            files: files_of(object),
            ignore: spec["ignore"].text().to_owned(),
            rest: if rest.iter().all(|field| field.is_blank()) { Value::Null } else { json!(rest) },
        }
    }

    pub fn locate(&self, scene: &Scene, path: &str) -> Option<Local> {
        scene.locate(self.address.as_deref(), path).filter(|local| local.path.is_dir())
    }

    /// The work tree stands for any revision, so a move to another cannot be read.
    pub fn note_in(&self, deployment: &mut Deployment) {
        deployment.note_unmodelled("the revision of its source", &json!(self.revision));
        deployment.note_unmodelled("its source", &self.rest);
        if let Some(address) = &self.address {
            deployment.note_repository(address);
        }
        deployment.declared_in.extend(self.files.iter().cloned());
    }

    pub fn ignored<'a>(&self, tree: &'a Tree, top: &'a Path) -> Ignored<'a> {
        Ignored { tree, top, own_rules: rules(top, &self.ignore), by_folder: Memo::default() }
    }
}

fn rules(folder: &Path, text: &str) -> Gitignore {
    let mut rules = GitignoreBuilder::new(folder);
    for line in text.lines() {
        // Flux passes over a pattern that is not valid.
        let _ = rules.add_line(None, line);
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

impl Ignored<'_> {
    pub fn has(&self, path: &Path) -> bool {
        if !path.starts_with(self.top) || path == self.top {
            return false;
        }
        let is_folder = path.is_dir();
        let mut verdict = self.own_rules.matched_path_or_any_parents(path, is_folder).map(drop);
        for file in self.rule_files(path) {
            let folder = file.parent().unwrap_or(self.top);
            let own = self.by_folder.get(file.clone(), || rules(folder, &self.tree.text(&file)).into());
            verdict = verdict.or(own.matched_path_or_any_parents(path, is_folder).map(drop));
        }
        verdict.is_ignore()
    }

    /// The nearest first.
    pub fn rule_files(&self, path: &Path) -> Vec<PathBuf> {
        let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(self.top));
        folders.map(|folder| folder.join(".sourceignore")).collect()
    }
}

pub fn cluster_of(scene: &Scene, spec: &Value) -> Cluster {
    match spec.at("kubeConfig.secretRef.name").as_str().or(spec.at("kubeConfig.configMapRef.name").as_str()) {
        Some(name) => Cluster::Destination(name.to_owned()),
        None => scene.parent.id.cluster.clone(),
    }
}

/// Each item of a deployer's list, with the place of its `patch`.
pub fn patches_at(deployer: &Resource, list: &FieldPath) -> Vec<(Value, Location)> {
    let nowhere = Origin::whole_file(&deployer.id.name);
    let origin = deployer.origin.as_deref().unwrap_or(&nowhere);
    let patches = list.find(&deployer.body).items().iter().enumerate();
    patches.map(|(index, patch)| (patch.clone(), origin.locate(&list.index(index).key("patch")))).collect()
}

pub fn components_in(tree: &Tree, folder: &Path, section: &Value) -> Vec<Value> {
    let mut components = section["components"].items().to_vec();
    if section["ignoreMissingComponents"] == true {
        components.retain(|component| tree.place(&tidied(&folder.join(component.text()))) != Place::Absent);
    }
    components
}

pub fn deploy(scene: &Scene, deployer: &Resource) -> Vec<Deployment> {
    let spec = &deployer.body["spec"];
    // With no source, it is a patch of another.
    if spec["sourceRef"].is_null() {
        return Vec::new();
    }
    let source = Source::of(scene, deployer, &spec["sourceRef"]);
    let path = spec["path"].text();
    let mut files = BTreeSet::new();
    let variables = variables_of(scene, deployer, &mut files);
    let mut deployment = match source.locate(scene, path) {
        Some(local) => build(scene, deployer, &source, &local, variables.clone()),
        None => {
            let name = spec.at("sourceRef.name").text();
            let rest = json!({
                "revision": source.revision,
                "patches": spec["patches"],
                "edits": [spec["targetNamespace"], spec["namePrefix"], spec["nameSuffix"], spec["components"]],
                "variables": digest(&variables),
            });
            folder_elsewhere(
                scene,
                &scene.file_of(deployer),
                source.address.as_deref().unwrap_or(name),
                path,
                &rest,
            )
        }
    };
    if !matches!(deployment.recipe, Recipe::Operator(_)) {
        source.note_in(&mut deployment);
    }
    deployment.note_fields_beyond(spec, "spec", KNOWN_FIELDS);
    deployment.note_fields_beyond(
        &spec["postBuild"],
        "spec.postBuild",
        &["substitute", "substituteFrom", "substituteStrategy"],
    );
    deployment.sealed = variables.map(|variables| variables.sealed).unwrap_or_default();
    deployment.declared_in.extend(files);
    deployment.id.cluster = cluster_of(scene, spec);
    let prunes = spec["prune"] != false;
    let deletes_all = match spec["deletionPolicy"].text() {
        "Delete" | "WaitForTermination" => true,
        "Orphan" => false,
        _ => prunes,
    };
    deployment.pruning = Pruning {
        tool: Some(Tool::Flux),
        keeps_leavers: !prunes,
        keeps_all: !deletes_all || spec["suspend"] == true,
        release: Vec::new(),
    };
    vec![deployment]
}

fn build(
    scene: &Scene,
    deployer: &Resource,
    source: &Source,
    local: &Local,
    variables: Option<Variables>,
) -> Deployment {
    let tree = scene.tree;
    let spec = &deployer.body["spec"];
    let folder = &local.path;
    let ignored = source.ignored(tree, &local.top);
    let has_own = kustomization_in(folder).is_some_and(|file| !ignored.has(&file));
    let edits = Edits {
        fields: vec![
            ("namespace", spec["targetNamespace"].clone()),
            ("namePrefix", spec["namePrefix"].clone()),
            ("nameSuffix", spec["nameSuffix"].clone()),
        ],
        labels: spec.at("commonMetadata.labels").clone(),
        annotations: spec.at("commonMetadata.annotations").clone(),
        images: spec["images"].items().to_vec(),
        components: components_in(tree, folder, spec),
        patches: patches_at(deployer, &FieldPath::dotted("spec.patches")),
        generated: (!has_own).then(|| listing(tree, folder, &ignored)),
    };
    let build = Build::of(tree, folder, &edits, &|path| ignored.has(path));
    let mut deployment = Deployment::new(tree, folder, Recipe::Kustomize(build.into(), variables));
    let rule_files = ignored.rule_files(&folder.join("any"));
    deployment.inputs.extend(rule_files.into_iter().filter(|file| file.exists()));
    deployment.covers.push(Cover { folder: folder.clone(), is_deep: true });
    deployment
}

/// What Flux lists for a folder with no kustomization: each YAML file, and each kustomization whole.
fn listing(tree: &Tree, folder: &Path, ignored: &Ignored) -> Vec<PathBuf> {
    let mut entries = BTreeSet::new();
    for file in every_file_under(folder) {
        let between: Vec<_> = file.ancestors().skip(1).take_while(|above| *above != folder).collect();
        let is_in_a_chart = between.iter().any(|above| above.join(DESCRIPTION).is_file());
        if ignored.has(&file) || is_in_a_chart || between.iter().any(|above| above.ends_with(".github")) {
            continue;
        }
        if let Some(outermost) = between.iter().rfind(|above| kustomization_in(above).is_some()) {
            entries.insert(outermost.to_path_buf());
        } else if has_ending(&file, &["yaml", "yml"]) {
            // Values files and the like lie among manifests, and kustomize would fail on them.
            if tree.place(&file) == Place::Outside || tree.text(&file).contains("apiVersion") {
                entries.insert(file);
            }
        }
    }
    entries.into_iter().collect()
}

/// None where Flux substitutes nothing.
fn variables_of(scene: &Scene, deployer: &Resource, files: &mut BTreeSet<Arc<str>>) -> Option<Variables> {
    let post_build = deployer.at("spec.postBuild");
    let mut variables = Variables::default();
    for reference in post_build["substituteFrom"].items() {
        let Some(source) = source_of(scene, deployer, reference) else {
            if reference["optional"] != true || reference["kind"] == "Secret" {
                variables.add_unseen_source(digest(unseen_source(scene, deployer, reference)));
            }
            continue;
        };
        files.extend(source.files);
        for (name, entry) in source.entries {
            match entry {
                Entry::Open(value) => variables.set(name, &value),
                Entry::Secret(value) if may_be_shown(&name, &value) => variables.set(name, &value),
                Entry::Secret(value) => variables.seal(name, digest(value)),
                Entry::Encrypted(digest) => variables.seal(name, digest),
            }
        }
    }
    for (name, value) in post_build["substitute"].entries() {
        variables.set(name.clone(), &scalar_text(value).unwrap_or_default());
    }
    (!variables.is_empty() || post_build["substituteStrategy"] == "Always").then_some(variables)
}
