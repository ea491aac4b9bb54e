//! A chart in the repository, rendered by the user's own helm.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

use super::process::{self, RENDER_DEADLINE};
use super::sandbox::{Content, Sandbox};
use super::values::{Layer, Values};
use crate::base::json::{Json, scalar_text};
use crate::catalog::schemas::built_in_versions;
use crate::files::paths::{file_name, has_ending, real, relative_to, tidied};
use crate::files::signs::Signs;
use crate::files::tree::{Place, Tree, digest, is_prose};
use crate::files::walk::{Walk, every_file_under};
use crate::model::install::OPERATOR_CHART;
use crate::model::{Kind, Release, Releases};

pub const DESCRIPTION: &str = "Chart.yaml";
const DEFAULTS: &str = "values.yaml";
/// Links and local dependencies can lead in a circle.
const DEEPEST: usize = 8;

/// A chart's own files, whoever renders it.
#[derive(Default)]
pub struct ChartFiles {
    pub folder: PathBuf,
    pub name: String,
    pub inputs: BTreeSet<PathBuf>,
    /// The dependencies that it is rendered without.
    pub absent: Vec<Dependency>,
    pub signs: Signs,
    pub problem: Option<String>,
    /// The templates of Strimzi resources that ask the cluster, each with the lines that do.
    pub questions: Vec<(PathBuf, Vec<String>)>,
    /// A template of Strimzi resources tells an upgrade from an install.
    tells_upgrades: bool,
    sandbox: Sandbox,
    digest: u64,
}

pub struct Dependency {
    /// Its entry in the chart's description.
    pub entry: Value,
    /// The one in the lock file, if there is one.
    pub version: String,
    /// The keys under which the outermost chart's values reach the chart that lists it.
    pub scope: Vec<String>,
    /// The values of the chart that lists it.
    pub defaults: PathBuf,
}

pub struct Chart {
    pub files: Arc<ChartFiles>,
    pub release: String,
    pub values: Values,
    /// The files that the deployer never sees.
    pub hidden: Vec<PathBuf>,
    /// Helm upgrades a release that runs. Argo CD renders each time as for an install.
    pub is_upgrade: bool,
}

pub fn key_of(dependency: &Value) -> &str {
    dependency["alias"].as_str().or(dependency["name"].as_str()).unwrap_or_default()
}

impl ChartFiles {
    pub fn of(tree: &Tree, folder: &Path) -> Self {
        let name = tree.value(&folder.join(DESCRIPTION))["name"].text().to_owned();
        let mut chart = Self { folder: folder.to_owned(), name, ..Self::default() };
        chart.add_chart(tree, folder, folder, &[]);
        for content in chart.sandbox.0.values() {
            match content {
                Content::CopyOf(file) if !is_prose(file) => chart.signs.add(tree.summary(file).signs),
                _ => {}
            }
        }
        chart.find_questions(tree);
        chart.digest = chart.sandbox.digest(tree, folder);
        chart
    }

    fn find_questions(&mut self, tree: &Tree) {
        let asks = |line: &&str| {
            let asks_for_an_api = line.contains("APIVersions.Has") && !line.contains("strimzi.io");
            line.contains("{{") && (line.contains("lookup ") || asks_for_an_api)
        };
        for file in self
            .inputs
            .iter()
            .filter(|file| has_ending(file, &["yaml", "yml"]) && tree.summary(file).signs.strimzi)
        {
            let text = tree.text(file);
            self.tells_upgrades |= text.contains(".Release.Is");
            let lines: Vec<_> = text.lines().filter(asks).map(|line| line.trim().to_owned()).collect();
            if !lines.is_empty() {
                self.questions.push((real(file), lines));
            }
        }
    }

    /// `place` is where the chart in `folder` goes in the sandbox.
    fn add_chart(&mut self, tree: &Tree, folder: &Path, place: &Path, scope: &[String]) {
        if scope.len() > DEEPEST {
            self.problem.get_or_insert("its dependencies lead in a circle".to_owned());
            return;
        }
        for name in [DESCRIPTION, DEFAULTS, "templates", ".helmignore", "values.schema.json"] {
            self.add(tree, &folder.join(name), &place.join(name), 0);
        }
        let templates = folder.join("templates");
        let mut own = self.inputs.iter().filter(|file| file.starts_with(&templates));
        if own.any(|template| tree.text(template).contains(".Files")) {
            self.add_other_files(tree, folder, place);
        }
        self.add_dependencies(tree, folder, place, scope);
    }

    fn add_other_files(&mut self, tree: &Tree, folder: &Path, place: &Path) {
        for file in (Walk { is_recursive: true, honours_gitignore: false }).files(folder).iter().flatten() {
            let within = relative_to(folder, file);
            if within.starts_with("charts") || self.inputs.contains(file) {
                continue;
            }
            self.add(tree, file, &place.join(&within), 0);
            // Values that lie beside the chart still need someone to name them.
            if file.parent() == Some(folder) && has_ending(file, &["yaml", "yml"]) && tree.is_file(file) {
                self.inputs.remove(file);
            }
        }
    }

    fn add(&mut self, tree: &Tree, path: &Path, place: &Path, links: usize) {
        match tree.place(path) {
            Place::Absent => {}
            Place::File(target) => {
                self.inputs.extend([path.to_owned(), target.clone()]);
                self.sandbox.0.insert(place.to_owned(), Content::CopyOf(target));
            }
            Place::Folder(target) if links < DEEPEST && (target == path || !path.starts_with(&target)) => {
                self.inputs.insert(path.to_owned());
                for file in every_file_under(&target) {
                    self.add(tree, &file, &place.join(relative_to(&target, &file)), links + 1);
                }
            }
            Place::Folder(_) => {
                self.problem.get_or_insert(format!("the link {} leads in a circle", tree.name(path)));
            }
            Place::Outside => {
                self.inputs.insert(path.to_owned());
                self.signs.strimzi = true;
                self.problem.get_or_insert(tree.leads_out(path));
            }
        }
    }

    fn add_dependencies(&mut self, tree: &Tree, folder: &Path, place: &Path, scope: &[String]) {
        let is_old_style = tree.is_file(&folder.join("requirements.yaml"));
        let list = if is_old_style { "requirements.yaml" } else { DESCRIPTION };
        let lock = folder.join(if is_old_style { "requirements.lock" } else { "Chart.lock" });
        self.inputs.extend([folder.join(list), lock.clone()]);
        let mut description = tree.value(&folder.join(list));
        let locked = tree.value(&lock);
        let mut present = subcharts_in(tree, &folder.join("charts"));
        let mut kept = Vec::new();
        for entry in description["dependencies"].items() {
            let name = entry["name"].text();
            let pinned = locked["dependencies"].items().iter().find(|other| other["name"] == name);
            let version = version_of(entry, pinned);
            let local =
                entry["repository"].text().strip_prefix("file://").map(|path| tidied(&folder.join(path)));
            let local = local.filter(|local| tree.place(local) != Place::Absent);
            present.retain(|subchart| {
                let Some(packed) = subchart.archive_version(name) else { return true };
                self.inputs.insert(subchart.path.clone());
                local.is_none() && name != OPERATOR_CHART && (packed == version || !is_exact(&version))
            });
            let is_present =
                present.iter().any(|one| one.name == name || one.archive_version(name).is_some());
            if let Some(local) = local.filter(|_| !is_present) {
                present.push(Subchart { name: name.to_owned(), path: local });
            } else if !is_present {
                let defaults = folder.join(DEFAULTS);
                self.absent.push(Dependency {
                    entry: entry.clone(),
                    version,
                    scope: scope.to_vec(),
                    defaults,
                });
                continue;
            }
            kept.push(entry.clone());
        }
        for (index, Subchart { name, path }) in present.iter().enumerate() {
            let Place::Folder(target) = tree.place(path) else {
                self.add(tree, path, &place.join("charts").join(file_name(path)), 0);
                continue;
            };
            self.inputs.insert(path.clone());
            let key = kept.iter().find(|entry| entry["name"] == *name).map_or(name.as_str(), key_of);
            let inner = [scope, &[key.to_owned()]].concat();
            // A chart's name is not trusted to be a folder's.
            let is_inside = path.parent() == Some(&folder.join("charts"));
            let own_folder = if is_inside { file_name(path).to_owned() } else { format!("local-{index}") };
            self.add_chart(tree, &target, &place.join("charts").join(own_folder), &inner);
        }
        if is_old_style || kept.len() < description["dependencies"].items().len() {
            description["dependencies"] = json!(kept);
            self.sandbox.0.insert(place.join(list), Content::Text(description.to_string()));
        }
    }
}

struct Subchart {
    /// The chart's, or the file's for an archive.
    name: String,
    path: PathBuf,
}

impl Subchart {
    fn archive_version(&self, chart: &str) -> Option<&str> {
        let version = self.name.strip_suffix(".tgz")?.strip_prefix(chart)?.strip_prefix('-')?;
        let version = version.trim_start_matches('v');
        version.starts_with(|first: char| first.is_ascii_digit()).then_some(version)
    }
}

fn subcharts_in(tree: &Tree, charts: &Path) -> Vec<Subchart> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(charts).into_iter().flatten().flatten() {
        let path = entry.path();
        if has_ending(&path, &["tgz"]) || tree.place(&path) == Place::Outside {
            found.push(Subchart { name: file_name(&path).to_owned(), path });
        } else if let Some(name) = tree.value(&path.join(DESCRIPTION))["name"].as_str() {
            found.push(Subchart { name: name.to_owned(), path });
        }
    }
    found.sort_by(|one, other| one.path.cmp(&other.path));
    found
}

fn is_exact(version: &str) -> bool {
    let numbers: Vec<_> = version.split(['.', '-', '+']).take(3).collect();
    numbers.len() == 3 && numbers.iter().all(|number| number.parse::<u64>().is_ok())
}

fn version_of(entry: &Value, locked: Option<&Value>) -> String {
    let text =
        |entry: &Value| scalar_text(&entry["version"]).unwrap_or_default().trim_start_matches('v').to_owned();
    let wanted = text(entry);
    match locked {
        Some(locked) if !is_exact(&wanted) => text(locked),
        _ => wanted,
    }
}

/// What a chart finds in `Capabilities.APIVersions` on these releases.
pub fn api_versions(releases: Releases) -> BTreeSet<String> {
    let known = Releases::between(releases.oldest.min(Release::NEWEST), releases.newest);
    let releases = if built_in_versions(Kind::Kafka, known).is_empty() { Releases::ALL } else { known };
    let mut served = BTreeSet::new();
    for kind in Kind::familiar() {
        for version in built_in_versions(kind, releases) {
            served.insert(format!("{}/{version}", kind.group()));
            served.insert(format!("{}/{version}/{kind}", kind.group()));
        }
    }
    served
}

impl Chart {
    pub fn new(files: Arc<ChartFiles>, release: &str, values: Values) -> Self {
        Self {
            is_upgrade: files.tells_upgrades,
            files,
            release: release.to_owned(),
            values,
            hidden: Vec::new(),
        }
    }

    /// Flux's `valuesFiles` take the place of the chart's own values.
    pub fn drop_defaults(&mut self) {
        self.hidden.push(real(&self.files.folder.join(DEFAULTS)));
    }

    pub fn digest(&self, tree: &Tree) -> u64 {
        let hidden: Vec<_> = self.hidden.iter().map(|file| relative_to(&self.files.folder, file)).collect();
        digest((
            self.files.digest,
            &self.release,
            self.values.digest(tree),
            hidden,
            &self.files.problem,
            self.is_upgrade,
        ))
    }

    /// The values that reach an absent dependency. None where a condition switches it off.
    pub fn values_for(&self, tree: &Tree, dependency: &Dependency) -> Option<Value> {
        let mut values = json!({});
        let mut outer = tree.value(&self.files.folder.join(DEFAULTS));
        json_patch::merge(&mut outer, &self.values.merged(tree));
        let given = dependency.scope.iter().fold(&outer, |values, key| &values[key]);
        for layer in [&tree.value(&dependency.defaults), given] {
            if layer.is_object() {
                json_patch::merge(&mut values, layer);
            }
        }
        let mut conditions = dependency.entry["condition"].text().split(',');
        if conditions.find_map(|condition| values.at(condition.trim()).as_bool()) == Some(false) {
            return None;
        }
        let mut own = values[key_of(&dependency.entry)].clone();
        if outer["global"].is_object() {
            json_patch::merge(&mut own, &json!({"global": outer["global"]}));
        }
        Some(own)
    }

    pub fn run(&self, tree: &Tree, namespace: &str, served: &BTreeSet<String>) -> Result<Vec<u8>, String> {
        if let Some(problem) = &self.files.problem {
            return Err(problem.clone());
        }
        let folder = &self.files.folder;
        let mut sandbox = self.files.sandbox.clone();
        sandbox
            .0
            .retain(|_, content| !matches!(content, Content::CopyOf(file) if self.hidden.contains(file)));
        let mut value_files = Vec::new();
        for (index, layer) in self.values.layers.iter().enumerate() {
            let content = match layer {
                Layer::Text(text) => Content::Text(text.clone()),
                Layer::File(file) => match tree.place(file) {
                    Place::File(target) => Content::CopyOf(target),
                    Place::Outside => return Err(tree.leads_out(file)),
                    _ => return Err(format!("its values file {} does not exist", tree.name(file))),
                },
            };
            let place = PathBuf::from(format!("/.values/{index}.yaml"));
            sandbox.0.insert(place.clone(), content);
            value_files.push(place);
        }
        let scratch = sandbox.write(tree)?;
        let nothing = scratch.path_of(Path::new("/.nothing"));
        let mut command = Command::new("helm");
        // No plugin runs, and no cluster is asked.
        command.env("HELM_PLUGINS", &nothing).env("KUBECONFIG", &nothing);
        command.arg("template").arg(format!("--namespace={namespace}"));
        command.args(served.iter().map(|version| format!("--api-versions={version}")));
        if self.is_upgrade {
            command.arg("--is-upgrade");
        }
        // A schema can refer to an address, which helm would fetch.
        if sandbox.0.keys().any(|file| file.ends_with("values.schema.json") || has_ending(file, &["tgz"])) {
            command.arg("--skip-schema-validation");
        }
        for file in &value_files {
            command.arg("--values").arg(scratch.path_of(file));
        }
        command.args(self.values.parameters.iter().map(|parameter| parameter.flag()));
        command.arg("--").arg(&self.release).arg(scratch.path_of(folder));
        process::run(&mut command, RENDER_DEADLINE)
            .map_err(|errors| scratch.without_own_paths(&complaint(&errors), tree))
    }

    /// The template that helm names above a rendered document.
    pub fn template_of(&self, document: &str) -> PathBuf {
        let folder = &self.files.folder;
        let source = document.lines().find_map(|line| line.strip_prefix("# Source: "));
        let (_, within) = source.and_then(|source| source.split_once('/')).unwrap_or_default();
        match self.files.sandbox.0.get(&folder.join(within)) {
            Some(Content::CopyOf(template)) => template.clone(),
            _ => folder.join(DESCRIPTION),
        }
    }
}

fn complaint(errors: &str) -> String {
    let is_noise =
        |line: &str| ["WARNING", "Use --debug", "level="].iter().any(|start| line.starts_with(start));
    let lines: Vec<_> =
        errors.lines().map(str::trim).filter(|line| !line.is_empty() && !is_noise(line)).collect();
    lines.join(" ").trim_start_matches("Error: ").to_owned()
}
