//! Argo CD's Applications.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder};
use serde_json::{Value, json};

use super::deployment::{Cluster, Cover, Deployment, Pruning};
use super::flux::{components_in, patches_at, plain_revision};
use super::remote::{RemoteChart, folder_elsewhere};
use super::scene::{Local, Scene};
use crate::base::json::{Json, scalar_text};
use crate::base::path::FieldPath;
use crate::files::paths::{has_ending, relative_to, tidied};
use crate::files::render::Recipe;
use crate::files::render::helm::{Chart, DESCRIPTION};
use crate::files::render::kustomize::{Build, Edits};
use crate::files::render::values::{Layer, Parameter, Values};
use crate::files::tree::is_prose;
use crate::files::walk::{every_file_under, is_manifest, kustomization_in};
use crate::model::Resource;
use crate::model::gitops::Tool;
use crate::model::origin::Origin;

pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
const OVERRIDES: &str = ".argocd-source.yaml";

/// Each section's fields that are modelled or harmless.
#[rustfmt::skip]
const KNOWN_SOURCE_FIELDS: [(&str, &[&str]); 4] = [
    ("", &["repoURL", "targetRevision", "path", "chart", "ref", "name", "helm", "kustomize", "directory"]),
    ("helm", &[
        "releaseName", "namespace", "valueFiles", "ignoreMissingValueFiles", "values", "valuesObject",
        "parameters", "skipCrds", "skipTests", "skipSchemaValidation", "passCredentials", "version",
    ]),
    ("kustomize", &[
        "namespace", "namePrefix", "nameSuffix", "components", "ignoreMissingComponents", "patches", "images",
        "commonLabels", "commonAnnotations", "forceCommonLabels", "forceCommonAnnotations",
        "labelWithoutSelector", "version",
    ]),
    ("directory", &["recurse", "include", "exclude"]),
];
#[rustfmt::skip]
const KNOWN_FIELDS: &[&str] = &[
    "source", "sources", "destination", "syncPolicy", "project", "ignoreDifferences", "info",
    "revisionHistoryLimit",
];

struct Application<'a> {
    scene: &'a Scene<'a>,
    object: &'a Resource,
    sources: Vec<(FieldPath, &'a Value)>,
}

pub fn deploy(scene: &Scene, object: &Resource) -> Vec<Deployment> {
    let spec = &object.body["spec"];
    let mut sources = object.body.select("spec.sources[]");
    if sources.is_empty() {
        sources = object.body.select("spec.source");
    }
    let application = Application { scene, object, sources };
    let options = spec.at("syncPolicy.syncOptions").items();
    let has_option = |option: &str| options.iter().any(|own| own == option);
    let finalizers = object.at("metadata.finalizers").items();
    let has_finalizer = finalizers.iter().any(|finalizer| finalizer.text().starts_with(FINALIZER));
    let mut deployments = Vec::new();
    for (field, source) in &application.sources {
        let Some(mut deployment) = application.deploy_source(field, source) else { continue };
        deployment.note_fields_beyond(spec, "spec", KNOWN_FIELDS);
        deployment.note_unmodelled("its sync option Force", &json!(has_option("Force=true")));
        if deployment.namespace.is_none() {
            deployment.namespace = application.namespace().map(str::to_owned);
        }
        deployment.lacks_values |= !spec["generatedFrom"].is_null();
        deployment.id.cluster = cluster_of(scene, &spec["destination"]);
        deployment.pruning = Pruning {
            tool: Some(Tool::ArgoCd),
            keeps_leavers: has_option("Prune=false"),
            keeps_all: !has_finalizer || has_option("Delete=false"),
            release: Vec::new(),
        };
        deployments.push(deployment);
    }
    deployments
}

fn cluster_of(scene: &Scene, destination: &Value) -> Cluster {
    let named = destination["server"].as_str().filter(|server| !server.is_empty());
    let named = named.unwrap_or(destination["name"].text()).trim_end_matches('/');
    if named.is_empty() || named == "in-cluster" || named.contains("://kubernetes.default.svc") {
        return scene.parent.id.cluster.clone();
    }
    Cluster::Destination(named.to_owned())
}

impl Application<'_> {
    fn namespace(&self) -> Option<&str> {
        self.object.at("spec.destination.namespace").as_str().filter(|namespace| !namespace.is_empty())
    }

    /// None for a source that only lends its files to another.
    fn deploy_source(&self, field: &FieldPath, source: &Value) -> Option<Deployment> {
        let scene = self.scene;
        let address = source["repoURL"].text();
        let revision = scalar_text(&source["targetRevision"]).unwrap_or_default();
        let path = source["path"].as_str();
        let is_packed = address.starts_with("oci://") && path.is_none_or(|path| path == ".");
        let chart = source["chart"].as_str().or(is_packed.then_some(address));
        let local = scene.locate(Some(address), chart.map_or(path, |_| Some("."))?);
        let local = local.filter(|local| chart.is_none() && local.path.is_dir());
        let mut source = source.clone();
        let mut overrides = Vec::new();
        let mut deployment = if let Some(local) = local {
            for name in [OVERRIDES.to_owned(), format!(".argocd-source-{}.yaml", self.object.id.name)] {
                let file = local.path.join(name);
                if let patch @ Value::Object(_) = scene.tree.value(&file) {
                    json_patch::merge(&mut source, &patch);
                    overrides.push(file);
                }
            }
            self.deploy_folder(field, &source, &local)
        } else if chart.is_some() || source["helm"].is_object() {
            let (values, lacks_values) = self.values(&source["helm"], None);
            let name = chart.or(path.filter(|path| *path != ".")).unwrap_or(address);
            let declared_in = &scene.file_of(self.object);
            let namespace = source.at("helm.namespace").as_str().or(self.namespace());
            RemoteChart {
                name,
                repository: address,
                version: &revision,
                values,
                namespace,
                declared_in,
                lacks_values,
            }
            .deploy(scene)
        } else {
            let rest = json!({"revision": revision, "source": source});
            folder_elsewhere(scene, &scene.file_of(self.object), address, path.unwrap_or_default(), &rest)
        };
        deployment.declared_in.extend(overrides.iter().map(|file| scene.tree.name(file).into()));
        deployment.inputs.extend(overrides);
        // The work tree stands for any revision, so a move to another cannot be read.
        if !deployment.is_remote_chart() && !matches!(deployment.recipe, Recipe::Operator(_)) {
            deployment.note_unmodelled("its targetRevision", &json!(plain_revision(&revision)));
            deployment.note_repository(address);
        }
        for (section, known) in KNOWN_SOURCE_FIELDS {
            let fields = if section.is_empty() { &source } else { &source[section] };
            deployment.note_fields_beyond(fields, format!("source.{section}").trim_end_matches('.'), known);
        }
        let lent = source.at("helm.valueFiles").items().iter().filter_map(|file| self.lender_of(file.text()));
        let revisions: Value =
            lent.map(|(lender, _)| plain_revision(lender["targetRevision"].text())).collect();
        if revisions.items().iter().any(|revision| !revision.is_blank()) {
            deployment.note_unmodelled("the targetRevision of its values", &revisions);
        }
        Some(deployment)
    }

    fn deploy_folder(&self, field: &FieldPath, source: &Value, local: &Local) -> Deployment {
        let tree = self.scene.tree;
        let folder = &local.path;
        let is_set =
            |section: &str| source[section].entries().any(|(_, value)| !value.is_blank() && *value != false);
        if source["plugin"].is_object() {
            return self.through_plugin(folder);
        }
        let is_open = !is_set("helm") && !is_set("kustomize") && !is_set("directory");
        if is_set("kustomize") || (is_open && kustomization_in(folder).is_some()) {
            let build = Build::of(tree, folder, &self.edits(field, &source["kustomize"], folder), &|_| false);
            let mut deployment = Deployment::new(tree, folder, Recipe::Kustomize(build.into(), None));
            deployment.covers.push(Cover { folder: folder.clone(), is_deep: true });
            return deployment;
        }
        if is_set("helm") || (is_open && folder.join(DESCRIPTION).is_file()) {
            let options = &source["helm"];
            let (values, lacks_values) = self.values(options, Some(local));
            let release = options["releaseName"].as_str().unwrap_or(&self.object.id.name);
            let chart = Chart {
                is_upgrade: false,
                ..Chart::new(self.scene.shelf.chart(tree, folder), release, values)
            };
            let mut deployment = Deployment::new(tree, folder, Recipe::Helm(chart));
            deployment.namespace = options["namespace"].as_str().map(str::to_owned);
            deployment.lacks_values = lacks_values;
            return deployment;
        }
        let options = &source["directory"];
        let mut deployment = Deployment::new(tree, folder, Recipe::Files(self.listing(folder, options)));
        deployment.covers.push(Cover { folder: folder.clone(), is_deep: options["recurse"] == true });
        deployment
    }

    /// The folder's manifests are still judged as they stand.
    fn through_plugin(&self, folder: &Path) -> Deployment {
        let tree = self.scene.tree;
        if !tree.signs_under(folder).strimzi {
            return Deployment::new(tree, folder, Recipe::Unrelated);
        }
        let mut files = every_file_under(folder);
        files.retain(|file| !is_manifest(file) && !is_prose(file));
        let reason =
            format!("the Application {} is rendered by a plugin, which is not run", self.object.id.name);
        Deployment::unread(tree, &self.scene.file_of(self.object), files, reason)
    }

    fn edits(&self, field: &FieldPath, options: &Value, folder: &Path) -> Edits {
        let image = |entry: &Value| {
            let (name, new) = entry.text().split_once('=').unwrap_or(("", entry.text()));
            let (new_name, tag) = new.rsplit_once(':')?;
            Some(
                json!({"name": if name.is_empty() { new_name } else { name }, "newName": new_name, "newTag": tag}),
            )
        };
        let mut patches = patches_at(self.object, &field.key("kustomize").key("patches"));
        let in_force = options["patches"].items();
        if !patches.iter().map(|(patch, _)| patch).eq(in_force) {
            let place = Origin::whole_file(&self.scene.tree.name(&folder.join(OVERRIDES))).start();
            patches = in_force.iter().map(|patch| (patch.clone(), place.clone())).collect();
        }
        Edits {
            fields: ["namespace", "namePrefix", "nameSuffix"]
                .map(|name| (name, options[name].clone()))
                .into(),
            labels: options["commonLabels"].clone(),
            annotations: options["commonAnnotations"].clone(),
            images: options["images"].items().iter().filter_map(image).collect(),
            components: components_in(self.scene.tree, folder, options),
            patches,
            generated: None,
        }
    }

    fn listing(&self, folder: &Path, options: &Value) -> Vec<PathBuf> {
        let glob = |name: &str| {
            let pattern = options[name].as_str().filter(|pattern| !pattern.is_empty())?;
            Some(Glob::new(pattern).ok()?.compile_matcher())
        };
        let included = glob("include");
        let excluded = glob("exclude");
        let mut files = every_file_under(folder);
        files.retain(|file| {
            let within = relative_to(folder, file);
            has_ending(file, &["yaml", "yml", "json"])
                && (options["recurse"] == true || file.parent() == Some(folder))
                && included.as_ref().is_none_or(|glob| glob.is_match(&within))
                && !excluded.as_ref().is_some_and(|glob| glob.is_match(&within))
                && !self.scene.tree.text(file).contains("+argocd:skip-file-rendering")
        });
        files
    }

    /// The source whose `ref` starts a name such as `$values/prod.yaml`, and the rest of the name.
    fn lender_of<'n>(&self, name: &'n str) -> Option<(&Value, &'n str)> {
        let (reference, rest) = name.strip_prefix('$')?.split_once('/')?;
        self.sources.iter().find(|(_, source)| source["ref"] == reference).map(|(_, source)| (*source, rest))
    }

    fn with_build_variables(&self, text: &str) -> String {
        let mut text = text.to_owned();
        let namespace = self.namespace().unwrap_or_default();
        for (name, value) in [("ARGOCD_APP_NAMESPACE", namespace), ("ARGOCD_APP_NAME", &self.object.id.name)]
        {
            text = text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value);
        }
        text
    }

    /// Also returns whether some are not at hand. `chart` is None for a remote one.
    fn values(&self, options: &Value, chart: Option<&Local>) -> (Values, bool) {
        let mut values = Values::default();
        let mut lacks_values = !options["fileParameters"].is_blank();
        for name in options["valueFiles"].items() {
            let name = self.with_build_variables(name.text());
            let file = match (self.lender_of(&name), chart) {
                (Some((lender, rest)), _) => self.lent_file(lender, rest),
                _ if name.contains("://") => None,
                (None, Some(chart)) => match name.strip_prefix('/') {
                    Some(from_the_top) => Some(chart.top.join(from_the_top)),
                    None => Some(chart.path.join(&name)),
                },
                (None, None) => None,
            };
            let Some(file) = file.map(|file| tidied(&file)).filter(|_| !name.contains("${")) else {
                // Its name still counts, so that naming another file is a change.
                values.add_inline(&json!({"unreadValues": {name: true}}));
                lacks_values = true;
                continue;
            };
            for file in matching(&file) {
                if file.exists() || options["ignoreMissingValueFiles"] != true {
                    values.layers.push(Layer::File(file));
                }
            }
        }
        if options["valuesObject"].is_object() {
            values.add_inline(&options["valuesObject"]);
        } else if let Some(text) = options["values"].as_str() {
            values.layers.push(Layer::Text(text.to_owned()));
        }
        for parameter in options["parameters"].items() {
            values.parameters.push(Parameter {
                name: parameter["name"].text().to_owned(),
                value: self.with_build_variables(&scalar_text(&parameter["value"]).unwrap_or_default()),
                is_string: parameter["forceString"] == true,
            });
        }
        (values, lacks_values)
    }

    fn lent_file(&self, lender: &Value, path: &str) -> Option<PathBuf> {
        let path = Path::new(path);
        let fixed = path.ancestors().filter(|start| !is_a_pattern(start) && !start.as_os_str().is_empty());
        let mut found =
            fixed.filter_map(|start| self.scene.locate(lender["repoURL"].as_str(), start.to_str()?));
        let top = found.next().map(|local| local.top);
        Some(top.or(self.scene.locate(lender["repoURL"].as_str(), ".").map(|local| local.top))?.join(path))
    }
}

fn is_a_pattern(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '['])
}

/// The files that a pattern matches, in order, or else the one file that is named.
pub fn matching(pattern: &Path) -> Vec<PathBuf> {
    let Some(start) = pattern.ancestors().find(|start| start.exists() || !is_a_pattern(start)) else {
        return Vec::new();
    };
    if start == pattern {
        return vec![pattern.to_owned()];
    }
    let rest = relative_to(start, pattern);
    let Ok(glob) = GlobBuilder::new(&rest.to_string_lossy()).literal_separator(true).build() else {
        return Vec::new();
    };
    let glob = glob.compile_matcher();
    let mut files = every_file_under(start);
    files.retain(|file| glob.is_match(relative_to(start, file)));
    files
}
